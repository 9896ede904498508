"""Runs loopproof to its end, and reads its report."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common.paths import LOOPPROOF

MODEL = "gemini-3.8-flash"
MOCK_KEY = "loopproof-mock-key"
DIALECTS = ["interactions", "generate-content", "openai-chat", "openai-responses"]

EXIT_PASSED = 0
EXIT_FAILED = 1
EXIT_BAD_USAGE = 2
EXIT_NOT_PROVEN = 3
EXIT_INTERRUPTED = 130

Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A finished `loopproof run` or `loopproof agent`."""

    exit_code: int
    terminal: str
    # One entry of report.json for each endpoint and dialect.
    targets: list[Json]


def run_loopproof(subcommand: str, *arguments: str, key: str = MOCK_KEY) -> Run:
    """Runs a subcommand that writes a report. Only bad usage raises."""
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.run(
            [LOOPPROOF, subcommand, "--out", folder, *arguments],
            env=environment_with_key(key),
            capture_output=True,
            text=True,
            check=False,
        )
        if process.returncode == EXIT_BAD_USAGE:
            raise RuntimeError(process.stderr)
        report = read_report(Path(folder))
    return Run(process.returncode, process.stdout, report["targets"])


def environment_with_key(key: str = MOCK_KEY) -> dict[str, str]:
    return {**os.environ, "LOOPPROOF_API_KEY": key}


def read_report(folder: Path) -> Json:
    report: Json = json.loads((folder / "report.json").read_text())
    return report


def checks_by_id(target: Json) -> dict[str, Json]:
    checks = {}
    for layer in target["layers"]:
        for check in layer["checks"]:
            checks[check["id"]] = check
    return checks


def root_causes(target: Json, verdicts: Iterable[str]) -> set[str]:
    """The ids of the checks that have one of these verdicts and are not blocked."""
    wanted = set(verdicts)
    return {
        check_id
        for check_id, check in checks_by_id(target).items()
        if check["verdict"] in wanted and "blocked_by" not in check
    }
