"""Finds out which runs to pin, and makes them. Only the binary is driven."""

import re
import subprocess
import tomllib
from dataclasses import dataclass

from common import servers
from common.paths import LOOPPROOF, ROOT
from common.runs import DIALECTS, MODEL, Run, run_loopproof

# Two names that stand where a fault's name would.
CORRECT = "correct"
AGENT = "agent"

RUN_KINDS = ["live", "through"]
WITHOUT_LOOP = ("entry", "protocol")
ALL_LAYERS = ("entry", "protocol", "loop")
REPEATABLE = ["--seed", "1", "--jobs", "1"]
# These two checks decide whether a dialect counts as offered.
DISCOVERY_CHECKS = "entry/model/answers,protocol/tool/yields-action"


@dataclass(frozen=True)
class Case:
    """One run of the binary.

    Each dialect has a run and a mock of its own, so that no result depends on the
    order in which the dialects reach the mock.
    """

    # A fault, a harmless variation, CORRECT or AGENT.
    name: str
    # One of RUN_KINDS, or "drive" for the agent.
    kind: str
    # Only a run that names no dialect can find that one is not offered.
    dialect: str | None
    layers: tuple[str, ...]

    def uses_browser(self) -> bool:
        return "loop" in self.layers


def all_names() -> list[str]:
    listing = output_of("mock", "--list-faults")
    faults = [line.split()[0] for line in listing.splitlines()]
    return [CORRECT, AGENT, *faults]


def cases_for(name: str) -> list[Case]:
    if name == AGENT:
        return [Case(AGENT, "drive", None, ALL_LAYERS)]
    dialects = affected_dialects(name)
    layers = ALL_LAYERS if needs_loop(name) else WITHOUT_LOOP
    cases = []
    for kind in RUN_KINDS:
        cases.append(Case(name, kind, None, WITHOUT_LOOP))
        for dialect in dialects:
            cases.append(Case(name, kind, dialect, layers))
    return cases


def affected_dialects(name: str) -> list[str]:
    if name == CORRECT:
        return DIALECTS
    explanation = output_of("explain", name)
    # The first release labels this line "doors".
    line = re.search(r"^ +(?:dialects|doors) +(.+)$", explanation, re.MULTILINE)
    if line is None:
        raise RuntimeError(f"`explain {name}` names no dialects:\n{explanation}")
    if line[1] == "all":
        return DIALECTS
    return line[1].split(", ")


def needs_loop(name: str) -> bool:
    """The loop layer is slow, so it runs only where it is expected to catch a fault."""
    if name == CORRECT:
        return True
    coverage = tomllib.loads((ROOT / "suites/coverage.toml").read_text())
    # A harmless variation has no row, and a fault may have no live verdicts.
    row = coverage.get(name, {})
    check_ids = [*row.get("live", {}), *row.get("through", {})]
    return any(check_id.startswith("loop/") for check_id in check_ids)


def run_case(case: Case) -> Run:
    if case.name == AGENT:
        return run_loopproof("agent", *REPEATABLE, "--", LOOPPROOF, "drive")
    fault = [] if case.name == CORRECT else ["--fault", case.name]
    if case.kind == "live":
        with servers.mock(*fault) as mock:
            return run_against(mock.url, case)
    with (
        servers.reserved_port() as upstream,
        servers.mock("--forward", servers.local_url(upstream), *fault) as gateway,
    ):
        # Generated conversations would make each of these runs twenty times as long.
        flags = ["--upstream", str(upstream), "--skip", "protocol/content"]
        return run_against(gateway.url, case, *flags)


def run_against(url: str, case: Case, *flags: str) -> Run:
    if case.dialect is None:
        selection = ["--only", DISCOVERY_CHECKS]
    else:
        selection = ["--dialect", case.dialect, "--layer", ",".join(case.layers)]
    endpoint = ["--url", url, "--model", MODEL]
    limits = ["--largest-body", "4"]
    return run_loopproof("run", *endpoint, *selection, *limits, *REPEATABLE, *flags)


def output_of(*arguments: str) -> str:
    return subprocess.check_output([LOOPPROOF, *arguments], text=True)
