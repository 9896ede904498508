"""Each command at its usual size and at ten times that.

Time and memory must grow no faster than the work.
"""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.commands import (
    FIXED_SEED,
    WITHOUT_LOOP,
    approvals,
    drive_command,
    live_command,
    read_drive_log,
    steps_in,
)
from bench.measure import Cost, cost_of, cost_without_browser, median_cost, take_turns
from bench.scripts import DONE_REPLY, PAD, call_reply, set_script
from bench.tables import Row, print_table, target_cell
from common import servers
from common.paths import LOOPPROOF
from common.runs import MODEL
from common.servers import Server

FACTOR = 10
USUAL_TARGETS = 10
USUAL_REPEATS = 10
USUAL_STEPS = 20
USUAL_GUARD_LINES = 10_000
USUAL_PROPERTY_CASES = 1000

NO_REQUEST_LIMIT = ["--max-requests", "1000000"]
NO_TOKEN_LIMIT = ["--max-tokens", "1000000000"]
CONFIG_TARGET = """
[[target]]
name = "t{number}"
url = "{url}"
model = "{model}"
key_env = "LOOPPROOF_API_KEY"
dialects = ["openai-chat"]
"""
HEADER = [
    "command",
    "sizes",
    "ms",
    f"ms at {FACTOR}x",
    "growth",
    "peak MiB",
    f"MiB at {FACTOR}x",
    "growth",
    "target",
]


def run(rounds: int, folder: Path) -> None:
    few_rounds = max(1, rounds // 3)
    rows = []

    def measure(name: str, work: Callable[[int], Cost], size: int, times: int) -> None:
        rows.append(growth_row(name, work, size, times))

    with servers.mock() as mock:
        many_targets = partial(run_targets, mock, folder)
        many_repeats = partial(run_repeats, mock, folder)
        measure("`run`, targets", many_targets, USUAL_TARGETS, few_rounds)
        measure("`run --repeat`", many_repeats, USUAL_REPEATS, few_rounds)
    measure("`drive`, steps", partial(drive, folder), USUAL_STEPS, few_rounds)

    # These read the reports that the runs above have left.
    report_of_targets = partial(report, folder, "targets")
    report_of_repeats = partial(report, folder, "repeats")
    comparison = partial(compare, folder)
    measure("`report`, targets", report_of_targets, USUAL_TARGETS, rounds)
    measure("`report`, repeats", report_of_repeats, USUAL_REPEATS, rounds)
    measure("`compare` two of the targets", comparison, USUAL_TARGETS, rounds)

    measure("`guard`, lines", guard, USUAL_GUARD_LINES, rounds)
    measure("`props`, cases", props, USUAL_PROPERTY_CASES, rounds)
    rows.append(list_row(rounds))
    print_table(HEADER, rows)


def growth_row(name: str, work: Callable[[int], Cost], size: int, rounds: int) -> Row:
    sides = {"usual": partial(work, size), "large": partial(work, size * FACTOR)}
    costs = take_turns(rounds, sides)
    usual = median_cost(costs["usual"])
    large = median_cost(costs["large"])
    time_growth = large.seconds / usual.seconds
    memory_growth = large.peak_mib / usual.peak_mib
    is_linear = max(time_growth, memory_growth) <= FACTOR
    return [
        name,
        f"{size:,} and {size * FACTOR:,}",
        usual.ms,
        large.ms,
        f"{time_growth:.1f}x",
        usual.peak_mib,
        large.peak_mib,
        f"{memory_growth:.1f}x",
        target_cell(f"at most {FACTOR}x", met=is_linear),
    ]


def list_row(rounds: int) -> Row:
    """`list` has no size. It shows what merely starting costs."""
    cost = median_cost([cost_of([LOOPPROOF, "list"]) for _ in range(rounds)])
    return ["`list`", "", cost.ms, "", "", cost.peak_mib, "", "", ""]


def out_folder(folder: Path, work: str, size: int) -> Path:
    return folder / f"{work}-{size}"


def fresh_out_folder(folder: Path, work: str, size: int) -> Path:
    """Evidence left by an earlier round would spare the writing of it."""
    out = out_folder(folder, work, size)
    if out.exists():
        shutil.rmtree(out)
    return out


def run_targets(mock: Server, folder: Path, size: int) -> Cost:
    text = "version = 1\n"
    for number in range(size):
        text += CONFIG_TARGET.format(number=number, url=mock.url, model=MODEL)
    config = folder / "targets.toml"
    config.write_text(text)
    out = fresh_out_folder(folder, "targets", size)
    flags = [*WITHOUT_LOOP, *FIXED_SEED]
    return cost_of([LOOPPROOF, "run", "--config", config, *flags, "--out", out])


def run_repeats(mock: Server, folder: Path, size: int) -> Cost:
    out = fresh_out_folder(folder, "repeats", size)
    flags = [*WITHOUT_LOOP, "--repeat", str(size), *NO_REQUEST_LIMIT, *NO_TOKEN_LIMIT]
    return cost_of(live_command(mock.url, out, *flags))


def drive(folder: Path, size: int) -> Cost:
    out = fresh_out_folder(folder, "drive", size)
    limits = ["--max-turns", str(size + 1), *NO_TOKEN_LIMIT]
    flags = ["--dialect", "generate-content", *limits, "--out", str(out)]
    with servers.mock() as mock, servers.site() as lab:
        # Each press raises the page's counter, so every screenshot is new.
        presses = [call_reply("click", PAD)] * size
        set_script(mock, [*presses, DONE_REPLY])
        cost = cost_without_browser(drive_command(mock, lab, *flags), approvals(size))
    executed = [step for step in steps_in(read_drive_log(out)) if step["executed"]]
    assert len(executed) == size
    return cost


def report(folder: Path, work: str, size: int) -> Cost:
    return cost_of([LOOPPROOF, "report", out_folder(folder, work, size)])


def compare(folder: Path, size: int) -> Cost:
    out = out_folder(folder, "targets", size)
    return cost_of([LOOPPROOF, "compare", f"{out}#t0", f"{out}#t{size - 1}"])


def guard(size: int) -> Cost:
    lines = []
    for number in range(size):
        # The two periods differ, so that no point comes twice.
        point = {"x": number % 1000, "y": number % 997}
        step = {
            "type": "function_call",
            "name": "click",
            "id": str(number),
            "arguments": point,
        }
        lines.append(json.dumps(step) + "\n")
    return cost_of([LOOPPROOF, "guard"], "".join(lines))


def props(size: int) -> Cost:
    return cost_of([LOOPPROOF, "props", *FIXED_SEED, "--cases", str(size)])
