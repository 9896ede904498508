"""Each command at its usual size and at ten times that. Time and memory must grow no faster than the work."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench_measure import (
    Cost,
    cost,
    cost_without_browser,
    in_turn,
    judged,
    table,
    typical,
)
from bench_servers import DONE, PAD, call, drive, journal, live, ours, script
from servers import LOOPPROOF, MODEL

LAYERS = ["--layer", "entry,protocol", "--seed", "1"]
LOOP_STEPS = 20
TARGET = """[[target]]
name = "t%d"
url = "%s"
model = "%s"
key_env = "LOOPPROOF_API_KEY"
dialects = ["openai-chat"]
"""


def fresh(out: Path) -> Path:
    """Evidence left by an earlier round would spare the writing of it."""
    shutil.rmtree(out, ignore_errors=True)
    return out


def targets(mock: str, folder: Path, size: int) -> Cost:
    config = folder / "targets.toml"
    config.write_text(
        "version = 1\n" + "".join(TARGET % (n, mock, MODEL) for n in range(size))
    )
    return cost(
        [
            LOOPPROOF,
            "run",
            "--config",
            config,
            *LAYERS,
            "--out",
            fresh(folder / f"targets-{size}"),
        ]
    )


def repeat(mock: str, folder: Path, size: int) -> Cost:
    limits = ["--max-requests", "1000000", "--max-tokens", "1000000000"]
    return cost(
        live(
            mock,
            fresh(folder / f"repeat-{size}"),
            *LAYERS,
            "--repeat",
            str(size),
            *limits,
        )
    )


def loop(folder: Path, size: int) -> Cost:
    out = fresh(folder / f"loop-{size}")
    with ours("mock") as mock, ours("site") as site:
        # Each press raises the page's counter, so every screenshot is new.
        script(mock.url, [*[{"parts": [call("click", PAD)]}] * size, DONE])
        flags = [
            "--dialect",
            "generate-content",
            "--max-turns",
            str(size + 1),
            "--max-tokens",
            "1000000000",
        ]
        spent = cost_without_browser(
            drive(mock.url, site.url, *flags, "--out", out), "y\n" * size
        )
    assert (
        sum(line["step"]["executed"] for line in journal(out) if "step" in line) == size
    )
    return spent


def report(folder: Path, of: str, size: int) -> Cost:
    return cost([LOOPPROOF, "report", folder / f"{of}-{size}"])


def compare(folder: Path, size: int) -> Cost:
    out = folder / f"targets-{size}"
    return cost([LOOPPROOF, "compare", f"{out}#t0", f"{out}#t{size - 1}"])


def guard(size: int) -> Cost:
    step = {"type": "function_call", "name": "click"}
    lines = (
        json.dumps(step | {"id": str(n), "arguments": {"x": n % 1000, "y": n % 997}})
        for n in range(size)
    )
    return cost([LOOPPROOF, "guard"], "\n".join(lines) + "\n")


def props(size: int) -> Cost:
    return cost([LOOPPROOF, "props", "--seed", "1", "--cases", str(size)])


def row(
    name: str, work: Callable[[int], Cost], size: int, rounds: int
) -> list[str | float]:
    results = in_turn(
        rounds, {str(each): partial(work, each) for each in (size, size * 10)}
    )
    usual, large = map(typical, results.values())
    slower, bigger = large.seconds / usual.seconds, large.mib / usual.mib
    times: list[str | float] = [
        usual.seconds * 1000,
        large.seconds * 1000,
        f"{slower:.1f}x",
    ]
    verdict = judged("at most 10x", max(slower, bigger) <= 10)
    return [
        name,
        f"{size:,} and {size * 10:,}",
        *times,
        usual.mib,
        large.mib,
        f"{bigger:.1f}x",
        verdict,
    ]


def run(rounds: int, folder: Path) -> None:
    few = max(1, rounds // 3)
    with ours("mock") as mock:
        rows = [
            row("`run`, targets", partial(targets, mock.url, folder), 10, few),
            row("`run --repeat`", partial(repeat, mock.url, folder), 10, few),
        ]
    listing = typical([cost([LOOPPROOF, "list"]) for _ in range(rounds)])
    rows += [
        row("`drive`, steps", partial(loop, folder), LOOP_STEPS, few),
        row("`report`, targets", partial(report, folder, "targets"), 10, rounds),
        row("`report`, repeats", partial(report, folder, "repeat"), 10, rounds),
        row("`compare` two of the targets", partial(compare, folder), 10, rounds),
        row("`guard`, lines", guard, 10_000, rounds),
        row("`props`, cases", props, 1000, rounds),
        ["`list`", "", listing.seconds * 1000, "", "", listing.mib, "", "", ""],
    ]
    table(
        [
            "command",
            "sizes",
            "ms",
            "ms at 10x",
            "growth",
            "peak MiB",
            "MiB at 10x",
            "growth",
            "target",
        ],
        rows,
    )
