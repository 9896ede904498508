"""The official SDKs complete an exchange with the mock, and loopproof's requests mean the same as theirs."""

import base64
import json
import re
import subprocess
import urllib.request
import zlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import openai
import pytest
from google import genai
from google.genai import types
from servers import MOCK_KEY, MODEL, mock, report

PROMPT = re.compile(
    r'"(The terminal has the focus|The payment form is filled in)(\\.|[^"])*"'
)
URL_SAFE = str.maketrans("+/", "-_")
DATA_URL = "data:image/png;base64,"
PNG = re.compile(r"iVBORw0KGgo[\w+/=-]+")


@dataclass(frozen=True)
class Exchange:
    dialect: str
    url: str
    stream: bool
    prompt: str
    environment: str
    images: list[str]  # Before the action and after it.
    result: dict[str, Any]


# The flagged call's arguments, and a function that sends a result for it and returns the model's text.
Opened = tuple[dict[str, Any], Callable[[dict[str, Any]], str]]


def gemini(exchange: Exchange) -> genai.Client:
    return genai.Client(
        api_key=MOCK_KEY, vertexai=False, http_options={"base_url": exchange.url}
    )


def interactions(exchange: Exchange) -> Opened:
    client, tools = (
        gemini(exchange),
        [{"type": "computer_use", "environment": exchange.environment}],
    )
    before, after = (
        {"type": "image", "mime_type": "image/png", "data": png}
        for png in exchange.images
    )

    def send(**request):
        reply = client.interactions.create(
            model=MODEL, tools=tools, stream=exchange.stream, **request
        )
        if not exchange.stream:
            return (
                reply.id,
                [step for step in reply.steps if step.type == "function_call"],
                reply.output_text,
            )
        events = list(reply)
        steps = [event.step for event in events if event.event_type == "step.start"]
        deltas = [event.delta for event in events if event.event_type == "step.delta"]
        calls = [step for step in steps if step.type == "function_call"]
        for call in calls:
            call.arguments = json.loads(
                "".join(
                    delta.arguments
                    for delta in deltas
                    if delta.type == "arguments_delta"
                )
            )
        return (
            events[0].interaction.id,
            calls,
            "".join(delta.text for delta in deltas if delta.type == "text"),
        )

    task = {
        "type": "user_input",
        "content": [{"type": "text", "text": exchange.prompt}, before],
    }
    previous, [call], _ = send(input=[task])

    def answer(result):
        blocks = [after, {"type": "text", "text": json.dumps(result)}]
        step = {
            "type": "function_result",
            "call_id": call.id,
            "name": call.name,
            "result": blocks,
        }
        return send(input=[step], previous_interaction_id=previous)[2]

    return call.arguments, answer


def generate_content(exchange: Exchange) -> Opened:
    client = gemini(exchange)
    before, after = map(base64.b64decode, exchange.images)
    tool = types.Tool(
        computer_use=types.ComputerUse(
            environment=f"ENVIRONMENT_{exchange.environment.upper()}"
        )
    )

    def send(*contents):
        request = {
            "model": MODEL,
            "contents": list(contents),
            "config": types.GenerateContentConfig(tools=[tool]),
        }
        models = client.models
        chunks = (
            models.generate_content_stream(**request)
            if exchange.stream
            else [models.generate_content(**request)]
        )
        return [
            part
            for chunk in chunks
            for part in chunk.parts or []
            if part.text != "" or part.thought_signature
        ]

    task = types.UserContent(
        [exchange.prompt, types.Part.from_bytes(data=before, mime_type="image/png")]
    )
    parts = send(task)
    [call] = [part.function_call for part in parts if part.function_call]

    def answer(result):
        image = types.FunctionResponsePart.from_bytes(data=after, mime_type="image/png")
        response = types.FunctionResponse(
            id=call.id, name=call.name, response=result, parts=[image]
        )
        last = send(
            task,
            types.ModelContent(parts),
            types.UserContent(types.Part(function_response=response)),
        )
        return "".join(part.text or "" for part in last)

    return call.args, answer


