"""An endpoint, a site and a remote browser behind a private certificate authority."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import urlopen

import pytest

from common import gateways, servers
from common.runs import EXIT_NOT_PROVEN, EXIT_PASSED, MODEL, run_loopproof
from common.servers import HOST
from tests.browsers import find_browser
from tests.processes import finish, start_loopproof

ANSWERS = ["--model", MODEL, "--only", "entry/model/answers"]
WEBSOCKETS = """
proxy_http_version 1.1;
proxy_set_header Upgrade $http_upgrade;
proxy_set_header Connection upgrade;
"""


@pytest.fixture(scope="module")
def folder() -> Iterator[Path]:
    """Holds ca.pem, and a certificate for loopback that it signed."""
    with tempfile.TemporaryDirectory() as name:
        new = "openssl req -x509 -newkey rsa:2048 -nodes"
        for command in [
            f"{new} -subj /CN=Company -keyout ca.key -out ca.pem",
            (
                f"{new} -subj /CN={HOST} -keyout server.key -out server.pem"
                f" -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:{HOST}"
                " -addext basicConstraints=CA:FALSE"
            ),
        ]:
            subprocess.run(command.split(), cwd=name, check=True, capture_output=True)
        yield Path(name)


@contextmanager
def behind_tls(upstream: str, folder: Path) -> Iterator[str]:
    """The host and port at which nginx serves `upstream` over TLS."""
    with servers.reserved_port() as port:
        config = gateways.NGINX_CONFIG.substitute(
            address=f"{HOST}:{port} ssl; ssl_certificate {folder}/server.pem;"
            f" ssl_certificate_key {folder}/server.key",
            upstream=upstream,
            tuning=WEBSOCKETS,
        )
        with gateways.nginx_with(config, port):
            yield f"{HOST}:{port}"


def test_an_endpoint_is_trusted_with_its_authority_and_not_without(
    folder: Path,
) -> None:
    with servers.mock() as mock, behind_tls(mock.url, folder) as address:
        flags = ["--url", f"https://{address}", *ANSWERS]
        untrusted = run_loopproof("run", *flags)
        trusted = run_loopproof("run", *flags, "--ca-cert", str(folder / "ca.pem"))
    assert untrusted.exit_code == EXIT_NOT_PROVEN
    assert "--ca-cert FILE" in untrusted.terminal
    assert trusted.exit_code == EXIT_PASSED


def test_a_server_without_tls_and_a_closed_port_are_told_in_plain_words() -> None:
    with servers.mock() as mock, servers.reserved_port() as closed:
        for url, words in [
            (mock.url.replace("http:", "https:"), "does not speak TLS"),
            (servers.local_url(closed), "nothing listens there"),
        ]:
            assert words in run_loopproof("run", "--url", url, *ANSWERS).terminal


def test_an_unknown_name_is_told_in_plain_words(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setenv("NO_PROXY", "*")
    # No label may be this long, so the name fails without a query being sent.
    url = f"http://{'a' * 64}.invalid"
    run = run_loopproof("run", "--url", url, "--allow-http", *ANSWERS)
    assert run.exit_code == EXIT_NOT_PROVEN
    assert "the host's name is not known" in run.terminal


def test_a_proxy_that_opens_no_tunnel_is_told_in_plain_words(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    # The mock is no proxy, so it refuses and nothing goes further.
    with servers.mock() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "")
        run = run_loopproof("run", "--url", "https://relay.invalid", *ANSWERS)
    assert run.exit_code == EXIT_NOT_PROVEN
    assert "the proxy in HTTPS_PROXY" in run.terminal


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it has the system's")
def test_the_browser_trusts_the_authority_too(folder: Path, tmp_path: Path) -> None:
    with (
        servers.mock() as mock,
        servers.site() as site,
        behind_tls(site.url, folder) as address,
    ):
        flags = ["--url", mock.url, "--model", MODEL, "--task", "Go."]
        flags += ["--start-url", f"https://{address}/"]
        assert "ERR_CERT" in finish(start_loopproof("drive", tmp_path / "a", *flags))
        flags += ["--ca-cert", str(folder / "ca.pem")]
        assert "finished" in finish(start_loopproof("drive", tmp_path / "b", *flags))


def test_a_remote_browser_is_reached_over_wss(folder: Path, tmp_path: Path) -> None:
    with servers.reserved_port() as port:
        chromium = [
            find_browser(),
            "--headless",
            "--no-sandbox",
            f"--remote-debugging-port={port}",
        ]
        with (
            servers.serve([*chromium, f"--user-data-dir={tmp_path}"], port) as browser,
            behind_tls(browser.url, folder) as address,
            urlopen(f"{browser.url}/json/version") as version,
        ):
            path = urlparse(json.load(version)["webSocketDebuggerUrl"]).path
            flags = ["--browser-url", f"wss://{address}{path}"]
            flags += ["--ca-cert", str(folder / "ca.pem"), "--dialect", "interactions"]
            run = run_loopproof("run", *flags, "--only", "loop/task/order-note")
    assert run.exit_code == EXIT_PASSED
