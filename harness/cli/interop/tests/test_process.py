"""The process itself: signals, its browser and children, and a full disk."""

import os
import resource
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from common import servers
from common.runs import (
    EXIT_BAD_USAGE,
    EXIT_INTERRUPTED,
    EXIT_NOT_PROVEN,
    EXIT_PASSED,
    MOCK_KEY,
    MODEL,
    read_report,
    run_loopproof,
)
from tests.browsers import find_browser
from tests.processes import (
    Process,
    descendants,
    finish,
    start_loopproof,
    wait_until,
    wait_until_all_ended,
)

# Room for the report that a run writes when it starts, but not for the final one.
SMALL_FILE_BYTES = 20_000


@dataclass(frozen=True)
class RunInMidTask:
    process: Process
    out: Path
    # The browser's main process comes first.
    browser_pids: list[int]


def has_performed_a_step(out: Path) -> bool:
    return any('"step"' in log.read_text() for log in out.glob("evidence/*.jsonl"))


@pytest.fixture
def profiles(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """The temporary folder of the processes that the test starts."""
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def run(tmp_path: Path, profiles: Path) -> Iterator[RunInMidTask]:
    """A run whose browser has performed a step. The browser must not outlive it."""
    with servers.mock("--latency-ms", "400") as mock:
        endpoint = ["--url", mock.url, "--model", MODEL, "--dialect", "interactions"]
        only = ["--only", "entry/model/answers,loop/task/order-note"]
        process = start_loopproof("run", tmp_path, *endpoint, *only)
        wait_until(lambda: has_performed_a_step(tmp_path))
        browser_pids = descendants(process.pid)
        assert browser_pids
        yield RunInMidTask(process, tmp_path, browser_pids)
        wait_until_all_ended(browser_pids)


def test_ctrl_c_writes_the_report_so_far(run: RunInMidTask) -> None:
    run.process.send_signal(signal.SIGINT)
    assert "incomplete" in finish(run.process)
    assert run.process.returncode == EXIT_INTERRUPTED
    report = read_report(run.out)
    assert report["complete"] is False
    verdicts = [layer["verdict"] for layer in report["targets"][0]["layers"]]
    assert verdicts == ["pass", "skipped", "inconclusive"]


def test_a_hang_up_writes_the_report_so_far_and_leaves_no_profile(
    run: RunInMidTask, profiles: Path
) -> None:
    assert list(profiles.glob("loopproof-browser-*"))
    # As when a terminal is closed: nothing can be written, and the signal comes twice.
    run.process.stdout.close()
    run.process.send_signal(signal.SIGHUP)
    run.process.send_signal(signal.SIGHUP)
    assert run.process.wait() == EXIT_INTERRUPTED
    assert read_report(run.out)["targets"][0]["layers"][0]["verdict"] == "pass"
    assert not list(profiles.glob("loopproof-browser-*"))


def test_under_nohup_a_hang_up_changes_nothing(tmp_path: Path) -> None:
    process = start_loopproof(
        "run",
        tmp_path,
        *["--dialect", "interactions", "--layer", "loop"],
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    wait_until(lambda: has_performed_a_step(tmp_path))
    process.send_signal(signal.SIGHUP)
    finish(process)
    assert process.returncode == EXIT_PASSED


def test_a_folder_is_refused_while_a_run_has_it_and_free_once_that_is_killed(
    run: RunInMidTask,
) -> None:
    second = start_loopproof("run", run.out, "--only", "entry/model/answers")
    assert "is in use" in finish(second)
    assert second.returncode == EXIT_BAD_USAGE
    assert not (run.out / "previous").exists()

    run.process.kill()
    finish(run.process)
    third = start_loopproof("run", run.out, "--only", "entry/model/answers")
    finish(third)
    assert third.returncode == EXIT_PASSED


def test_a_killed_harness_leaves_no_browser_and_no_pass(run: RunInMidTask) -> None:
    run.process.kill()
    finish(run.process)
    report = read_report(run.out)
    assert report["complete"] is False
    assert report["verdict"] == "inconclusive"


def test_a_killed_browser_is_named(run: RunInMidTask) -> None:
    os.killpg(run.browser_pids[0], signal.SIGKILL)
    assert "browser-error" in finish(run.process)
    assert run.process.returncode == EXIT_NOT_PROVEN


def test_the_browser_inherits_no_key(run: RunInMidTask) -> None:
    # Later processes are helpers that may have ended by now.
    for pid in run.browser_pids[:2]:
        environment = Path(f"/proc/{pid}/environ").read_bytes()
        assert MOCK_KEY.encode() not in environment
    finish(run.process)


def test_a_hanging_agent_is_ended_with_its_children(tmp_path: Path) -> None:
    # A shell and two sleeps, of which one leaves the shell's process group.
    agent = ["sh", "-c", "setsid sleep 600 & sleep 600"]
    agent_processes = 3
    process = start_loopproof("agent", tmp_path, "--timeout", "1", "--", *agent)
    pids: list[int] = []

    def have_all_started() -> bool:
        nonlocal pids
        pids = descendants(process.pid)
        return len(pids) >= agent_processes

    wait_until(have_all_started)
    assert "ended by us" in finish(process)
    assert process.returncode == EXIT_NOT_PROVEN
    wait_until_all_ended(pids)


def test_a_disk_that_fills_leaves_no_half_written_report(tmp_path: Path) -> None:
    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (SMALL_FILE_BYTES, SMALL_FILE_BYTES))

    process = start_loopproof(
        "run",
        tmp_path,
        "--layer",
        "entry",
        preexec_fn=limit_file_size,
        # Python ignores SIGXFSZ. If the child does too, its write fails with an error.
        restore_signals=False,
    )
    assert "cannot write the report" in finish(process)
    assert process.returncode == EXIT_BAD_USAGE
    assert read_report(tmp_path)["complete"] is False
    assert list(tmp_path.rglob(".tmp*")) == []


def test_a_remote_browser_runs_a_task(tmp_path: Path) -> None:
    with servers.reserved_port() as port:
        command = [
            find_browser(),
            "--headless",
            "--disable-background-networking",
            f"--remote-debugging-port={port}",
            f"--user-data-dir={tmp_path}",
        ]
        if os.geteuid() == 0:
            command.append("--no-sandbox")
        with servers.serve(command, port) as browser:
            selection = ["--dialect", "interactions", "--only", "loop/task/order-note"]
            result = run_loopproof("run", "--browser-url", browser.url, *selection)
    assert result.exit_code == EXIT_PASSED
