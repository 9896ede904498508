"""Plays one scenario through an official SDK.

The model asks for a confirmation. The client sends the action's result first
without the acknowledgement, which the mock refuses, and then with it.
"""

import base64
import json
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import openai
import pytest
from google import genai
from google.genai import types

from common.runs import MOCK_KEY, MODEL, Json

PNG_DATA_URL = "data:image/png;base64,"


@dataclass(frozen=True)
class Scenario:
    dialect: str
    url: str
    stream: bool
    prompt: str
    environment: str
    # PNGs in base64, from before the action and after it.
    image_before: str
    image_after: str
    result: Json


@dataclass(frozen=True)
class Outcome:
    """What the SDK gave its caller."""

    call_arguments: Json
    refusal_status: int | None
    refusal_message: str
    final_text: str


class Conversation(Protocol):
    def ask(self) -> Json:
        """Sends the task, and returns the arguments of the model's one call."""

    def answer(self, result: Json) -> str:
        """Sends a result for that call, and returns the model's text."""


def gemini_client(scenario: Scenario) -> genai.Client:
    options = {"base_url": scenario.url}
    return genai.Client(api_key=MOCK_KEY, vertexai=False, http_options=options)


def openai_client(scenario: Scenario) -> openai.OpenAI:
    return openai.OpenAI(api_key=MOCK_KEY, base_url=scenario.url)


def typed_tool(scenario: Scenario) -> Json:
    return {"type": "computer_use", "environment": scenario.environment}


@dataclass(frozen=True)
class InteractionReply:
    id: str
    calls: list[Any]
    text: str


class Interactions:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.client = gemini_client(scenario)

    def ask(self) -> Json:
        text = {"type": "text", "text": self.scenario.prompt}
        content = [text, self.image(self.scenario.image_before)]
        reply = self.send(input=[{"type": "user_input", "content": content}])
        self.previous_id = reply.id
        [self.call] = reply.calls
        return self.call.arguments

    def answer(self, result: Json) -> str:
        text = {"type": "text", "text": json.dumps(result)}
        step = {
            "type": "function_result",
            "call_id": self.call.id,
            "name": self.call.name,
            "result": [self.image(self.scenario.image_after), text],
        }
        return self.send(input=[step], previous_interaction_id=self.previous_id).text

    def send(self, **fields: Any) -> InteractionReply:
        reply = self.client.interactions.create(
            model=MODEL,
            tools=[typed_tool(self.scenario)],
            stream=self.scenario.stream,
            **fields,
        )
        if self.scenario.stream:
            return self.assemble(list(reply))
        calls = [step for step in reply.steps if step.type == "function_call"]
        return InteractionReply(reply.id, calls, reply.output_text)

    @staticmethod
    def assemble(events: list[Any]) -> InteractionReply:
        """Joins the events of a stream that holds one call at most."""
        calls = []
        arguments = ""
        text = ""
        for event in events:
            if event.event_type == "step.start" and event.step.type == "function_call":
                calls.append(event.step)
            elif event.event_type == "step.delta":
                if event.delta.type == "arguments_delta":
                    arguments += event.delta.arguments
                elif event.delta.type == "text":
                    text += event.delta.text
        for call in calls:
            call.arguments = json.loads(arguments)
        return InteractionReply(events[0].interaction.id, calls, text)

    @staticmethod
    def image(png: str) -> Json:
        return {"type": "image", "mime_type": "image/png", "data": png}


class GenerateContent:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.client = gemini_client(scenario)

    def ask(self) -> Json:
        png = base64.b64decode(self.scenario.image_before)
        image = types.Part.from_bytes(data=png, mime_type="image/png")
        task = types.UserContent([self.scenario.prompt, image])
        parts = self.send([task])
        self.history = [task, types.ModelContent(parts)]
        [self.call] = [part.function_call for part in parts if part.function_call]
        return self.call.args

    def answer(self, result: Json) -> str:
        png = base64.b64decode(self.scenario.image_after)
        image = types.FunctionResponsePart.from_bytes(data=png, mime_type="image/png")
        response = types.FunctionResponse(
            id=self.call.id, name=self.call.name, response=result, parts=[image]
        )
        turn = types.UserContent(types.Part(function_response=response))
        parts = self.send([*self.history, turn])
        return "".join(part.text or "" for part in parts)

    def send(self, contents: list[types.Content]) -> list[types.Part]:
        environment = f"ENVIRONMENT_{self.scenario.environment.upper()}"
        tool = types.Tool(computer_use=types.ComputerUse(environment=environment))
        config = types.GenerateContentConfig(tools=[tool])
        request = {"model": MODEL, "contents": contents, "config": config}
        if self.scenario.stream:
            chunks = self.client.models.generate_content_stream(**request)
        else:
            chunks = [self.client.models.generate_content(**request)]
        parts = []
        for chunk in chunks:
            parts += chunk.parts or []
        # A stream ends with an empty text, which matters only if it is signed.
        return [part for part in parts if part.text != "" or part.thought_signature]


