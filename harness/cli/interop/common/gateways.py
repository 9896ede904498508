"""Starts real gateways on loopback, and runs loopproof through them to its mock."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from common.paths import TOOLS
from common.runs import MOCK_KEY, MODEL, Json, run_loopproof
from common.servers import HOST, Command, local_url, reserved_port, serve

NEWER_LITELLM = "1.108.22"
OLDER_LITELLM = "1.80.17"
LITELLM_KEY = "sk-local-test"
# LiteLLM appends another path for Interactions, so that needs a model entry of its own.
INTERACTIONS_ALIAS = f"{MODEL}-interactions"
# Without these LiteLLM fetches files when it starts.
LITELLM_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
}

NGINX_CONFIG = Template("""
daemon off;
pid nginx.pid;
error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  server {
    listen $address;
    location / {
      proxy_pass $upstream;
      $tuning
    }
  }
}
""")
NGINX_TUNING = """
client_max_body_size 32m;
proxy_http_version 1.1;
proxy_set_header Connection "";
proxy_buffering off;
proxy_read_timeout 300s;
"""

# The targets of report.json, by the name of their dialect.
Targets = dict[str, Json]


@dataclass(frozen=True)
class Gateway:
    url: str
    key: str
    # Where the gateway sends its requests. Nothing listens there between runs.
    upstream_port: int


@contextmanager
def nginx(*, tuned: bool) -> Iterator[Gateway]:
    with (
        reserved_port() as port,
        reserved_port() as upstream_port,
        tempfile.TemporaryDirectory() as folder,
    ):
        # The worker runs as another user, and spools large bodies here.
        Path(folder).chmod(0o755)
        config = NGINX_CONFIG.substitute(
            address=f"{HOST}:{port}",
            upstream=local_url(upstream_port),
            tuning=NGINX_TUNING if tuned else "",
        )
        Path(folder, "nginx.conf").write_text(config)
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with serve(command, port) as server:
            yield Gateway(server.url, MOCK_KEY, upstream_port)


@contextmanager
def litellm(version: str) -> Iterator[Gateway]:
    """LiteLLM with its router's default settings, as most people run it."""
    with (
        reserved_port() as port,
        reserved_port() as upstream_port,
        tempfile.TemporaryDirectory() as folder,
    ):
        upstream = local_url(upstream_port)
        # JSON is valid YAML.
        config = Path(folder, "litellm.yaml")
        config.write_text(json.dumps(litellm_config(upstream)))
        # Without these its pass-through calls Google.
        pass_through = {"GEMINI_API_BASE": upstream, "GEMINI_API_KEY": MOCK_KEY}
        command = litellm_command(version, config, port)
        with serve(command, port, LITELLM_OFFLINE | pass_through) as server:
            yield Gateway(server.url, LITELLM_KEY, upstream_port)


def litellm_config(upstream: str) -> Json:
    def model_entry(name: str, api_base: str) -> Json:
        params = {"model": f"gemini/{MODEL}", "api_key": MOCK_KEY, "api_base": api_base}
        return {"model_name": name, "litellm_params": params}

    return {
        "model_list": [
            model_entry(MODEL, f"{upstream}/v1beta"),
            model_entry(INTERACTIONS_ALIAS, upstream),
        ],
        "general_settings": {"master_key": LITELLM_KEY},
    }


def litellm_command(version: str, config: Path, port: int) -> Command:
    program = TOOLS / f"litellm-{version}" / "bin" / "litellm"
    flags = ["--config", str(config), "--host", HOST, "--port", str(port)]
    if version == OLDER_LITELLM:
        flags += ["--telemetry", "False"]
    return [program, *flags]


def run_through(
    gateway: Gateway, *flags: str, path: str = "", model: str = MODEL
) -> Targets:
    """The results for each dialect that the gateway offers under `path`."""
    endpoint = ["--url", gateway.url + path, "--model", model]
    upstream = ["--upstream", str(gateway.upstream_port)]
    run = run_loopproof("run", *endpoint, *upstream, *flags, key=gateway.key)
    offered = [target for target in run.targets if "not_offered" not in target]
    return {target["dialect"]: target for target in offered}


def measure_nginx(*, tuned: bool) -> Targets:
    with nginx(tuned=tuned) as gateway:
        return run_through(gateway, "--dialect", "interactions,generate-content")


def measure_litellm(gateway: Gateway, *flags: str) -> Targets:
    """Its router's dialects, and those of its pass-through as "/gemini DIALECT"."""
    routed = "generate-content,openai-chat,openai-responses"
    targets = run_through(gateway, "--dialect", routed, *flags)
    targets |= run_through(
        gateway, "--dialect", "interactions", *flags, model=INTERACTIONS_ALIAS
    )
    for dialect, target in run_through(gateway, *flags, path="/gemini").items():
        targets[f"/gemini {dialect}"] = target
    return targets
