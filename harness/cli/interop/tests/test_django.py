"""The worked example of docs/tasks.md, on Django's admin."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from common import servers
from common.paths import ROOT
from common.runs import EXIT_NOT_PROVEN, EXIT_PASSED
from tests.rehearsals import DONE, PASSWORD, call, environment, rehearse

EXAMPLE = ROOT / "docs/examples/django"
SCRIPT = json.loads((EXAMPLE / "rehearsal.json").read_text())
SIGN_IN = SCRIPT["replies"][:3]


@dataclass(frozen=True)
class Admin:
    url: str
    folder: Path

    def python(self, code: str) -> str:
        return run_in(self.folder, "manage.py", "shell", "-v", "0", "-c", code).strip()

    def logged_actions(self) -> str:
        return self.python("print(*LogEntry.objects.values_list('action_flag'))")


def run_in(folder: Path, *arguments: str) -> str:
    variables = {**environment(), "DJANGO_SUPERUSER_PASSWORD": PASSWORD}
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=folder, env=variables, text=True)


@pytest.fixture
def admin(tmp_path: Path) -> Iterator[Admin]:
    shutil.copy(EXAMPLE / "rename-group.toml", tmp_path)
    run_in(tmp_path, "-m", "django", "startproject", "shop", ".")
    run_in(tmp_path, "manage.py", "migrate")
    user = ["--noinput", "--username", "qa", "--email", "qa@example.com"]
    run_in(tmp_path, "manage.py", "createsuperuser", *user)
    with servers.reserved_port() as port:
        manage = [sys.executable, str(tmp_path / "manage.py")]
        command = [*manage, "runserver", "--noreload", f"{servers.HOST}:{port}"]
        with servers.serve(command, port) as server:
            yield Admin(server.url, tmp_path)


def test_a_record_is_edited_and_the_password_stays_private(admin: Admin) -> None:
    played = rehearse(admin.folder / "rename-group.toml", SCRIPT, admin.url)

    assert played.exit_code == EXIT_PASSED, played.check
    # Django's own log has one change, and the teardown has run.
    assert admin.logged_actions() == "(2,)"
    assert admin.python("print(Group.objects.count())") == "0"
    assert "{QA_PASSWORD}" in played.sent_to_endpoint
    assert "quay7Hx2" not in played.sent_to_endpoint + played.all_written


def test_a_declined_delete_never_reaches_the_server(admin: Admin) -> None:
    page = f"{admin.url}/admin/auth/group/1/delete/"
    replies = [*SIGN_IN, call("navigate", url=page), call("click", x=274, y=365), DONE]
    script = {**SCRIPT, "replies": replies}
    played = rehearse(admin.folder / "rename-group.toml", script, admin.url)

    assert played.exit_code == EXIT_NOT_PROVEN
    assert "confirmation-declined" in played.check["summary"]
    assert f"POST {page}" in played.check["summary"]
    assert admin.logged_actions() == ""