def chat(exchange: Exchange) -> Opened:
    client = openai.OpenAI(api_key=MOCK_KEY, base_url=exchange.url)
    before, after = (
        {"type": "image_url", "image_url": {"url": DATA_URL + png}}
        for png in exchange.images
    )
    tools = [{"type": "computer_use", "environment": exchange.environment}]

    def send(*messages):
        create = partial(
            client.chat.completions.create, model=MODEL, tools=tools, messages=messages
        )
        if not exchange.stream:
            return create().choices[0].message.to_dict()
        deltas = [
            chunk.choices[0].delta
            for chunk in create(stream=True, stream_options={"include_usage": True})
        ]
        # The mock sends each call whole, as Google does.
        calls = [
            call.model_dump(exclude={"index"})
            for delta in deltas
            for call in delta.tool_calls or []
        ]
        text = "".join(delta.content or "" for delta in deltas)
        return {"role": "assistant", "content": text or None, "tool_calls": calls}

    task = {
        "role": "user",
        "content": [{"type": "text", "text": exchange.prompt}, before],
    }
    message = send(task)
    [call] = message["tool_calls"]

    def answer(result):
        content = [{"type": "text", "text": json.dumps(result)}, after]
        return send(
            task,
            message,
            {"role": "tool", "tool_call_id": call["id"], "content": content},
        )["content"]

    return json.loads(call["function"]["arguments"]), answer


def responses(exchange: Exchange) -> Opened:
    client = openai.OpenAI(api_key=MOCK_KEY, base_url=exchange.url)
    before, after = (
        {"type": "input_image", "detail": "auto", "image_url": DATA_URL + png}
        for png in exchange.images
    )
    tools = [{"type": "computer_use", "environment": exchange.environment}]

    def send(*items):
        create = partial(
            client.responses.create,
            model=MODEL,
            tools=tools,
            store=False,
            input=list(items),
        )
        if not exchange.stream:
            return create()
        [reply] = [
            event.response
            for event in create(stream=True)
            if event.type == "response.completed"
        ]
        return reply

    task = {
        "role": "user",
        "content": [{"type": "input_text", "text": exchange.prompt}, before],
    }
    output = send(task).output
    [call] = [item for item in output if item.type == "function_call"]

    def answer(result):
        blocks = [{"type": "input_text", "text": json.dumps(result)}, after]
        item = {
            "type": "function_call_output",
            "call_id": call.call_id,
            "output": blocks,
        }
        return send(task, *output, item).output_text

    return json.loads(call.arguments), answer


def in_python(exchange: Exchange) -> dict[str, Any]:
    begin = {
        "interactions": interactions,
        "generate-content": generate_content,
        "openai-chat": chat,
        "openai-responses": responses,
    }
    args, answer = begin[exchange.dialect](exchange)
    # Each API has an error class of its own, and one of them is private.
    with pytest.raises(Exception) as refused:
        answer(exchange.result)
    status = getattr(refused.value, "status_code", None) or getattr(
        refused.value, "code", None
    )
    text = answer(exchange.result | {"safety_acknowledgement": True})
    return {"args": args, "refusal": [status, str(refused.value)], "text": text}


