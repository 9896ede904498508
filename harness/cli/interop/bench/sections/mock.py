"""The mock's requests a second and peak memory under wrk, beside aimock."""

import base64
import io
import json
import random
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from PIL import Image

from bench.measure import peak_mib, take_turns
from bench.peers import aimock
from bench.scripts import HEADERS, PAD, call_reply, fetch, set_script
from bench.tables import LEAD_HEADINGS, Row, lead_cells, print_table
from common import servers
from common.runs import MOCK_KEY, MODEL, Json
from common.servers import Server

US = "ours"
# aimock's journal of 1,000 requests is much of its memory, and can be cut down.
PEER_FLAGS = {"aimock": [], "aimock --journal-max 1": ["--journal-max", "1"]}
TARGET_RATE_LEAD = 2
TARGET_MEMORY_LEAD = 3
# Node needs a while to compile its hot paths.
WARM_UP_SECONDS = 2
STORED_REQUESTS = 100_000
# Noise does not compress, so a square of this side makes a PNG of 200 kB.
NOISE_SIDE = 258
MICROSECONDS_IN_SECOND = 1_000_000

# A `response` hook would make wrk copy every reply, and take the server's CPU time.
WRK_SCRIPT = """
wrk.method = "POST"

function init(args)
  wrk.body = io.open(args[1]):read("*a")
end

function done(summary)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests, summary.duration, errors)
end
"""
HEADER = [
    "openai-chat",
    "beside",
    "our requests a second",
    "its",
    *LEAD_HEADINGS,
    "our peak MiB",
    "its",
    *LEAD_HEADINGS,
]


@dataclass(frozen=True)
class Workload:
    name: str
    body: Json
    # Whether the servers are told to reply with a click. Otherwise they reply in words.
    replies_with_click: bool


@dataclass(frozen=True)
class Load:
    replies: int
    replies_a_second: float


@dataclass(frozen=True)
class Result:
    replies_a_second: float
    peak_mib: float


def run(rounds: int, folder: Path) -> None:
    rows = []
    for workload in [text_turn(), screenshot_turn()]:
        results = measure_servers(workload, rounds, folder)
        for peer in PEER_FLAGS:
            rows.append(row(workload, peer, results[US], results[peer]))
    print_table(HEADER, rows)
    measure_stored_requests(folder)


def row(workload: Workload, peer: str, ours: Result, theirs: Result) -> Row:
    return [
        workload.name,
        peer,
        f"{ours.replies_a_second:,.0f}",
        f"{theirs.replies_a_second:,.0f}",
        *lead_cells(ours.replies_a_second / theirs.replies_a_second, TARGET_RATE_LEAD),
        ours.peak_mib,
        theirs.peak_mib,
        *lead_cells(theirs.peak_mib / ours.peak_mib, TARGET_MEMORY_LEAD),
    ]


def text_turn() -> Workload:
    body = {"model": MODEL, "messages": [{"role": "user", "content": "Hello"}]}
    return Workload("text turn", body, replies_with_click=False)


def screenshot_turn() -> Workload:
    data_url = "data:image/png;base64," + base64.b64encode(noise_png()).decode()
    content = [
        {"type": "text", "text": "Click the pad."},
        {"type": "image_url", "image_url": {"url": data_url}},
    ]
    body = {
        "model": MODEL,
        "messages": [{"role": "user", "content": content}],
        "tools": [{"type": "computer_use", "environment": "browser"}],
    }
    return Workload("scripted turn, 200 kB screenshot", body, replies_with_click=True)


def noise_png() -> bytes:
    mode = "RGB"
    pixels = random.Random(0).randbytes(NOISE_SIDE * NOISE_SIDE * len(mode))
    png = io.BytesIO()
    Image.frombytes(mode, (NOISE_SIDE, NOISE_SIDE), pixels).save(png, "PNG")
    return png.getvalue()


def measure_servers(workload: Workload, rounds: int, folder: Path) -> dict[str, Result]:
    with ExitStack() as stack:
        running = start_servers(workload, stack)
        sides = {}
        for name, server in running.items():
            url = f"{server.url}/v1/chat/completions"
            assert_replies_as_told(url, workload)
            apply_load(folder, url, workload.body, WARM_UP_SECONDS)
            sides[name] = partial(apply_load, folder, url, workload.body)
        loads = take_turns(rounds, sides)
        results = {}
        for name, server in running.items():
            rate = median(load.replies_a_second for load in loads[name])
            results[name] = Result(rate, peak_mib(server.pid))
        return results


def start_servers(workload: Workload, stack: ExitStack) -> dict[str, Server]:
    running = {US: stack.enter_context(servers.mock())}
    peer_response = None
    if workload.replies_with_click:
        set_script(running[US], [call_reply("click", PAD)], repeat_last=True)
        peer_response = {"toolCalls": [{"name": "click", "arguments": json.dumps(PAD)}]}
    for name, flags in PEER_FLAGS.items():
        running[name] = stack.enter_context(aimock(*flags, response=peer_response))
    return running


def assert_replies_as_told(url: str, workload: Workload) -> None:
    reply = json.loads(fetch(url, workload.body))
    message = reply["choices"][0]["message"]
    field = "tool_calls" if workload.replies_with_click else "content"
    assert message[field], message


def apply_load(folder: Path, url: str, body: Json, seconds: int = 1) -> Load:
    (folder / "post.lua").write_text(WRK_SCRIPT)
    (folder / "body.json").write_text(json.dumps(body))
    flags = ["-t1", "-c16", f"-d{seconds}s", "-s", "post.lua"]
    headers = [f"-H{name}: {value}" for name, value in HEADERS.items()]
    command = ["wrk", *flags, *headers, url, "--", "body.json"]
    output = subprocess.check_output(command, cwd=folder, text=True)
    summary = output.splitlines()[-1]
    replies, microseconds, errors = map(int, summary.split())
    assert replies > 0 and errors == 0, output
    return Load(replies, replies / microseconds * MICROSECONDS_IN_SECOND)


def measure_stored_requests(folder: Path) -> None:
    """The mock keeps each of these for a later turn, within a bound on memory."""
    body = {"model": MODEL, "input": "Hello", "store": True}
    with servers.mock() as mock:
        url = f"{mock.url}/v1beta/interactions?key={MOCK_KEY}"
        mib_at_start = peak_mib(mock.pid)
        served = 0
        while served < STORED_REQUESTS:
            served += apply_load(folder, url, body).replies
        # The mock would refuse this if such requests were not stored.
        stored_id = json.loads(fetch(url, body))["id"]
        fetch(url, body | {"previous_interaction_id": stored_id})
        print_table(
            ["stored Interactions requests", "MiB at start", "peak MiB"],
            [[f"{served:,}", mib_at_start, peak_mib(mock.pid)]],
        )
