"""A task on the user's site passes only on what the site did, and keeps its secrets."""

import json
import signal
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote_plus

import pytest

from common import servers
from common.runs import EXIT_INTERRUPTED, EXIT_NOT_PROVEN, EXIT_PASSED, Json
from tests.account_site import AccountSite, account_site
from tests.processes import finish, start_loopproof, wait_until
from tests.rehearsals import (
    DONE,
    PASSWORD,
    Rehearsal,
    call,
    flags,
    rehearse,
    scripted_mock,
)

PROMPT = 'Set the delivery address to "1 Quay Street" and click "Save".'
FORM = "<form method=post><input id=a name=v><button id=b>Save</button></form>"
BY_FETCH = """<input id=a><button id=b onclick="fetch('/', {method: 'POST'});
  toast.hidden = false">Save</button><p id=toast class=toast hidden>Address saved"""
FADE = "setTimeout(() => toast.remove(), 2000)"
LOOK_UP = "fetch(`/account/address?q=${value}`)"
LINK = "<a id=a href=/account/address>Address</a>"
ADDRESS = "<p class=address>1 Quay Street</p>"

CLICK_A = call("click", x=100, y=100)
SAVE = call("click", x=900, y=100)
TYPE = [CLICK_A, call("type", text="1 Quay Street")]

IN_ADDRESS = 'page = [{ selector = ".address", text = "1 Quay Street" }]'
IN_FIELD = 'page = [{ selector = "#a", text = "1 Quay Street" }]'
IN_TOAST = 'page = [{ selector = ".toast", text = "Address saved" }]'
ON_SERVER = 'server = [{ request = "GET /api/posts", text = "v=1+Quay+Street" }]'


@pytest.fixture
def site() -> Iterator[AccountSite]:
    with account_site() as started:
        yield started


def write_task(folder: Path, expect: str, keys: str = "", prompt: str = PROMPT) -> Path:
    task = folder / "address.toml"
    task.write_text(f"""prompt = '{prompt}'
        start = "{{site}}/"
        approve = [{{ kind = "change-data", label = "Save" }}, {{ kind = "login" }}]
        {keys}
        [expect]
        {expect}""")
    return task


def play(task: Path, replies: list[Json], url: str) -> Rehearsal:
    script = {"when": "delivery address", "replies": [*replies, DONE]}
    return rehearse(task, script, url)


NOTHING_DONE = {
    "left by the last run": (IN_ADDRESS, ADDRESS, "", []),
    "left on another page": (IN_ADDRESS, LINK, ADDRESS, [CLICK_A]),
    "hidden": (IN_TOAST, LINK, "<p class=toast hidden>Address saved", [CLICK_A]),
    "only typed": (IN_FIELD, FORM, "", TYPE),
    "only looked up": (IN_FIELD, f"<input id=a oninput='{LOOK_UP}'>", "Found", TYPE),
    "only previewed": (
        IN_ADDRESS,
        "<input id=a oninput='to.append(value)'><p id=to class=address>",
        "",
        TYPE,
    ),
    "sent to sign in": (
        'url = "/account/address"',
        LINK,
        "/login?next=/account/address",
        [CLICK_A],
    ),
    "absent on another page": (
        'page = [{ selector = "#a", absent = true }]',
        LINK,
        "Elsewhere",
        [CLICK_A],
    ),
    "only claimed": (IN_TOAST, BY_FETCH.replace("fetch", "void"), "", [*TYPE, SAVE]),
    "not on the server": (ON_SERVER, FORM, "", TYPE),
}


@pytest.mark.parametrize("case", NOTHING_DONE)
def test_a_task_does_not_pass_with_nothing_done(
    case: str, site: AccountSite, tmp_path: Path
) -> None:
    expect, start, other, replies = NOTHING_DONE[case]
    site.pages = {"/": start, "/account/address": other, "/login": "Sign in"}
    played = play(write_task(tmp_path, expect), replies, site.url)

    assert played.check["verdict"] in ["fail", "inconclusive"]
    assert played.exit_code != EXIT_PASSED
    # Where nothing could be proven, the model is not even asked.
    assert ("delivery address" in played.sent_to_endpoint) == bool(replies)


@pytest.mark.parametrize(
    ("expect", "page"),
    [
        (f'url = "/"\n{IN_TOAST}', FORM),
        (IN_FIELD, BY_FETCH),
        (IN_TOAST, BY_FETCH.replace("false", f"false; {FADE}")),
        (ON_SERVER, FORM),
        ('page = [{ selector = ".toast", equals = "Address  saved" }]', FORM),
        ('page = [{ selector = "input", absent = true }]', FORM),
        ('page = [{ selector = "p", text = "saved", count = 1 }]', FORM),
    ],
)
def test_a_save_that_the_site_takes_passes(
    expect: str, page: str, site: AccountSite, tmp_path: Path
) -> None:
    site.pages = {"/": page}
    played = play(write_task(tmp_path, expect), [*TYPE, SAVE], site.url)

    assert played.exit_code == EXIT_PASSED, played.check
    assert len(site.posts) == 1


