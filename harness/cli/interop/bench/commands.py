"""The loopproof commands that several sections time, and what those leave behind."""

import json
from pathlib import Path

from common.paths import LOOPPROOF
from common.runs import MODEL, Json, read_report
from common.servers import Command, Server

FIXED_SEED = ["--seed", "1"]
WITHOUT_LOOP = ["--layer", "entry,protocol"]


def live_command(url: str, out: Path, *flags: str) -> Command:
    endpoint = ["--url", url, "--model", MODEL, "--dialect", "openai-chat"]
    return [LOOPPROOF, "run", *endpoint, *FIXED_SEED, "--out", out, *flags]


def drive_command(mock: Server, site: Server, *flags: str | Path) -> Command:
    endpoint = ["--url", mock.url, "--model", MODEL]
    task = ["--start-url", f"{site.url}/lab", "--task", "Go"]
    return [LOOPPROOF, "drive", *endpoint, *task, *flags]


def approvals(count: int) -> str:
    """The input that says yes to this many of `drive`'s questions."""
    return "y\n" * count


def read_drive_log(out: Path) -> list[Json]:
    """The lines that `drive --out` recorded."""
    [log] = out.glob("evidence/*.jsonl")
    return [json.loads(line) for line in log.read_text().splitlines()]


def steps_in(drive_log: list[Json]) -> list[Json]:
    return [line["step"] for line in drive_log if "step" in line]


def requests_made(out: Path) -> int:
    return sum(target["requests"] for target in read_report(out)["targets"])
