"""The servers that the benchmark needs besides those of the tests, and scripts for the mock."""

import json
import tempfile
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bench_measure import Command
from servers import LOOPPROOF, MOCK_KEY, MODEL, TOOLS, free_port, serving

NODE_BIN = TOOLS / "bench-node" / "node_modules" / ".bin"
HEADERS = {"authorization": f"Bearer {MOCK_KEY}", "content-type": "application/json"}
DONE = {"parts": [{"text": "Done."}]}
# Points of the lab page on the 0-999 grid.
PAD, NOTE, LINK = {"x": 450, "y": 120}, {"x": 150, "y": 260}, {"x": 150, "y": 620}


class Server(NamedTuple):
    url: str
    pid: int


@contextmanager
def ours(subcommand: str) -> Iterator[Server]:
    port = free_port()
    with serving(
        [LOOPPROOF, subcommand, "--listen", f"127.0.0.1:{port}"], port
    ) as process:
        yield Server(f"http://127.0.0.1:{port}", process.pid)


@contextmanager
def aimock(*flags: str, response: object = None) -> Iterator[Server]:
    """Gives one response to everything. `llmock` is the package's executable that takes flags."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        fixtures = Path(folder, "fixtures.json")
        fixtures.write_text(
            json.dumps(
                {
                    "fixtures": [
                        {"match": {}, "response": response or {"content": "Hello."}}
                    ]
                }
            )
        )
        command: Command = [
            NODE_BIN / "llmock",
            "-p",
            str(port),
            "-f",
            fixtures,
            "--log-level",
            "silent",
            *flags,
        ]
        with serving(command, port) as process:
            yield Server(f"http://127.0.0.1:{port}", process.pid)


def fetch(url: str, body: object = None) -> str:
    request = urllib.request.Request(
        url, None if body is None else json.dumps(body).encode(), HEADERS
    )
    with urllib.request.urlopen(request, timeout=30) as reply:
        assert reply.status == 200, f"{url} answered {reply.status}"
        return str(reply.read().decode())


def call(name: str, args: object) -> dict[str, Any]:
    return {"call": {"name": name, "args": args}}


def script(mock: str, replies: Sequence[object], repeat_last: bool = False) -> None:
    fetch(f"{mock}/_mock/script", {"replies": replies, "repeat_last": repeat_last})


def live(url: str, out: Path, *flags: str) -> Command:
    return [
        LOOPPROOF,
        "run",
        "--url",
        url,
        "--model",
        MODEL,
        "--dialect",
        "openai-chat",
        "--out",
        out,
        *flags,
    ]


def drive(mock: str, site: str, *flags: str | Path) -> Command:
    return [
        LOOPPROOF,
        "drive",
        "--url",
        mock,
        "--model",
        MODEL,
        "--start-url",
        f"{site}/lab",
        "--task",
        "Go",
        *flags,
    ]


def journal(out: Path) -> list[dict[str, Any]]:
    """What `drive --out` recorded."""
    (path,) = out.glob("evidence/*.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def requests_made(out: Path) -> int:
    return sum(
        target["requests"]
        for target in json.loads((out / "report.json").read_text())["targets"]
    )
