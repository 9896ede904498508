"""The mock's requests a second and peak memory under wrk, beside aimock."""

import base64
import io
import json
import random
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

from bench_measure import in_turn, lead, peak_mib, table
from bench_servers import HEADERS, PAD, aimock, call, fetch, ours, script
from PIL import Image
from servers import MOCK_KEY, MODEL

# A `response` hook would make wrk copy every reply, and take the server's processor time.
LUA = """wrk.method = "POST"
function init(args) wrk.body = io.open(args[1]):read("*a") end
function done(summary)
  local e = summary.errors
  print(summary.requests, summary.duration, e.connect + e.read + e.write + e.status + e.timeout)
end"""
# Its journal of 1,000 requests is much of its memory, and can be cut down.
PEERS = {"aimock": [], "aimock --journal-max 1": ["--journal-max", "1"]}


def load(folder: Path, url: str, body: object, seconds: int = 1) -> tuple[int, float]:
    """The replies, and how many came a second."""
    (folder / "post.lua").write_text(LUA)
    (folder / "body.json").write_text(json.dumps(body))
    headers = [f"-H{name}: {value}" for name, value in HEADERS.items()]
    command = [
        "wrk",
        "-t1",
        "-c16",
        f"-d{seconds}s",
        "-s",
        "post.lua",
        *headers,
        url,
        "--",
        "body.json",
    ]
    output = subprocess.run(
        command, cwd=folder, check=True, capture_output=True, text=True
    ).stdout
    replies, microseconds, errors = map(int, output.split()[-3:])
    assert replies and not errors, output
    return replies, replies / microseconds * 1e6


def screenshot_turn() -> dict[str, object]:
    # Noise does not compress, so 258 x 258 pixels make a PNG of 200 kB.
    png = io.BytesIO()
    Image.frombytes("RGB", (258, 258), random.Random(0).randbytes(258 * 258 * 3)).save(
        png, "PNG"
    )
    image = {
        "url": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    }
    content = [
        {"type": "text", "text": "Click the pad."},
        {"type": "image_url", "image_url": image},
    ]
    return {
        "messages": [{"role": "user", "content": content}],
        "tools": [{"type": "computer_use", "environment": "browser"}],
    }


def contest(
    rounds: int, folder: Path, scripted: bool
) -> dict[str, tuple[float, float]]:
    """Each fresh server's rate and peak memory."""
    body = {"model": MODEL} | (
        screenshot_turn()
        if scripted
        else {"messages": [{"role": "user", "content": "Hello"}]}
    )
    response = (
        {"toolCalls": [{"name": "click", "arguments": json.dumps(PAD)}]}
        if scripted
        else None
    )
    with ExitStack() as stack:
        servers = {"ours": stack.enter_context(ours("mock"))}
        servers |= {
            name: stack.enter_context(aimock(*flags, response=response))
            for name, flags in PEERS.items()
        }
        if scripted:
            script(
                servers["ours"].url, [{"parts": [call("click", PAD)]}], repeat_last=True
            )
        urls = {
            name: f"{server.url}/v1/chat/completions"
            for name, server in servers.items()
        }
        for url in urls.values():
            message = json.loads(fetch(url, body))["choices"][0]["message"]
            assert message["tool_calls" if scripted else "content"], message
            # Node needs a while to compile its hot paths.
            load(folder, url, body, 2)
        loads = in_turn(
            rounds,
            {name: partial(load, folder, url, body) for name, url in urls.items()},
        )
        return {
            name: (median(rate for _, rate in loads[name]), peak_mib(servers[name].pid))
            for name in servers
        }


def stored(folder: Path) -> None:
    body = {"model": MODEL, "input": "Hello", "store": True}
    with ours("mock") as mock:
        url, idle, served = (
            f"{mock.url}/v1beta/interactions?key={MOCK_KEY}",
            peak_mib(mock.pid),
            0,
        )
        while served < 100_000:
            served += load(folder, url, body)[0]
        # Proves that such a request is stored.
        fetch(
            url, body | {"previous_interaction_id": json.loads(fetch(url, body))["id"]}
        )
        table(
            ["stored Interactions requests", "MiB at start", "peak MiB"],
            [[f"{served:,}", idle, peak_mib(mock.pid)]],
        )


def run(rounds: int, folder: Path) -> None:
    rows: list[list[str | float]] = []
    for work, scripted in [
        ("text turn", False),
        ("scripted turn, 200 kB screenshot", True),
    ]:
        results = contest(rounds, folder, scripted)
        our_rate, our_mib = results.pop("ours")
        for name, (rate, mib) in results.items():
            speed: list[str | float] = [
                f"{our_rate:,.0f}",
                f"{rate:,.0f}",
                *lead(our_rate / rate, 2),
            ]
            rows.append([work, name, *speed, our_mib, mib, *lead(mib / our_mib, 3)])
    versus = ["its", "our lead", "target"]
    table(
        [
            "openai-chat",
            "beside",
            "our requests a second",
            *versus,
            "our peak MiB",
            *versus,
        ],
        rows,
    )
    stored(folder)
