"""Scripts the mock's replies over HTTP."""

import json
import urllib.request
from collections.abc import Sequence
from http import HTTPStatus

from common.runs import MOCK_KEY, Json
from common.servers import Server

HEADERS = {"authorization": f"Bearer {MOCK_KEY}", "content-type": "application/json"}
FETCH_SECONDS = 30

# Controls of the site's lab page, on the model's grid.
PAD = {"x": 450, "y": 120}
NOTE_FIELD = {"x": 150, "y": 260}
LINK = {"x": 150, "y": 620}

DONE_REPLY = {"parts": [{"text": "Done."}]}


def fetch(url: str, body: Json | None = None) -> str:
    """A POST if there is a body, and otherwise a GET."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, HEADERS)
    with urllib.request.urlopen(request, timeout=FETCH_SECONDS) as reply:
        assert reply.status == HTTPStatus.OK, f"{url} answered {reply.status}"
        return str(reply.read().decode())


def call_reply(name: str, args: Json) -> Json:
    """A scripted reply that holds one call."""
    return {"parts": [{"call": {"name": name, "args": args}}]}


def set_script(
    mock: Server, replies: Sequence[Json], *, repeat_last: bool = False
) -> None:
    fetch(f"{mock.url}/_mock/script", {"replies": replies, "repeat_last": repeat_last})
