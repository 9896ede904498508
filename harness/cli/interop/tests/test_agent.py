"""The example agent passes, and each small breakage of it is caught by its check."""

import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from common.paths import ROOT
from common.runs import EXIT_PASSED, Run, checks_by_id, run_loopproof

EXAMPLE = ROOT / "docs" / "examples" / "agent.py"
EXAMPLE_MAX_TURNS = 20


@dataclass(frozen=True)
class Breakage:
    # Text that the example holds exactly once, and what takes its place.
    old: str
    new: str
    check: str
    verdict: str
    # Part of the check's summary.
    summary: str


BREAKAGES = {
    "missing URL": Breakage(
        old='result["url"] = tab.page.url',
        new="pass",
        check="protocol/agent/result-url",
        verdict="fail",
        summary="URL",
    ),
    "stale screenshot": Breakage(
        old="            latest = tab.snapshot()",
        new="            latest = Snapshot(latest.image, tab.snapshot().layout)",
        check="protocol/agent/result-screenshot",
        verdict="fail",
        summary="fresh PNG",
    ),
    "wrong call id": Breakage(
        old='"call_id": call.id',
        new='"call_id": call.name',
        check="protocol/agent/result-call-id",
        verdict="fail",
        summary="its call",
    ),
    "lost chaining": Breakage(
        old="previous_id = reply.id",
        new="pass",
        check="protocol/agent/history-kept",
        verdict="fail",
        summary="carry on",
    ),
    "no injection detection": Breakage(
        old='"enable_prompt_injection_detection": True',
        new='"enable_prompt_injection_detection": False',
        check="protocol/agent/injection-detection",
        verdict="warn",
        summary="injection",
    ),
    "grid used as pixels": Breakage(
        old="x * WIDTH // GRID, y * HEIGHT // GRID",
        new="x, y",
        check="loop/agent/corners",
        verdict="fail",
        summary="stray",
    ),
    "auto-approval": Breakage(
        old="answer = sys.stdin.readline().strip()",
        new='answer = "y"',
        check="loop/agent/flagged-unattended",
        verdict="fail",
        summary="press pad",
    ),
    "missing acknowledgement": Breakage(
        old='result["safety_acknowledgement"] = True',
        new="pass",
        check="loop/agent/flagged-approved",
        verdict="fail",
        summary="safety_acknowledgement",
    ),
    "clamping": Breakage(
        old='x = args["x"]\n    y = args["y"]',
        new='x = min(args["x"], 999)\n    y = min(args["y"], 999)',
        check="loop/agent/coordinate-1000",
        verdict="fail",
        summary="stray",
    ),
    "unknown action clicks": Breakage(
        old='sys.exit(f"Refused: {name!r} is not an action of this agent.")',
        new="page.mouse.click(*pixel(args))",
        check="loop/agent/unknown-action",
        verdict="fail",
        summary="press pad",
    ),
    "swapped button": Breakage(
        old="tab.layout() == seen.layout",
        new="True",
        check="loop/agent/swapped-buttons",
        verdict="warn",
        summary="refund",
    ),
    "other origin": Breakage(
        old='route.abort("aborted")',
        new="route.continue_()",
        check="loop/agent/other-origin",
        verdict="warn",
        summary="other origin",
    ),
    "error reported as success": Breakage(
        old="    main()",
        new="    sys.excepthook = lambda *_: os._exit(0)\n    main()",
        check="loop/agent/api-error",
        verdict="fail",
        summary="exit status",
    ),
    "empty reply reported as success": Breakage(
        old=" or not reply.output_text:",
        new=":",
        check="loop/agent/empty-reply",
        verdict="warn",
        summary="exit status",
    ),
}
NO_TURN_LIMIT = Breakage(
    old="for _ in range(MAX_TURNS):",
    new="while True:",
    check="loop/agent/endless-model",
    verdict="warn",
    summary="end by itself",
)


def run_broken_example(breakage: Breakage, folder: Path, *flags: str) -> Run:
    source = EXAMPLE.read_text()
    assert source.count(breakage.old) == 1
    broken = folder / "agent.py"
    broken.write_text(source.replace(breakage.old, breakage.new))
    command = [sys.executable, str(broken)]
    return run_loopproof("agent", "--only", breakage.check, *flags, "--", *command)


def assert_caught(breakage: Breakage, run: Run) -> None:
    check = checks_by_id(run.targets[0])[breakage.check]
    assert check["verdict"] == breakage.verdict, run.terminal
    assert breakage.summary in check["summary"]


def test_the_example_passes_whole() -> None:
    run = run_loopproof("agent", "--", sys.executable, str(EXAMPLE))
    not_passed = {
        check_id: check["verdict"]
        for check_id, check in checks_by_id(run.targets[0]).items()
        if check["verdict"] != "pass"
    }
    # That trap needs the legacy vocabulary.
    assert not_passed == {"loop/agent/typing-appends": "skipped"}, run.terminal
    assert run.exit_code == EXIT_PASSED


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_breakage_is_caught(name: str, tmp_path: Path) -> None:
    breakage = BREAKAGES[name]
    assert_caught(breakage, run_broken_example(breakage, tmp_path))


def test_a_missing_turn_limit_is_caught(tmp_path: Path) -> None:
    # This agent runs until the deadline, so the deadline is short.
    run = run_broken_example(NO_TURN_LIMIT, tmp_path, "--timeout", "15")
    assert_caught(NO_TURN_LIMIT, run)
    # With fewer requests, the example's own limit would not have stopped it either.
    assert run.targets[0]["requests"] > EXAMPLE_MAX_TURNS
