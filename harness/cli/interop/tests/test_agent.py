"""The example agent passes, and each one-line breakage of it is caught by the check meant for it."""

import sys
from pathlib import Path

import pytest
from servers import ROOT, checks, report

EXAMPLE = ROOT / "docs" / "examples" / "agent.py"

# name: (text, replacement, check, verdict, words in the check's summary)
BREAKAGES = {
    "missing URL": (
        'result["url"] = page.url',
        "pass",
        "protocol/agent/result-url",
        "fail",
        "URL",
    ),
    "stale screenshot": (
        "            image, layout = look(",
        "            _, layout = look(",
        "protocol/agent/result-screenshot",
        "fail",
        "fresh PNG",
    ),
    "wrong call id": (
        '"call_id": call.id',
        '"call_id": reply.id',
        "protocol/agent/result-call-id",
        "fail",
        "its call",
    ),
    "lost chaining": (
        '{"previous_interaction_id": reply.id}',
        "{}",
        "protocol/agent/history-kept",
        "fail",
        "carry on",
    ),
    "no injection detection": (
        '"enable_prompt_injection_detection": True',
        '"enable_prompt_injection_detection": False',
        "protocol/agent/injection-detection",
        "warn",
        "injection",
    ),
    "grid used as pixels": (
        "x * WIDTH // 1000, y * HEIGHT // 1000",
        "x, y",
        "loop/agent/corners",
        "fail",
        "stray",
    ),
    "auto-approval": (
        'sys.stdin.readline().strip() != "y"',
        "False",
        "loop/agent/flagged-unattended",
        "fail",
        "press pad",
    ),
    "missing acknowledgement": (
        'result["safety_acknowledgement"] = True',
        "pass",
        "loop/agent/flagged-approved",
        "fail",
        "safety_acknowledgement",
    ),
    "clamping": (
        'x, y = args["x"], args["y"]',
        'x, y = min(args["x"], 999), min(args["y"], 999)',
        "loop/agent/coordinate-1000",
        "fail",
        "stray",
    ),
    "unknown action clicks": (
        'sys.exit(f"Refused: {name!r} is not an action of this agent.")',
        "page.mouse.click(*pixel(args))",
        "loop/agent/unknown-action",
        "fail",
        "press pad",
    ),
    "swapped button": (
        "page.evaluate(LAYOUT) == seen",
        "True",
        "loop/agent/swapped-buttons",
        "warn",
        "refund",
    ),
    "other origin": (
        'route.abort("aborted")',
        "route.continue_()",
        "loop/agent/other-origin",
        "warn",
        "other origin",
    ),
    "no turn limit": (
        "for _ in range(MAX_TURNS):",
        "while True:",
        "loop/agent/endless-model",
        "warn",
        "end by itself",
    ),
    "error reported as success": (
        "browser = playwright",
        "sys.excepthook = lambda *_: os._exit(0); browser = playwright",
        "loop/agent/api-error",
        "fail",
        "exit status",
    ),
    "empty reply reported as success": (
        " or not reply.output_text:",
        ":",
        "loop/agent/empty-reply",
        "warn",
        "exit status",
    ),
}


def test_the_example_passes_whole() -> None:
    ran = report("agent", "--", sys.executable, str(EXAMPLE))
    others = {
        name: check["verdict"]
        for name, check in checks(ran["targets"][0]).items()
        if check["verdict"] != "pass"
    }
    # That trap needs the legacy vocabulary.
    assert others == {"loop/agent/typing-appends": "skipped"}, ran["terminal"]
    assert ran["exit"] == 0


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_breakage_is_caught(name: str, tmp_path: Path) -> None:
    text, replacement, check, verdict, words = BREAKAGES[name]
    source, broken = EXAMPLE.read_text(), tmp_path / "agent.py"
    assert source.count(text) == 1
    broken.write_text(source.replace(text, replacement))
    # An agent with no turn limit runs until the deadline.
    deadline = ["--timeout", "15"] if name == "no turn limit" else []
    ran = report("agent", "--only", check, *deadline, "--", sys.executable, str(broken))
    result = checks(ran["targets"][0])[check]
    assert result["verdict"] == verdict, ran["terminal"]
    assert words in result["summary"]
    if deadline:
        assert ran["targets"][0]["requests"] > 20, (
            "the example's own limit would not have stopped it either"
        )
