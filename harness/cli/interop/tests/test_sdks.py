"""The official SDKs work with the mock, and our requests mean the same as theirs."""

import json
import re
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import pytest

from common import servers
from common.runs import DIALECTS, EXIT_PASSED, MOCK_KEY, MODEL, Json, run_loopproof
from tests.request_meaning import meanings
from tests.sdk_clients import Outcome, Scenario, play_in_node, play_in_python

# These find things in a request's JSON text, whatever its dialect.
PROMPT = re.compile(r'"My order number is \w+\. The payment form(\\.|[^"])*"')
RESULT_URL = re.compile(r"https://shop\.example/page/\w+")
PNG_IN_BASE64 = re.compile(r"iVBORw0KGgo[\w+/=-]+")
ACKNOWLEDGEMENT = re.compile(r'acknowledgement\\?": ?true')

PLAYERS = {"python": play_in_python, "node": play_in_node}
DIALECTS_BY_LANGUAGE = {
    "python": DIALECTS,
    "node": ["interactions", "generate-content"],
}


@dataclass(frozen=True)
class Case:
    language: str
    dialect: str
    stream: bool

    def __str__(self) -> str:
        mode = "streamed" if self.stream else "whole"
        return f"{self.language}-{self.dialect}-{mode}"


@dataclass(frozen=True)
class Played:
    """One scenario, played by loopproof and then by an SDK."""

    outcome: Outcome
    # Entries of the mock's journal.
    our_opening: Json
    our_acknowledging: Json
    sdk_entries: list[Json]


def all_cases() -> Iterator[Case]:
    for language, dialects in DIALECTS_BY_LANGUAGE.items():
        for dialect in dialects:
            yield Case(language, dialect, stream=False)
            yield Case(language, dialect, stream=True)


def take_journal(mock_url: str) -> list[Json]:
    """What reached the mock since the last call."""
    headers = {"x-goog-api-key": MOCK_KEY}
    request = urllib.request.Request(f"{mock_url}/_mock/journal", headers=headers)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


def base_url(mock_url: str, dialect: str) -> str:
    return f"{mock_url}/v1" if dialect.startswith("openai") else mock_url


def request_text(entry: Json) -> str:
    return json.dumps(entry["request"])


def is_streamed(entry: Json) -> bool:
    if "streamGenerateContent" in entry["path"]:
        return True
    return entry["request"].get("stream", False)


def is_in_the_sdks_mode(entry: Json, case: Case) -> bool:
    """Only the Interactions SDKs chain their turns unless they are told to."""
    is_stored = entry["request"].get("store", True)
    is_stateless = "chat" in case.dialect or "generate" in case.dialect or not is_stored
    chains = case.dialect == "interactions"
    return is_streamed(entry) == case.stream and is_stateless != chains


def asks_for_confirmation(entry: Json) -> bool:
    return "require_confirmation" in json.dumps(entry["reply"])


def acknowledges(entry: Json) -> bool:
    return ACKNOWLEDGEMENT.search(request_text(entry)) is not None


def last_image(entry: Json) -> str:
    return PNG_IN_BASE64.findall(request_text(entry))[-1]


@cache
def our_journal(mock_url: str, dialect: str) -> list[Json]:
    """What loopproof sends to prove that an acknowledgement reaches the model."""
    take_journal(mock_url)
    endpoint = ["--url", base_url(mock_url, dialect), "--model", MODEL]
    selection = ["--dialect", dialect, "--only", "protocol/safety/ack-reaches-model"]
    # With one conversation at a time, each result follows its own call in the journal.
    run = run_loopproof("run", *endpoint, *selection, "--seed", "1", "--jobs", "1")
    assert run.exit_code == EXIT_PASSED, run.terminal
    return take_journal(mock_url)


@pytest.fixture(scope="module")
def mock_url() -> Iterator[str]:
    with servers.mock() as mock:
        yield mock.url


@pytest.fixture(scope="module", params=list(all_cases()), ids=str)
def played(request: pytest.FixtureRequest, mock_url: str) -> Played:
    case: Case = request.param
    journal = our_journal(mock_url, case.dialect)
    ours = [entry for entry in journal if is_in_the_sdks_mode(entry, case)]
    # The journal keeps only the latest requests, so the last conversation is taken.
    opening = [entry for entry in ours if asks_for_confirmation(entry)][-1]
    acknowledging = [entry for entry in ours if acknowledges(entry)][-1]

    # The SDK is given the words and pictures that loopproof sent.
    scenario = Scenario(
        dialect=case.dialect,
        url=base_url(mock_url, case.dialect),
        stream=case.stream,
        prompt=json.loads(PROMPT.search(request_text(opening))[0]),
        environment="browser",
        image_before=last_image(opening),
        image_after=last_image(acknowledging),
        result={"url": RESULT_URL.search(request_text(acknowledging))[0]},
    )
    take_journal(mock_url)
    outcome = PLAYERS[case.language](scenario)
    return Played(outcome, opening, acknowledging, take_journal(mock_url))


def test_the_sdk_completes_an_exchange_with_a_confirmation(played: Played) -> None:
    outcome = played.outcome
    safety_decision = outcome.call_arguments["safety_decision"]
    assert safety_decision["decision"] == "require_confirmation"
    assert outcome.refusal_status == 400
    assert "acknowledg" in outcome.refusal_message
    assert [entry["status"] for entry in played.sdk_entries] == [200, 400, 200]
    assert outcome.final_text
    last_reply = played.sdk_entries[-1]["reply"]
    assert json.dumps(outcome.final_text) in json.dumps(last_reply)


def test_our_requests_mean_the_same_as_the_sdks(played: Played) -> None:
    opening, _refused, acknowledging = played.sdk_entries
    ours = meanings(played.our_opening, played.our_acknowledging)
    assert ours == meanings(opening, acknowledging)
