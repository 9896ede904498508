"""Starts the mock and real gateways on loopback, for the tests and the compatibility table."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
TOOLS = ROOT / "target" / "tools"
LOOPPROOF = os.environ.get(
    "LOOPPROOF_BINARY", str(ROOT / "target" / "debug" / "loopproof")
)
MODEL = "gemini-3.8-flash"
# LiteLLM appends a different path for Interactions, so that door needs a model entry of its own.
INTERACTIONS_ALIAS = f"{MODEL}-interactions"
MOCK_KEY = "loopproof-mock-key"
GATEWAY_KEY = "sk-local-test"

NGINX = """daemon off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server { listen 127.0.0.1:%d; location / { proxy_pass http://127.0.0.1:%d; %s } }
}"""
TUNING = """client_max_body_size 32m; proxy_http_version 1.1; proxy_set_header Connection "";
  proxy_buffering off; proxy_read_timeout 300s;"""


def browser() -> str:
    names = ["chromium-headless-shell", "google-chrome", "chromium"]
    return os.environ.get("LOOPPROOF_BROWSER") or next(
        filter(None, map(shutil.which, names))
    )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serving(
    command: Sequence[str | Path], port: int, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `command` until the block ends. It is ready once `port` takes connections."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            env={**os.environ, **(env or {})},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + 180
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(
                        f"{command[0]} did not start:\n{log.read().decode(errors='replace')[-2000:]}"
                    )
                time.sleep(0.02)
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def mock(*flags: str, port: int | None = None) -> Iterator[str]:
    port = port or free_port()
    with serving([LOOPPROOF, "mock", "--listen", f"127.0.0.1:{port}", *flags], port):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def nginx(upstream: int, *, tuned: bool) -> Iterator[str]:
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        # The worker runs as another user, and spools large bodies here.
        Path(folder).chmod(0o755)
        Path(folder, "nginx.conf").write_text(
            NGINX % (port, upstream, TUNING if tuned else "")
        )
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        with serving([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port):
            yield f"http://127.0.0.1:{port}"


@contextmanager
def litellm(version: str, upstream: int) -> Iterator[str]:
    """With the router's default settings, as most people run it."""
    port, base = free_port(), f"http://127.0.0.1:{upstream}"
    entries = [
        {
            "model_name": name,
            "litellm_params": {
                "model": f"gemini/{MODEL}",
                "api_key": MOCK_KEY,
                "api_base": api_base,
            },
        }
        for name, api_base in [(MODEL, f"{base}/v1beta"), (INTERACTIONS_ALIAS, base)]
    ]
    # Without these it fetches files at start-up, and its pass-through calls Google.
    local = [
        "MODEL_COST_MAP",
        "ANTHROPIC_BETA_HEADERS",
        "AUTOROUTER_PRESETS",
        "BLOG_POSTS",
        "POLICY_TEMPLATES",
    ]
    env = {f"LITELLM_LOCAL_{name}": "True" for name in local} | {
        "GEMINI_API_BASE": base,
        "GEMINI_API_KEY": MOCK_KEY,
    }
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "litellm.yaml")
        config.write_text(
            json.dumps(
                {"model_list": entries, "general_settings": {"master_key": GATEWAY_KEY}}
            )
        )
        program = TOOLS / f"litellm-{version}" / "bin" / "litellm"
        flags = ["--telemetry", "False"] if version.startswith("1.80.") else []
        with serving(
            [
                program,
                "--config",
                config,
                "--host",
                "127.0.0.1",
                "--port",
                str(port),
                *flags,
            ],
            port,
            env,
        ):
            yield f"http://127.0.0.1:{port}"


def report(*arguments: str, key: str = MOCK_KEY) -> dict[str, Any]:
    """Runs loopproof, and returns `report.json` with the exit code and the terminal's text added."""
    with tempfile.TemporaryDirectory() as out:
        command = [LOOPPROOF, arguments[0], "--out", out, *arguments[1:]]
        ran = subprocess.run(
            command,
            env={**os.environ, "LOOPPROOF_API_KEY": key},
            capture_output=True,
            text=True,
            check=False,
        )
        if ran.returncode == 2:
            raise RuntimeError(ran.stderr)
        record: dict[str, Any] = json.loads(Path(out, "report.json").read_text())
    return record | {"exit": ran.returncode, "terminal": ran.stdout}


def checks(target: Mapping[str, Any]) -> dict[str, Any]:
    return {
        check["id"]: check for layer in target["layers"] for check in layer["checks"]
    }


def causes(target: Mapping[str, Any], *verdicts: str) -> set[str]:
    """The checks with one of these verdicts for a cause of their own."""
    return {
        name
        for name, check in checks(target).items()
        if check["verdict"] in verdicts and "blocked_by" not in check
    }
