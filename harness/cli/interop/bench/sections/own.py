"""The targets that have no peer: the cost of a live verdict, and of an offline run."""

import math
from pathlib import Path

from bench.commands import FIXED_SEED, live_command, requests_made
from bench.measure import cost_without_browser, median_cost, seconds_of
from bench.tables import Row, print_table, target_cell
from common import servers
from common.paths import LOOPPROOF


def run(rounds: int, folder: Path) -> None:
    # Once is enough, as nearly all of it is the mock's fixed delay.
    with servers.mock("--latency-ms", "1000") as mock:
        live_seconds = seconds_of(live_command(mock.url, folder / "live"))
    live_requests = requests_made(folder / "live")

    costs = []
    for round_number in range(math.ceil(rounds / 2)):
        out = folder / str(round_number)
        command = [LOOPPROOF, "run", *FIXED_SEED, "--out", str(out)]
        costs.append(cost_without_browser(command))
    offline = median_cost(costs)

    rows = [
        row("live verdict at 1 s latency, requests", live_requests, most=100),
        row("live verdict at 1 s latency, seconds", live_seconds, most=40),
        row("`loopproof run`, seconds", offline.seconds, most=10),
        row(
            "`loopproof run`, peak MiB without the browser", offline.peak_mib, most=100
        ),
    ]
    print_table(["", "measured", "target"], rows)


def row(name: str, measured: float, *, most: int) -> Row:
    return [name, measured, target_cell(f"at most {most}", met=measured <= most)]
