"""The targets that have no peer: what a live verdict and the whole offline run may cost."""

from pathlib import Path

from bench_measure import cost_without_browser, judged, table, timed, typical
from bench_servers import live, requests_made
from servers import LOOPPROOF, mock


def run(rounds: int, folder: Path) -> None:
    # Once is enough, as nearly all of it is the mock's fixed delay.
    with mock("--latency-ms", "1000") as url:
        seconds = timed(live(url, folder / "live", "--seed", "1"))
    everything = [LOOPPROOF, "run", "--seed", "1", "--out"]
    whole = typical(
        [
            cost_without_browser([*everything, folder / str(n)])
            for n in range((rounds + 1) // 2)
        ]
    )
    rows = [
        ("live verdict at 1 s latency, requests", requests_made(folder / "live"), 100),
        ("live verdict at 1 s latency, seconds", seconds, 40),
        ("`loopproof run`, seconds", whole.seconds, 10),
        ("`loopproof run`, peak MiB without the browser", whole.mib, 100),
    ]
    table(
        ["", "measured", "target"],
        (
            [name, got, judged(f"at most {most}", got <= most)]
            for name, got, most in rows
        ),
    )
