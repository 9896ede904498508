"""Starts servers on loopback, and ends them again."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from common.paths import LOOPPROOF

HOST = "127.0.0.1"
# LiteLLM can take minutes to start on a busy machine.
START_SECONDS = 180
POLL_SECONDS = 0.02
LOG_TAIL_CHARACTERS = 2000

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


def local_url(port: int) -> str:
    return f"http://{HOST}:{port}"


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port that the system gives to nobody else until the block ends.

    The socket is bound but never listens. Linux then lets a server that sets
    SO_REUSEADDR listen on the same port, and every server used here sets it.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        _, port = holder.getsockname()
        if sys.platform != "linux":
            # Other systems do not share a port, so there it is only known to be free.
            holder.close()
        yield port


@contextmanager
def serve(
    command: Command, port: int, extra_env: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """Runs `command` until the block ends. It is ready once `port` accepts."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            env={**os.environ, **(extra_env or {})},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            if not wait_until_listening(process, port):
                raise RuntimeError(f"{command[0]} did not start:\n{log_tail(log)}")
            yield Server(local_url(port), process.pid)
        finally:
            kill_with_children(process)


@contextmanager
def mock(*flags: str) -> Iterator[Server]:
    with reserved_port() as port, mock_on_port(port, *flags) as server:
        yield server


@contextmanager
def mock_on_port(port: int, *flags: str) -> Iterator[Server]:
    command = [LOOPPROOF, "mock", "--listen", f"{HOST}:{port}", *flags]
    with serve(command, port) as server:
        yield server


@contextmanager
def site() -> Iterator[Server]:
    with reserved_port() as port:
        command = [LOOPPROOF, "site", "--listen", f"{HOST}:{port}"]
        with serve(command, port) as server:
            yield server


def wait_until_listening(process: subprocess.Popen[bytes], port: int) -> bool:
    """False if the process ends, or takes too long."""
    deadline = time.monotonic() + START_SECONDS
    while not is_listening(port):
        if process.poll() is not None or time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """Ends a process that was started with `start_new_session`."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def log_tail(log: IO[bytes]) -> str:
    log.seek(0)
    text = log.read().decode(errors="replace")
    return text[-LOG_TAIL_CHARACTERS:]
