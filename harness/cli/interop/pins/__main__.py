"""Compares what the binary concludes about each fault with pins.txt."""

import argparse
import difflib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from common.runs import Run
from pins.cases import CORRECT, Case, all_names, cases_for, run_case
from pins.lines import HEADER, describe_runs, name_of

PINS = Path(__file__).with_name("pins.txt")
# A through run mostly waits, so far more of them fit than there are cores.
DEFAULT_JOBS = 12
BROWSER_JOBS = 2


def main() -> int:
    arguments = parse_arguments()
    patterns: list[str] = arguments.patterns
    known_names = all_names()
    stored = read_pins()
    # A fault that was removed is still named in the file.
    stored_names = {name_of(line) for line in stored}
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in [*known_names, *stored_names]):
            sys.exit(f"No fault matches {pattern!r}.")

    def is_selected(name: str) -> bool:
        # Every fault is described by how it differs from the correct mock.
        return name == CORRECT or any(fnmatch(name, pattern) for pattern in patterns)

    # Even with `--jobs 1`, several threads race for which probe goes next.
    os.environ["TOKIO_WORKER_THREADS"] = "1"
    cases = []
    for name in filter(is_selected, known_names):
        cases += cases_for(name)
    runs = run_all(cases, arguments.jobs)
    untouched = [line for line in stored if not is_selected(name_of(line))]
    current = sorted(untouched + describe_runs(runs))

    print_diff(stored, current)
    if arguments.update:
        PINS.write_text(HEADER + "\n".join(current) + "\n")
        print(f"Pinned {len(runs)} runs.")
        return 0
    if current != stored:
        print("The pins differ. If that is meant, run `make pins UPDATE=1`.")
        return 1
    print(f"All {len(runs)} runs match their pins.")
    return 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="pins", description=__doc__)
    parser.add_argument(
        "patterns",
        nargs="*",
        default=["*"],
        metavar="GLOB",
        help="names of faults, or `agent`; `correct` always runs [default: all]",
    )
    parser.add_argument("--update", action="store_true", help="rewrite the pins")
    parser.add_argument(
        "--jobs",
        type=int,
        default=DEFAULT_JOBS,
        metavar="N",
        help="runs without a browser at a time [default: %(default)s]",
    )
    return parser.parse_args()


def read_pins() -> list[str]:
    lines = PINS.read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def run_all(cases: list[Case], jobs: int) -> dict[Case, Run]:
    with_browser = [case for case in cases if case.uses_browser()]
    without_browser = [case for case in cases if not case.uses_browser()]
    # One group after the other, since a starved browser misses its deadlines.
    runs = run_together(without_browser, jobs)
    runs |= run_together(with_browser, BROWSER_JOBS)
    return runs


def run_together(cases: list[Case], jobs: int) -> dict[Case, Run]:
    with ThreadPoolExecutor(jobs) as pool:
        runs = pool.map(run_case, cases)
        return dict(zip(cases, runs, strict=True))


def print_diff(stored: list[str], current: list[str]) -> None:
    # Each line names its own run, so neither context nor line numbers are needed.
    for line in difflib.unified_diff(
        stored, current, "pinned", "now", n=0, lineterm=""
    ):
        if not line.startswith("@@"):
            print(line)


if __name__ == "__main__":
    sys.exit(main())
