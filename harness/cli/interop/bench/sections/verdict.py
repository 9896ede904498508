"""An entry and protocol verdict, whole process, beside other conformance tools."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.commands import WITHOUT_LOOP, live_command, requests_made
from bench.measure import median_ms, seconds_of, take_turns
from bench.peers import NODE_PROGRAMS, PYTHON_PROGRAMS, aimock
from bench.relay import count_requests
from bench.tables import LEAD_HEADINGS, Row, lead_cells, print_table
from common import servers
from common.runs import MOCK_KEY, MODEL

US = "loopproof on its mock"
# No mock satisfies all of a peer's checks, and both peers say so with 1.
PEER_EXIT_CODES = (0, 1)


@dataclass(frozen=True)
class Side:
    # Runs the tool against a URL, and returns the seconds that it took.
    tool: Callable[[str], float]
    url: str
    # The leads that we aim for: on the whole run, and on the time for each request.
    whole_target: float | None = None
    request_target: float | None = None


def loopproof(out: Path, url: str) -> float:
    return seconds_of(live_command(url, out, *WITHOUT_LOOP))


def llmprobe(url: str, *flags: str) -> float:
    program = NODE_PROGRAMS / "llmprobe"
    arguments = [f"{url}/v1", "-m", MODEL, "--no-bench", "--no-save", *flags]
    return seconds_of([program, *arguments], exit_codes=PEER_EXIT_CODES)


def quick_llmprobe(url: str) -> float:
    return llmprobe(url, "--quick")


def llm_comply(url: str) -> float:
    program = PYTHON_PROGRAMS / "llm-comply"
    endpoint = ["-u", f"{url}/v1", "-m", MODEL, "-k", MOCK_KEY]
    arguments = [*endpoint, "--format", "openai-chat"]
    return seconds_of([program, *arguments], exit_codes=PEER_EXIT_CODES)


def run(rounds: int, folder: Path) -> None:
    with servers.mock() as ours, aimock() as theirs:
        sides = {
            US: Side(partial(loopproof, folder), ours.url),
            "llmprobe on aimock": Side(llmprobe, theirs.url, whole_target=4),
            "llmprobe --quick on aimock": Side(quick_llmprobe, theirs.url),
            "llm-comply on aimock": Side(llm_comply, theirs.url, request_target=2),
            "llm-comply on our mock": Side(llm_comply, ours.url, request_target=2),
        }
        # This run also warms the caches of both ends.
        requests = {
            name: count_requests(side.tool, side.url) for name, side in sides.items()
        }
        assert requests[US] == requests_made(folder), "the relay and the report differ"
        runs = {name: partial(side.tool, side.url) for name, side in sides.items()}
        seconds = take_turns(rounds, runs)
    print_results(sides, requests, seconds)


def print_results(
    sides: dict[str, Side], requests: dict[str, int], seconds: dict[str, list[float]]
) -> None:
    our_whole_ms = median_ms(seconds[US])
    our_request_ms = our_whole_ms / requests[US]
    rows: list[Row] = []
    for name, side in sides.items():
        whole_ms = median_ms(seconds[name])
        request_ms = whole_ms / requests[name]
        whole_lead = lead_cells(whole_ms / our_whole_ms, side.whole_target)
        request_lead = lead_cells(request_ms / our_request_ms, side.request_target)
        rows.append(
            [name, requests[name], whole_ms, *whole_lead, request_ms, *request_lead]
        )
    header = ["tool", "requests", "ms", *LEAD_HEADINGS, "ms a request", *LEAD_HEADINGS]
    print_table(header, rows)
