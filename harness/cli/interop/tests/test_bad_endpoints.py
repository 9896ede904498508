"""Endpoints that echo the key, never stop sending, or have a bad certificate."""

import json
import resource
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common.runs import EXIT_FAILED, EXIT_NOT_PROVEN, MODEL, read_report
from common.servers import HOST
from tests.processes import finish, start_loopproof

KEY = "secret/key+0123456789"
# Puts the key near the length at which a long message is cut short.
PADDING = "x" * 330
CLEAR_SCREEN = "\x1b[2J"
SMALL_MEMORY_BYTES = 256 * 1024 * 1024


@contextmanager
def endpoint(
    respond: Callable[[BaseHTTPRequestHandler], None],
    tls: ssl.SSLContext | None = None,
) -> Iterator[str]:
    """The URL of a server that calls `respond` for each POST."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            # loopproof may hang up first.
            with suppress(OSError):
                respond(self)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer((HOST, 0), Handler)
    scheme = "http"
    if tls is not None:
        scheme = "https"
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"{scheme}://{HOST}:{server.server_port}"
    finally:
        server.shutdown()


def self_signed_tls(folder: Path) -> ssl.SSLContext:
    pem = folder / "self-signed.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    subject = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}"]
    files = ["-keyout", str(pem), "-out", str(pem)]
    subprocess.run([*request, *subject, *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    return tls


def test_a_key_that_the_endpoint_echoes_is_in_no_output(tmp_path: Path) -> None:
    def echo(request: BaseHTTPRequestHandler) -> None:
        request.send_response(400)
        request.end_headers()
        echoed = f"{request.path} {request.headers} {PADDING}{KEY}"
        error = {"message": f"{CLEAR_SCREEN}<script>{echoed}"}
        request.wfile.write(json.dumps({"error": error}).encode())

    with endpoint(echo) as url:
        escaped_key = KEY.replace("+", "%2B")
        pasted_url = f"{url}/v1beta/models/{MODEL}:generateContent?key={escaped_key}"
        flags = ["--url", pasted_url, "--header", "X-Auth: hunter2-hunter2"]
        process = start_loopproof("run", tmp_path, *flags, key="unused")
        terminal = finish(process)

    assert process.returncode == EXIT_FAILED
    assert "[redacted]" in terminal
    files = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    all_output = terminal + "".join(files)
    for forbidden in ["secret/", "secret%2F", "0123456789", "hunter2", "\x1b"]:
        assert forbidden not in all_output


def test_an_endless_body_fits_in_a_small_memory(tmp_path: Path) -> None:
    def send_forever(request: BaseHTTPRequestHandler) -> None:
        request.send_response(200)
        request.end_headers()
        while True:
            request.wfile.write(b" " * 65536)

    def limit_memory() -> None:
        limit = (SMALL_MEMORY_BYTES, SMALL_MEMORY_BYTES)
        resource.setrlimit(resource.RLIMIT_DATA, limit)

    with endpoint(send_forever) as url:
        flags = ["--url", url, "--model", MODEL]
        process = start_loopproof("run", tmp_path, *flags, preexec_fn=limit_memory)
        assert "larger than the limit" in finish(process)
    assert process.returncode == EXIT_FAILED
    assert read_report(tmp_path)["complete"] is True


def test_a_bad_certificate_stops_both_the_key_and_the_browser(tmp_path: Path) -> None:
    requests: list[BaseHTTPRequestHandler] = []
    with endpoint(requests.append, self_signed_tls(tmp_path)) as url:
        flags = ["--url", url, "--model", MODEL]
        run = start_loopproof("run", tmp_path / "run", *flags)
        assert "certificate" in finish(run)
        assert run.returncode == EXIT_NOT_PROVEN

        task = ["--start-url", url, "--task", "Go."]
        drive = start_loopproof("drive", tmp_path / "drive", *flags, *task)
        assert "ERR_CERT" in finish(drive)
    assert requests == []
