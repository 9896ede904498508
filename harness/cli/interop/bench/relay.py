"""Counts a tool's requests at a relay, since a mock's journal leaves out refusals."""

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from common.servers import HOST, POLL_SECONDS, local_url

CHUNK_BYTES = 65536
END_OF_REQUEST_LINE = b" HTTP/1.1\r\n"


def count_requests(run_tool: Callable[[str], object], server_url: str) -> int:
    """Runs a tool against a relay in front of `server_url`."""
    server_port = urlsplit(server_url).port
    sent_by_connection: list[bytearray] = []

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            sent = bytearray()
            sent_by_connection.append(sent)
            with socket.create_connection((HOST, server_port)) as server:
                relay_both_ways(self.request, server, sent)

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as relay:
        relay.daemon_threads = True
        in_background(lambda: relay.serve_forever(POLL_SECONDS))
        run_tool(local_url(relay.server_address[1]))
        relay.shutdown()
    requests = sum(sent.count(END_OF_REQUEST_LINE) for sent in sent_by_connection)
    assert requests > 0, "the tool sent nothing"
    return requests


def relay_both_ways(
    client: socket.socket, server: socket.socket, sent: bytearray
) -> None:
    for connection in (client, server):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    in_background(lambda: copy(client, server, record=sent))
    copy(server, client)


def copy(
    source: socket.socket, sink: socket.socket, record: bytearray | None = None
) -> None:
    # Either end may hang up at any time.
    with suppress(OSError):
        while chunk := source.recv(CHUNK_BYTES):
            if record is not None:
                record.extend(chunk)
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


def in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
