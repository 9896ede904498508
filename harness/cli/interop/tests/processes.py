"""Starts loopproof in the background, and watches processes through Linux's /proc."""

import signal
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from common.paths import LOOPPROOF
from common.runs import MOCK_KEY, environment_with_key

WAIT_SECONDS = 60
POLL_SECONDS = 0.02

Process = subprocess.Popen[str]


def start_loopproof(
    subcommand: str, out: Path, *arguments: str, key: str = MOCK_KEY, **options: Any
) -> Process:
    """`options` go to `subprocess.Popen`."""
    # The tests themselves may run under nohup, which a child would inherit.
    hears_hang_ups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    options.setdefault("preexec_fn", hears_hang_ups)
    return subprocess.Popen(
        [LOOPPROOF, subcommand, "--out", out, *arguments],
        env=environment_with_key(key),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def finish(process: Process) -> str:
    """Waits for the process to end, and returns all that it printed."""
    printed, _ = process.communicate()
    return printed


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(POLL_SECONDS)


def wait_until_all_ended(pids: list[int]) -> None:
    wait_until(lambda: not any(is_running(pid) for pid in pids))


def descendants(pid: int) -> list[int]:
    """The children of a process come first, and then all of theirs."""
    direct = children(pid)
    found = list(direct)
    for child in direct:
        found += descendants(child)
    return found


def children(pid: int) -> list[int]:
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            found += [int(child) for child in listing.read_text().split()]
        except OSError:
            continue  # The thread has ended since it was listed.
    return found


def is_running(pid: int) -> bool:
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False
    # The state follows the program's name, which is in brackets. Z is a zombie.
    _, _, after_name = stat.rpartition(") ")
    return not after_name.startswith("Z")