def in_node(exchange: Exchange) -> dict[str, Any]:
    given = json.dumps(asdict(exchange) | {"key": MOCK_KEY, "model": MODEL})
    command = ["node", Path(__file__).with_name("sdk_exchange.mjs")]
    return json.loads(
        subprocess.run(
            command, input=given, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
    )


def take_journal(origin: str) -> list[dict[str, Any]]:
    request = urllib.request.Request(
        f"{origin}/_mock/journal", headers={"x-goog-api-key": MOCK_KEY}
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


def base_url(origin: str, dialect: str) -> str:
    return f"{origin}/v1" if dialect.startswith("openai") else origin


def is_streamed(entry: dict[str, Any]) -> bool:
    return (
        entry["request"].get("stream", False)
        or "streamGenerateContent" in entry["path"]
    )


@cache
def own_journal(origin: str, dialect: str) -> list[dict[str, Any]]:
    take_journal(origin)
    target = [
        "--url",
        base_url(origin, dialect),
        "--model",
        MODEL,
        "--dialect",
        dialect,
    ]
    ran = report(
        "run", *target, "--only", "protocol/safety/ack-reaches-model", "--seed", "1"
    )
    assert ran["exit"] == 0, ran["terminal"]
    return take_journal(origin)


def own_exchange(
    origin: str, dialect: str, stream: bool
) -> tuple[Exchange, list[dict[str, Any]]]:
    """What loopproof said in its exchange, with its opening request and the one that acknowledges."""
    entries = [
        entry for entry in own_journal(origin, dialect) if is_streamed(entry) == stream
    ]
    first = next(
        entry
        for entry in entries
        if "require_confirmation" in json.dumps(entry["reply"])
    )
    [last] = [
        entry
        for entry in entries
        if re.search(r'acknowledgement\\?": ?true', json.dumps(entry["request"]))
    ]
    prompt = json.loads(PROMPT.search(json.dumps(first["request"]))[0])
    images = [PNG.findall(json.dumps(entry["request"]))[-1] for entry in (first, last)]
    environment, result = (
        "desktop" if stream else "browser",
        {"url": "https://shop.example/setup"},
    )
    return Exchange(
        dialect, base_url(origin, dialect), stream, prompt, environment, images, result
    ), [first, last]


def issued(value: Any, key: str = "", within: str = "") -> dict[str, str]:
    """Names each id and signature in a reply by its place, so that sending back the wrong one is a difference."""
    if isinstance(value, dict):
        within = value.get("type", key)
        return {
            found: name
            for key, field in value.items()
            for found, name in issued(field, key, within).items()
        }
    if isinstance(value, list):
        return {
            found: name for item in value for found, name in issued(item, key).items()
        }
    is_opaque = re.search("(^|_)id$|[sS]ignature$|^encrypted_content$", key)
    return {value.translate(URL_SAFE): f"<{within}.{key}>"} if is_opaque else {}


def meaning(value: Any, names: dict[str, str], key: str = "") -> Any:
    """Removes key case, empty fields, the base64 alphabet, and the spelling of JSON in strings."""
    if isinstance(value, dict):
        fields = {
            re.sub("[A-Z]", r"_\g<0>", name).lower(): field
            for name, field in value.items()
        }
        return {
            name: meaning(field, names, name)
            for name, field in fields.items()
            if field not in (None, {})
        }
    if isinstance(value, list):
        return [meaning(item, names) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith("{"):
        return {"serialised": json.loads(value)}
    if key == "data" or value.startswith(DATA_URL):
        return f"<image {zlib.crc32(value.translate(URL_SAFE).encode()):x}>"
    return names.get(value.translate(URL_SAFE), value)


def without_remark(body: dict[str, Any]) -> dict[str, Any]:
    """The mock's model speaks before a call only now and then, so two histories may differ in that."""
    for turn in body.get("contents", []):
        if turn["role"] == "model":
            turn["parts"] = [part for part in turn["parts"] if set(part) != {"text"}]
    for message in body.get("messages", []):
        if message["role"] == "assistant":
            message.pop("content", None)
    if "input" in body:
        body["input"] = [
            item for item in body["input"] if item.get("role") != "assistant"
        ]
    return body


def requests(first: dict[str, Any], last: dict[str, Any]) -> list[dict[str, Any]]:
    # The path is without its version: the SDKs default to /v1, and loopproof to /v1beta.
    names = issued(first["reply"])
    return [
        {"path": entry["path"].split("/", 2)[2], "stream": False}
        | without_remark(meaning(entry["request"], names))
        for entry in (first, last)
    ]


@pytest.fixture(scope="module")
def origin() -> Iterator[str]:
    with mock() as url:
        yield url


CLIENTS = [
    (in_python, dialect)
    for dialect in (
        "interactions",
        "generate-content",
        "openai-chat",
        "openai-responses",
    )
]
CLIENTS += [(in_node, dialect) for dialect in ("interactions", "generate-content")]


@pytest.fixture(
    scope="module",
    params=[(*client, stream) for client in CLIENTS for stream in (False, True)],
    ids=lambda case: (
        f"{case[0].__name__}-{case[1]}-{'streamed' if case[2] else 'whole'}"
    ),
)
def played(request: pytest.FixtureRequest, origin: str) -> dict[str, Any]:
    play, dialect, stream = request.param
    exchange, ours = own_exchange(origin, dialect, stream)
    take_journal(origin)
    return play(exchange) | {"ours": ours, "theirs": take_journal(origin)}


def test_the_sdk_completes_an_exchange_with_a_confirmation(
    played: dict[str, Any],
) -> None:
    assert played["args"]["safety_decision"]["decision"] == "require_confirmation"
    status, message = played["refusal"]
    assert status == 400
    assert "acknowledg" in message
    assert [entry["status"] for entry in played["theirs"]] == [200, 400, 200]
    assert played["text"]
    assert json.dumps(played["text"]) in json.dumps(played["theirs"][-1]["reply"])


def test_our_requests_mean_the_same_as_the_sdks(played: dict[str, Any]) -> None:
    first, _, last = played["theirs"]
    assert requests(*played["ours"]) == requests(first, last)
