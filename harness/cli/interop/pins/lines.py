"""Turns finished runs into the lines of pins.txt."""

from collections import defaultdict
from collections.abc import Mapping

from common.runs import DIALECTS, Json, Run, checks_by_id
from pins.cases import AGENT, ALL_LAYERS, CORRECT, Case

HEADER = """\
# What the binary concludes about each fault. Made by `make pins UPDATE=1`.
#
#   NAME KIND = DIALECT: ...          a run of that dialect alone
#   NAME KIND ? DIALECT: ...          its part in a short run that names no dialect
#   NAME KIND CHECK: ... [DIALECTS]   a check; "all" is every dialect
#
# `correct` is the mock with no fault, and `agent` is our loop under `loopproof agent`.
# They list every check. A fault lists only the checks that differ from `correct`.
# Through runs leave `protocol/content` out, which `cargo test` covers.
"""


def describe_runs(runs: Mapping[Case, Run]) -> list[str]:
    """The lines for these runs, which must include those of the correct mock."""
    lines = []
    dialects_by_finding: dict[str, list[str]] = defaultdict(list)
    for case, run in runs.items():
        for target in run.targets:
            lines.append(describe_target(case, run, target))
        for check_id, result in results_to_pin(case, runs).items():
            finding = f"{case.name} {case.kind} {check_id}: {result}"
            dialects_by_finding[finding].append(run.targets[0]["dialect"])
    for finding, dialects in dialects_by_finding.items():
        lines.append(f"{finding} [{describe_dialects(dialects)}]")
    return lines


def name_of(line: str) -> str:
    """The fault that a line is about."""
    return line.split()[0]


def is_discovery(case: Case) -> bool:
    return case.dialect is None and case.name != AGENT


def describe_target(case: Case, run: Run, target: Json) -> str:
    facts = [f"exit {run.exit_code}", target["verdict"]]
    if "not_offered" in target:
        facts.append("not offered")
    if not is_discovery(case):
        # In discovery the dialects race for one mock, so their counts vary.
        facts.append(f"{target['requests']} requests")
    sign = "?" if is_discovery(case) else "="
    return f"{case.name} {case.kind} {sign} {target['dialect']}: {', '.join(facts)}"


def results_to_pin(case: Case, runs: Mapping[Case, Run]) -> dict[str, str]:
    if is_discovery(case):
        return {}
    results = results_of(runs[case], case.layers)
    if case.name in (CORRECT, AGENT):
        return results
    correct_case = Case(CORRECT, case.kind, case.dialect, ALL_LAYERS)
    correct = results_of(runs[correct_case], case.layers)
    differences = {}
    for check_id in results.keys() | correct.keys():
        result = results.get(check_id, "absent")
        if result != correct.get(check_id):
            differences[check_id] = result
    return differences


def results_of(run: Run, layers: tuple[str, ...]) -> dict[str, str]:
    [target] = run.targets
    results = {}
    for check_id, check in checks_by_id(target).items():
        layer, _, _ = check_id.partition("/")
        if layer in layers:
            results[check_id] = describe_check(check)
    return results


def describe_check(check: Json) -> str:
    facts = [check["verdict"]]
    if "skip" in check:
        facts.append(check["skip"])
    if "blocked_by" in check:
        facts.append(f"blocked by {check['blocked_by']}")
    if "remedy" in check:
        facts.append(f"owner {check['remedy']['owner']}")
    return ", ".join(facts)


def describe_dialects(dialects: list[str]) -> str:
    if set(dialects) == set(DIALECTS):
        return "all"
    return " ".join(sorted(dialects))
