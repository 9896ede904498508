"""Plays a task on a site of the test's own, with scripted replies as the model."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request, urlopen

from common import servers
from common.paths import LOOPPROOF
from common.runs import MOCK_KEY, MODEL, Json, checks_by_id, read_report

# It has what a URL, a form and JSON each write in their own way.
PASSWORD = 'quay7Hx2 &"berth'
DONE = {"parts": [{"text": "Done."}]}


@dataclass(frozen=True)
class Rehearsal:
    exit_code: int
    check: Json
    # The terminal, the reports and the evidence.
    all_written: str
    sent_to_endpoint: str


def call(name: str, **arguments: object) -> Json:
    return {"parts": [{"call": {"name": name, "args": arguments}}]}


def environment() -> dict[str, str]:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    secrets = {"LOOPPROOF_API_KEY": MOCK_KEY, "QA_PASSWORD": PASSWORD}
    return {**os.environ, **secrets, "PATH": path}


@contextmanager
def scripted_mock(script: Json, folder: Path) -> Iterator[str]:
    file = folder / "script.json"
    file.write_text(json.dumps(script))
    with servers.mock("--script", str(file)) as mock:
        yield mock.url


def flags(task: Path, site: str, mock: str) -> list[str]:
    endpoint = ["--url", mock, "--model", MODEL, "--dialect", "interactions"]
    only = f"loop/task/{task.stem}"
    return [*endpoint, "--task", str(task.parent), "--site", site, "--only", only]


def rehearse(task: Path, script: Json, site: str) -> Rehearsal:
    out = task.parent / "out"
    with scripted_mock(script, task.parent) as mock:
        process = subprocess.run(
            [LOOPPROOF, "run", "--out", out, *flags(task, site, mock)],
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        key = {"x-goog-api-key": MOCK_KEY}
        with urlopen(Request(f"{mock}/_mock/journal", headers=key)) as journal:
            sent = journal.read().decode()

    assert (out / "report.json").exists(), process.stderr
    written = [process.stdout, process.stderr]
    for file in out.rglob("*.*"):
        written.append(file.read_text(errors="replace"))
    checks = checks_by_id(read_report(out)["targets"][0])
    check = checks[f"loop/task/{task.stem}"]
    return Rehearsal(process.returncode, check, "\n".join(written), sent)