class Chat:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.client = openai_client(scenario)

    def ask(self) -> Json:
        content = self.content(self.scenario.prompt, self.scenario.image_before)
        task = {"role": "user", "content": content}
        message = self.send([task])
        self.history = [task, message]
        [self.call] = message["tool_calls"]
        return json.loads(self.call["function"]["arguments"])

    def answer(self, result: Json) -> str:
        content = self.content(json.dumps(result), self.scenario.image_after)
        message = {"role": "tool", "tool_call_id": self.call["id"], "content": content}
        return self.send([*self.history, message])["content"]

    def send(self, messages: list[Json]) -> Json:
        tools = [typed_tool(self.scenario)]
        request = {"model": MODEL, "tools": tools, "messages": messages}
        if not self.scenario.stream:
            reply = self.client.chat.completions.create(**request)
            return reply.choices[0].message.to_dict()
        chunks = self.client.chat.completions.create(
            **request, stream=True, stream_options={"include_usage": True}
        )
        return self.assemble(list(chunks))

    @staticmethod
    def assemble(chunks: list[Any]) -> Json:
        calls = []
        text = ""
        for chunk in chunks:
            delta = chunk.choices[0].delta
            text += delta.content or ""
            # The mock sends each call whole, as Google does.
            for call in delta.tool_calls or []:
                calls.append(call.model_dump(exclude={"index"}))
        return {"role": "assistant", "content": text or None, "tool_calls": calls}

    @staticmethod
    def content(text: str, png: str) -> list[Json]:
        return [
            {"type": "text", "text": text},
            {"type": "image_url", "image_url": {"url": PNG_DATA_URL + png}},
        ]


class Responses:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.client = openai_client(scenario)

    def ask(self) -> Json:
        content = self.content(self.scenario.prompt, self.scenario.image_before)
        task = {"role": "user", "content": content}
        output = self.send([task]).output
        self.history = [task, *output]
        [self.call] = [item for item in output if item.type == "function_call"]
        return json.loads(self.call.arguments)

    def answer(self, result: Json) -> str:
        item = {
            "type": "function_call_output",
            "call_id": self.call.call_id,
            "output": self.content(json.dumps(result), self.scenario.image_after),
        }
        return self.send([*self.history, item]).output_text

    def send(self, items: list[Any]) -> Any:
        tools = [typed_tool(self.scenario)]
        request = {"model": MODEL, "tools": tools, "store": False, "input": items}
        if not self.scenario.stream:
            return self.client.responses.create(**request)
        events = self.client.responses.create(**request, stream=True)
        [completed] = [event for event in events if event.type == "response.completed"]
        return completed.response

    @staticmethod
    def content(text: str, png: str) -> list[Json]:
        return [
            {"type": "input_text", "text": text},
            {"type": "input_image", "detail": "auto", "image_url": PNG_DATA_URL + png},
        ]


CONVERSATIONS = {
    "interactions": Interactions,
    "generate-content": GenerateContent,
    "openai-chat": Chat,
    "openai-responses": Responses,
}


def play_in_python(scenario: Scenario) -> Outcome:
    conversation: Conversation = CONVERSATIONS[scenario.dialect](scenario)
    call_arguments = conversation.ask()
    # Each API has an error class of its own, and one of them is private.
    with pytest.raises(Exception) as refusal:
        conversation.answer(scenario.result)
    error = refusal.value
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    final_text = conversation.answer(scenario.result | {"safety_acknowledgement": True})
    return Outcome(call_arguments, status, str(error), final_text)


def play_in_node(scenario: Scenario) -> Outcome:
    script = Path(__file__).with_name("sdk_exchange.mjs")
    given = asdict(scenario) | {"key": MOCK_KEY, "model": MODEL}
    printed = subprocess.check_output(
        ["node", script], input=json.dumps(given), text=True
    )
    return Outcome(**json.loads(printed))
