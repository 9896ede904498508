"""Takes the time and the memory of a process."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

from common.servers import Command, kill_with_children, log_tail

DEADLINE_SECONDS = 180
SAMPLE_SECONDS = 0.01
KIB_IN_MIB = 1024
MS_IN_SECOND = 1000

T = TypeVar("T")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float

    @property
    def ms(self) -> float:
        return self.seconds * MS_IN_SECOND


def seconds_of(
    command: Command,
    stdin: str = "",
    exit_codes: Container[int] = (0,),
    watch: Callable[[int], None] | None = None,
) -> float:
    """The time from spawn to exit. `watch` gets the pid, on a thread of its own.

    Any other exit code is an error, since a run that gives up looks fast.
    """
    with tempfile.TemporaryFile() as input_file, tempfile.TemporaryFile() as log:
        input_file.write(stdin.encode())
        input_file.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=input_file, stdout=log, stderr=log, start_new_session=True
        )
        # `wait(timeout)` polls, and would add up to 50 ms.
        deadline = threading.Timer(
            DEADLINE_SECONDS, os.killpg, (process.pid, signal.SIGKILL)
        )
        try:
            deadline.start()
            if watch is not None:
                threading.Thread(target=watch, args=(process.pid,), daemon=True).start()
            exit_code = process.wait()
            seconds = time.perf_counter() - started
        finally:
            deadline.cancel()
            kill_with_children(process)
        if exit_code not in exit_codes:
            raise RuntimeError(f"{command} ended with {exit_code}:\n{log_tail(log)}")
    return seconds


def cost_of(command: Command, stdin: str = "") -> Cost:
    """Uses GNU time, since our own child's `ru_maxrss` starts at Python's size."""
    with tempfile.NamedTemporaryFile() as peak_kib:
        seconds = seconds_of(["time", "-f", "%M", "-o", peak_kib.name, *command], stdin)
        return Cost(seconds, int(peak_kib.read()) / KIB_IN_MIB)


def cost_without_browser(command: Command, stdin: str = "") -> Cost:
    """Samples the process's own peak, since `ru_maxrss` takes in its children."""
    samples: list[float] = []

    def sample_until_exit(pid: int) -> None:
        while True:
            try:
                samples.append(peak_mib(pid))
            except OSError:
                return
            time.sleep(SAMPLE_SECONDS)

    seconds = seconds_of(command, stdin, watch=sample_until_exit)
    return Cost(seconds, samples[-1])


def peak_mib(pid: int) -> float:
    """The largest resident size so far. It raises OSError once the process ends."""
    status = Path(f"/proc/{pid}/status").read_text()
    peak_kib = re.search(r"VmHWM:\s+(\d+)", status)
    if peak_kib is None:
        raise ProcessLookupError(pid)
    return int(peak_kib[1]) / KIB_IN_MIB


def median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(
        seconds=median(cost.seconds for cost in costs),
        peak_mib=median(cost.peak_mib for cost in costs),
    )


def median_ms(seconds: Sequence[float]) -> float:
    return median(seconds) * MS_IN_SECOND


def take_turns(rounds: int, sides: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Each round starts with the next side, so that drift falls on all alike."""
    names = list(sides)
    results: dict[str, list[T]] = {name: [] for name in names}
    for round_number in range(rounds):
        first = round_number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(sides[name]())
    return results