def test_a_search_needs_no_change_to_pass(site: AccountSite, tmp_path: Path) -> None:
    show = "then(() => to.textContent = value)"
    page = f"<input id=a oninput='{LOOK_UP}.{show}'><p id=to class=address>"
    site.pages = {"/": page, "/account/address": "Found"}
    task = write_task(tmp_path, IN_ADDRESS)
    task.write_text(task.read_text().replace("change-data", "unknown"))
    assert play(task, TYPE, site.url).exit_code == EXIT_PASSED


def test_equals_is_not_met_by_a_part(site: AccountSite, tmp_path: Path) -> None:
    site.pages = {"/": FORM}
    site.saved = "<p class=toast>Not Saved"
    task = write_task(tmp_path, 'page = [{ selector = ".toast", equals = "Saved" }]')
    assert play(task, [*TYPE, SAVE], site.url).check["verdict"] == "fail"


@pytest.mark.parametrize(
    ("start", "saved", "named"),
    [
        (500, 200, "GET {}/ got HTTP 500"),
        (FORM, 500, "POST {}/ got HTTP 500"),
        # The page says that it has saved, whatever the server answers.
        (BY_FETCH, 403, "POST {}/ got HTTP 403"),
        (BY_FETCH, "/login?next=/", "was sent to {}/login"),
    ],
)
def test_a_fault_of_the_site_is_not_the_endpoints(
    start: str | int, saved: str | int, named: str, site: AccountSite, tmp_path: Path
) -> None:
    site.pages = {"/": start, "/login": "Sign in"}
    site.saved = saved
    played = play(write_task(tmp_path, IN_TOAST), [*TYPE, SAVE], site.url)

    assert played.exit_code == EXIT_NOT_PROVEN
    assert named.format(site.url) in played.check["summary"]
    assert played.check["remedy"]["owner"] == "site"


def test_a_password_in_the_address_of_a_dead_site_is_kept(tmp_path: Path) -> None:
    with servers.reserved_port() as port:
        url = f"http://qa:quay7Hx2@{servers.HOST}:{port}"
        played = play(write_task(tmp_path, IN_TOAST), [], url)

    assert played.exit_code == EXIT_NOT_PROVEN
    assert played.check["remedy"]["owner"] == "site"
    assert "quay7Hx2" not in played.all_written + played.sent_to_endpoint


def test_a_typed_password_is_in_no_report(site: AccountSite, tmp_path: Path) -> None:
    site.pages = {"/": FORM.replace("<input", "<input type=password")}
    task = write_task(tmp_path, IN_TOAST, prompt=f"{PROMPT} The password is quay7Hx2.")
    played = play(task, [CLICK_A, call("type", text="quay7Hx2"), SAVE], site.url)

    assert site.posts == ["/ v=quay7Hx2"]
    assert "quay7Hx2" not in played.all_written


def test_secrets_and_stored_state_reach_only_the_site(
    site: AccountSite, tmp_path: Path
) -> None:
    cookie = {"name": "id", "value": "c00kie-7f3a9b21", "domain": servers.HOST}
    storage = {"origin": site.url, "localStorage": [{"name": "t", "value": "kept"}]}
    state = {"cookies": [{**cookie, "path": "/", "expires": -1}], "origins": [storage]}
    (tmp_path / "state.json").write_text(json.dumps(state))
    site.pages = {"/": f"{FORM}<script>a.name = localStorage.t</script>"}
    keys = 'secrets = ["QA_PASSWORD"]\nstorage_state = "state.json"'
    task = write_task(tmp_path, ON_SERVER.replace("v=1+Quay+Street", "kept"), keys)
    played = play(task, [CLICK_A, call("type", text="{QA_PASSWORD}"), SAVE], site.url)

    assert played.exit_code == EXIT_PASSED, played.check
    assert site.posts == [f"/ kept={quote_plus(PASSWORD)}"]
    assert set(site.credentials) == {"id=c00kie-7f3a9b21", ""}
    for secret in ["quay7Hx2", "c00kie-7f3a9b21"]:
        assert secret not in played.all_written + played.sent_to_endpoint


def test_a_failed_setup_is_torn_down_and_plays_nothing(
    site: AccountSite, tmp_path: Path
) -> None:
    keys = 'setup = [{ run = "exit 7" }]\nteardown = [{ request = "POST /reset" }]'
    played = play(write_task(tmp_path, IN_TOAST, keys), [SAVE], site.url)

    assert played.exit_code == EXIT_NOT_PROVEN
    assert "`exit 7` gave status 7" in played.check["summary"]
    assert site.posts == ["/reset "]


def test_the_teardown_follows_an_interrupt(site: AccountSite, tmp_path: Path) -> None:
    site.pages = {"/": FORM}
    task = write_task(tmp_path, IN_TOAST, 'teardown = [{ run = "echo once >> torn" }]')
    script = {"when": "delivery", "replies": [SAVE, {**DONE, "pause_ms": 60_000}]}
    with scripted_mock(script, tmp_path) as mock:
        process = start_loopproof("run", tmp_path / "out", *flags(task, site.url, mock))
        wait_until(lambda: bool(site.posts))
        process.send_signal(signal.SIGINT)
        finish(process)

    assert process.returncode == EXIT_INTERRUPTED
    assert (tmp_path / "torn").read_text() == "once\n"
