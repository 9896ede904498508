"""An entry and protocol verdict, whole process, beside other conformance tools."""

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from bench_measure import Command, in_turn, lead, table, timed
from bench_servers import NODE_BIN, aimock, live, ours, requests_made
from servers import MOCK_KEY, MODEL, TOOLS

US = "loopproof on its mock"
TARGETS = {
    "llmprobe on aimock": (4, None),
    "llm-comply on aimock": (None, 2),
    "llm-comply on our mock": (None, 2),
}


def counted(tool: Callable[[str], float], url: str) -> int:
    """Counts request lines at a relay, since a mock's journal leaves out what it refuses."""
    streams: list[bytearray] = []

    def copy(source: socket.socket, sink: socket.socket, seen: bytearray) -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                seen += chunk
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            streams.append(sent := bytearray())
            with socket.create_connection(
                ("127.0.0.1", urlsplit(url).port or 0)
            ) as server:
                for end in (server, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(
                    target=copy, args=(self.request, server, sent), daemon=True
                ).start()
                copy(server, self.request, bytearray())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        tool(f"http://127.0.0.1:{relay.server_address[1]}")
        relay.shutdown()
    requests = sum(stream.count(b" HTTP/1.1\r\n") for stream in streams)
    assert requests, "the tool sent nothing"
    return requests


def peer(command: Command) -> float:
    # No mock satisfies all of a peer's checks, and both say so with 1.
    return timed(command, exits=(0, 1))


def llmprobe(url: str, *flags: str) -> float:
    return peer(
        [
            NODE_BIN / "llmprobe",
            f"{url}/v1",
            "-m",
            MODEL,
            "--no-bench",
            "--no-save",
            *flags,
        ]
    )


def llm_comply(url: str) -> float:
    program = TOOLS / "bench-python" / "bin" / "llm-comply"
    return peer(
        [
            program,
            "-u",
            f"{url}/v1",
            "-m",
            MODEL,
            "-k",
            MOCK_KEY,
            "--format",
            "openai-chat",
        ]
    )


def run(rounds: int, folder: Path) -> None:
    with ours("mock") as mock, aimock() as theirs:
        sides: dict[str, tuple[Callable[[str], float], str]] = {
            US: (
                lambda url: timed(
                    live(url, folder, "--layer", "entry,protocol", "--seed", "1")
                ),
                mock.url,
            ),
            "llmprobe on aimock": (llmprobe, theirs.url),
            "llmprobe --quick on aimock": (
                lambda url: llmprobe(url, "--quick"),
                theirs.url,
            ),
            "llm-comply on aimock": (llm_comply, theirs.url),
            "llm-comply on our mock": (llm_comply, mock.url),
        }
        # This run also warms the caches of both ends.
        requests = {name: counted(*side) for name, side in sides.items()}
        assert requests[US] == requests_made(folder), (
            "the relay and the report count differently"
        )
        times = in_turn(
            rounds, {name: partial(tool, url) for name, (tool, url) in sides.items()}
        )
    whole = {name: median(seconds) * 1000 for name, seconds in times.items()}
    each = {name: whole[name] / requests[name] for name in sides}
    rows: list[list[str | float]] = []
    for name in sides:
        for_whole, for_each = TARGETS.get(name, (None, None))
        leads = (
            lead(whole[name] / whole[US], for_whole),
            lead(each[name] / each[US], for_each),
        )
        rows.append(
            [name, requests[name], whole[name], *leads[0], each[name], *leads[1]]
        )
    table(
        [
            "tool",
            "requests",
            "ms",
            "our lead",
            "target",
            "ms a request",
            "our lead",
            "target",
        ],
        rows,
    )
