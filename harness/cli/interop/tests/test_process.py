"""The process under hostile conditions: signals, a dying browser, a full disk, an endpoint that echoes keys."""

import http.server
import json
import os
import resource
import signal
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import servers
from servers import LOOPPROOF, MOCK_KEY, MODEL

KEY = "secret/key+0123456789"


def start(out, *arguments, key=MOCK_KEY, **options):
    command = [LOOPPROOF, arguments[0], "--out", out, *arguments[1:]]
    env = {**os.environ, "LOOPPROOF_API_KEY": key}
    return subprocess.Popen(
        command,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def descendants(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += [int(child) for child in listing.read_text().split()]
    return found + [further for child in found for further in descendants(child)]


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.fixture
def in_mid_task(tmp_path):
    """A run whose browser has performed a step, and the browser's processes."""
    with servers.mock("--latency-ms", "400") as url:
        only = "entry/model/answers,loop/task/order-note"
        run = start(
            tmp_path,
            "run",
            "--url",
            url,
            "--model",
            MODEL,
            "--dialect",
            "interactions",
            "--only",
            only,
        )
        until(
            lambda: any(
                '"step"' in log.read_text() for log in tmp_path.glob("evidence/*.jsonl")
            )
        )
        browser = descendants(run.pid)
        assert browser
        yield run, browser
        until(lambda: not any(map(is_running, browser)))


def saved(folder):
    return json.loads((folder / "report.json").read_text())


def test_ctrl_c_writes_the_report_so_far(in_mid_task, tmp_path):
    run, _ = in_mid_task
    run.send_signal(signal.SIGINT)
    assert "incomplete" in run.communicate()[0]
    layers = [layer["verdict"] for layer in saved(tmp_path)["targets"][0]["layers"]]
    assert (run.returncode, saved(tmp_path)["complete"], layers) == (
        130,
        False,
        ["pass", "skipped", "inconclusive"],
    )


def test_a_killed_harness_leaves_no_browser_and_no_pass(in_mid_task, tmp_path):
    run, _ = in_mid_task
    run.kill()
    run.communicate()
    assert (saved(tmp_path)["complete"], saved(tmp_path)["verdict"]) == (
        False,
        "inconclusive",
    )


def test_a_killed_browser_is_named(in_mid_task):
    run, browser = in_mid_task
    os.killpg(browser[0], signal.SIGKILL)
    assert "browser-error" in run.communicate()[0]
    assert run.returncode == 3


def test_the_browser_inherits_no_key(in_mid_task):
    run, browser = in_mid_task
    assert not any(
        MOCK_KEY.encode() in Path(f"/proc/{pid}/environ").read_bytes()
        for pid in browser[:2]
    )
    run.communicate()


def test_a_hanging_agent_is_ended_with_its_children(tmp_path):
    run = start(
        tmp_path,
        "agent",
        "--timeout",
        "1",
        "--",
        "sh",
        "-c",
        "setsid sleep 600 & sleep 600",
    )
    children = until(lambda: found if len(found := descendants(run.pid)) >= 3 else None)
    assert "ended by us" in run.communicate()[0]
    assert run.returncode == 3
    until(lambda: not any(map(is_running, children)))


def test_a_disk_that_fills_leaves_no_half_written_report(tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    run = start(
        tmp_path,
        "run",
        "--layer",
        "entry",
        preexec_fn=small_files,
        restore_signals=False,
    )
    assert "cannot write the report" in run.communicate()[0]
    assert (run.returncode, saved(tmp_path)["complete"]) == (2, False)
    assert not list(tmp_path.rglob(".tmp*"))


@contextmanager
def endpoint(respond, context=None):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            with suppress(OSError):
                respond(self)

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"
    server.shutdown()


def test_a_key_that_the_endpoint_echoes_is_in_no_output(tmp_path):
    def echo(request):
        request.send_response(400)
        request.end_headers()
        message = f"\x1b[2J<script>{request.path} {request.headers} {'x' * 330}{KEY}"
        request.wfile.write(json.dumps({"error": {"message": message}}).encode())

    with endpoint(echo) as url:
        pasted = (
            f"{url}/v1beta/models/{MODEL}:generateContent?key={KEY.replace('+', '%2B')}"
        )
        run = start(
            tmp_path,
            "run",
            "--url",
            pasted,
            "--header",
            "X-Auth: hunter2-hunter2",
            key="unused",
        )
        terminal = run.communicate()[0]
    everything = terminal + "".join(
        file.read_text() for file in tmp_path.rglob("*") if file.is_file()
    )
    assert run.returncode == 1
    assert "[redacted]" in terminal
    assert not [
        text
        for text in ("secret/", "secret%2F", "0123456789", "hunter2", "\x1b")
        if text in everything
    ]


def test_an_endless_body_fits_in_a_small_memory(tmp_path):
    def flood(request):
        request.send_response(200)
        request.end_headers()
        while True:
            request.wfile.write(b" " * 65536)

    def small_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

    with endpoint(flood) as url:
        run = start(
            tmp_path, "run", "--url", url, "--model", MODEL, preexec_fn=small_memory
        )
        assert "larger than the limit" in run.communicate()[0]
    assert (run.returncode, saved(tmp_path)["complete"]) == (1, True)


def test_a_bad_certificate_stops_both_the_key_and_the_browser(tmp_path):
    pem, requests = tmp_path / "self-signed.pem", []
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        pem,
        "-out",
        pem,
        *subject,
    ]
    subprocess.run(make, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with endpoint(requests.append, context) as url:
        run = start(tmp_path / "run", "run", "--url", url, "--model", MODEL)
        assert "certificate" in run.communicate()[0]
        drive = start(
            tmp_path / "drive",
            "drive",
            "--url",
            url,
            "--model",
            MODEL,
            "--start-url",
            url,
            "--task",
            "Go.",
        )
        assert "ERR_CERT" in drive.communicate()[0]
    assert (run.returncode, requests) == (3, [])


def test_a_remote_browser_runs_a_task(tmp_path):
    port = servers.free_port()
    flags = [
        "--headless",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    with servers.serving(
        [servers.browser(), f"--remote-debugging-port={port}", *flags], port
    ):
        only = ["--dialect", "interactions", "--only", "loop/task/order-note"]
        assert (
            servers.report("run", "--browser-url", f"http://127.0.0.1:{port}", *only)[
                "exit"
            ]
            == 0
        )
