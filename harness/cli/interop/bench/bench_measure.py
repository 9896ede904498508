"""Takes the time and memory of a process, and prints tables."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

Command = Sequence[str | Path]
T = TypeVar("T")
DEADLINE_SECONDS = 180


class Cost(NamedTuple):
    seconds: float
    mib: float


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    if not found:
        raise ProcessLookupError(pid)
    return int(found[1]) / 1024


def timed(
    command: Command,
    stdin: str = "",
    exits: Container[int] = (0,),
    watch: Callable[[int], None] | None = None,
) -> float:
    """Seconds from spawn to exit. Any other exit code is an error, since a run that gives up looks fast."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as log:
        given.write(stdin.encode())
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=given, stdout=log, stderr=log, start_new_session=True
        )
        # `wait(timeout)` polls, and would add up to 50 ms.
        deadline = threading.Timer(
            DEADLINE_SECONDS, os.killpg, (process.pid, signal.SIGKILL)
        )
        try:
            deadline.start()
            if watch:
                threading.Thread(target=watch, args=(process.pid,), daemon=True).start()
            code = process.wait()
            seconds = time.perf_counter() - started
        finally:
            deadline.cancel()
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if code not in exits:
            log.seek(0)
            raise RuntimeError(
                f"{command} ended with {code}:\n{log.read().decode(errors='replace')[-2000:]}"
            )
    return seconds


def cost(command: Command, stdin: str = "") -> Cost:
    """Through GNU time, because a direct child's `ru_maxrss` starts at the size of this interpreter."""
    with tempfile.NamedTemporaryFile() as peak:
        seconds = timed(["time", "-f", "%M", "-o", peak.name, *command], stdin)
        return Cost(seconds, int(peak.read()) / 1024)


def cost_without_browser(command: Command, stdin: str = "") -> Cost:
    """Samples the high-water mark, because `ru_maxrss` takes in the process's children."""
    peaks: list[float] = []

    def sample(pid: int) -> None:
        with suppress(OSError):
            while True:
                peaks.append(peak_mib(pid))
                time.sleep(0.01)

    return Cost(timed(command, stdin, watch=sample), peaks[-1])


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(
        median(each.seconds for each in costs), median(each.mib for each in costs)
    )


def in_turn(rounds: int, sides: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Each round starts with the next side, so that drift and order fall on all alike."""
    names = list(sides)
    results: dict[str, list[T]] = {name: [] for name in names}
    for turn in range(rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            results[name].append(sides[name]())
    return results


def judged(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


def lead(ratio: float, target: float | None = None) -> list[str]:
    """The cells for a ratio in which more is better for us."""
    return [
        f"{ratio:.2f}x",
        "" if target is None else judged(f"{target:g}x", ratio >= target),
    ]


def table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    lines: list[Sequence[str | float]] = [header, ["---"] * len(header), *rows]
    for line in lines:
        print(
            "| "
            + " | ".join(
                f"{cell:,.1f}" if isinstance(cell, float) else str(cell)
                for cell in line
            )
            + " |"
        )
    print(flush=True)
