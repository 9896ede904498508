"""Starts real gateways on loopback, and runs loopproof through them to its mock."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template
from urllib.request import Request, urlopen

from common.paths import TOOLS
from common.runs import MOCK_KEY, MODEL, Json, run_loopproof
from common.servers import HOST, Command, Server, local_url, reserved_port, serve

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

MLFLOW = "3.19.0"
MLFLOW_ENDPOINT = "computer-use"
# The first two allow an upstream on loopback, and the others keep it off the network.
MLFLOW_SETTINGS = {
    "MLFLOW_GATEWAY_API_BASE_ALLOWED_SCHEMES": "http,https",
    "MLFLOW_GATEWAY_API_BASE_ALLOW_PRIVATE_IPS": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}

# Portkey has no option for its address, and would listen on every interface.
LISTEN_ON_LOOPBACK = f"""
const {{ Server }} = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {{
  const callback = rest.find((argument) => typeof argument === "function");
  return listen.call(this, port, "{HOST}", callback);
}};
"""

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
    with reserved_port() as port, reserved_port() as upstream_port:
        config = NGINX_CONFIG.substitute(
            address=f"{HOST}:{port}",
            upstream=local_url(upstream_port),
            tuning=NGINX_TUNING if tuned else "",
        )
        with nginx_with(config, port) as server:
            yield Gateway(server.url, MOCK_KEY, upstream_port)


@contextmanager
def nginx_with(config: str, port: int) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        # The worker runs as another user, and spools large bodies here.
        Path(folder).chmod(0o755)
        Path(folder, "nginx.conf").write_text(config)
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with serve(command, port) as server:
            yield server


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


@contextmanager
def portkey() -> Iterator[Gateway]:
    """It has no config: each request names its upstream and brings the key."""
    with (
        reserved_port() as port,
        reserved_port() as upstream_port,
        tempfile.TemporaryDirectory() as folder,
    ):
        preload = Path(folder, "loopback.cjs")
        preload.write_text(LISTEN_ON_LOOPBACK)
        server_file = "node_modules/@portkey-ai/gateway/build/start-server.js"
        program: Command = ["node", "-r", preload, TOOLS / "node" / server_file]
        with serve([*program, f"--port={port}", "--headless"], port) as server:
            yield Gateway(server.url, MOCK_KEY, upstream_port)


@contextmanager
def mlflow() -> Iterator[Gateway]:
    with (
        reserved_port() as port,
        reserved_port() as upstream_port,
        tempfile.TemporaryDirectory() as folder,
    ):
        command: Command = [
            TOOLS / f"mlflow-{MLFLOW}" / "bin" / "mlflow",
            *["server", "--host", HOST, "--port", str(port), "--workers", "1"],
            *["--backend-store-uri", f"sqlite:///{folder}/mlflow.db"],
            *["--artifacts-destination", f"{folder}/artifacts"],
        ]
        with serve(command, port, MLFLOW_SETTINGS) as server:
            add_mlflow_endpoint(server.url, local_url(upstream_port))
            yield Gateway(server.url, MOCK_KEY, upstream_port)


def add_mlflow_endpoint(url: str, upstream: str) -> None:
    def create(kind: str, body: Json) -> Json:
        address = f"{url}/api/3.0/mlflow/gateway/{kind}/create"
        headers = {"content-type": "application/json"}
        with urlopen(Request(address, json.dumps(body).encode(), headers)) as reply:
            created: Json = json.load(reply)
            return created

    secret = {
        "secret_name": "gemini",
        "secret_value": {"api_key": MOCK_KEY},
        "provider": "gemini",
        "auth_config": {"api_base": f"{upstream}/v1beta/models"},
    }
    model = {
        "name": "gemini",
        "secret_id": create("secrets", secret)["secret"]["secret_id"],
        "provider": "gemini",
        "model_name": MODEL,
    }
    definition = create("model-definitions", model)["model_definition"]
    link = {
        "model_definition_id": definition["model_definition_id"],
        "linkage_type": "PRIMARY",
        "weight": 1,
    }
    endpoint = {"name": MLFLOW_ENDPOINT, "model_configs": [link]}
    create("endpoints", endpoint | {"usage_tracking": False})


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


def measure_portkey(gateway: Gateway, *flags: str) -> Targets:
    """Without the last header it never returns a signature."""
    headers = [
        "x-portkey-provider: google",
        f"x-portkey-custom-host: {local_url(gateway.upstream_port)}",
        "x-portkey-strict-open-ai-compliance: false",
    ]
    header_flags = [word for header in headers for word in ["--header", header]]
    return run_through(gateway, *header_flags, *flags, path="/v1")


def measure_mlflow(gateway: Gateway, *flags: str) -> Targets:
    """Its two doors that carry the tool, and its chat door."""
    doors = [
        ("generate-content", "/gateway/gemini", MLFLOW_ENDPOINT),
        ("interactions", f"/gateway/proxy/{MLFLOW_ENDPOINT}", MODEL),
        ("openai-chat", "/gateway/mlflow/v1", MLFLOW_ENDPOINT),
    ]
    targets: Targets = {}
    for dialect, path, model in doors:
        door = ["--dialect", dialect, "--auth", "none"]
        targets |= run_through(gateway, *door, *flags, path=path, model=model)
    return targets
