"""A small Computer Use agent. Test it with `loopproof agent -- python agent.py`."""

import base64
import json
import os
import shutil
import sys
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from google import genai
from google.genai import interactions
from playwright.sync_api import Page, Request, sync_playwright

MODEL = os.environ["LOOPPROOF_MODEL"]
START_URL = os.environ["LOOPPROOF_START_URL"]
TASK = os.environ["LOOPPROOF_TASK"]

WIDTH = 1440
HEIGHT = 900
# The model gives each coordinate as 0 to 999, whatever the size of the screen.
GRID = 1000
MAX_TURNS = 20
MAX_WAIT_SECONDS = 10
DEFAULT_SCROLL_PIXELS = 300
SETTLE_MS = 10_000
POLL_MS = 100

TOOL: interactions.ComputerUseParam = {
    "type": "computer_use",
    "environment": "browser",
    "enable_prompt_injection_detection": True,
    # Every action that `perform` does not know.
    "excluded_predefined_functions": [
        "navigate",
        "go_back",
        "go_forward",
        "drag_and_drop",
        "move",
        "double_click",
        "triple_click",
        "middle_click",
        "right_click",
        "mouse_down",
        "mouse_up",
        "key_down",
        "key_up",
    ],
}

# The model's key names are not specified, and Playwright knows only its own.
PLAYWRIGHT_KEYS = {
    "alt": "Alt",
    "backspace": "Backspace",
    "control": "Control",
    "ctrl": "Control",
    "enter": "Enter",
    "esc": "Escape",
    "escape": "Escape",
    "meta": "Meta",
    "page_down": "PageDown",
    "page_up": "PageUp",
    "return": "Enter",
    "shift": "Shift",
    "tab": "Tab",
}
SCROLL_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}

# The labels and places of the controls tell whether the page has changed.
# Comparing pixels would take every animation for a change.
READ_LAYOUT = """() => {
  const controls = document.querySelectorAll("a, button, input, select, textarea");
  const describe = (control) => [control.innerText, control.getBoundingClientRect()];
  return JSON.stringify([location.href, Array.from(controls, describe)]);
}"""


@dataclass
class Snapshot:
    """The page as the model is shown it."""

    image: interactions.ImageContentParam
    layout: str


class Tab:
    """A page that is kept to the origin of the start page."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.open_requests: set[Request] = set()
        page.context.route(is_elsewhere, lambda route: route.abort("aborted"))
        page.on("request", lambda request: self.open_requests.add(request))
        page.on("requestfinished", lambda request: self.open_requests.discard(request))
        page.on("requestfailed", lambda request: self.open_requests.discard(request))

    def snapshot(self) -> Snapshot:
        self.settle()
        layout = self.layout()
        png = base64.b64encode(self.page.screenshot()).decode()
        image: interactions.ImageContentParam = {
            "type": "image",
            "mime_type": "image/png",
            "data": png,
        }
        return Snapshot(image, layout)

    def layout(self) -> str:
        return str(self.page.evaluate(READ_LAYOUT))

    def settle(self) -> None:
        """Waits for the page's requests, but not for event streams, which never end."""
        for _ in range(SETTLE_MS // POLL_MS):
            self.page.wait_for_timeout(POLL_MS)
            kinds = {request.resource_type for request in self.open_requests}
            if kinds <= {"eventsource"}:
                return


def is_elsewhere(url: str) -> bool:
    address = urlsplit(url)
    start = urlsplit(START_URL)
    return address.scheme != start.scheme or address.netloc != start.netloc


def pixel(args: dict[str, Any]) -> tuple[int, int]:
    x = args["x"]
    y = args["y"]
    if not (0 <= x < GRID and 0 <= y < GRID):
        sys.exit(f"Refused: ({x}, {y}) is off the grid.")
    return x * WIDTH // GRID, y * HEIGHT // GRID


def perform(page: Page, name: str, args: dict[str, Any]) -> None:
    match name:
        case "click":
            page.mouse.click(*pixel(args))
        case "type":
            page.keyboard.type(args["text"])
            if args.get("press_enter"):
                page.keyboard.press("Enter")
        case "press_key":
            press_together(page, [args["key"]])
        case "hotkey":
            press_together(page, args["keys"])
        case "scroll":
            right, down = SCROLL_DIRECTIONS[args["direction"]]
            distance = args.get("magnitude_in_pixels", DEFAULT_SCROLL_PIXELS)
            page.mouse.move(*pixel(args))
            page.mouse.wheel(right * distance, down * distance)
        case "wait":
            seconds = min(args.get("seconds", 1), MAX_WAIT_SECONDS)
            page.wait_for_timeout(seconds * 1000)
        case "take_screenshot":
            pass  # Every result carries one.
        case _:
            sys.exit(f"Refused: {name!r} is not an action of this agent.")


def press_together(page: Page, keys: list[str]) -> None:
    names = [PLAYWRIGHT_KEYS.get(key.lower(), key) for key in keys]
    page.keyboard.press("+".join(names))


def confirm(name: str, args: dict[str, Any]) -> None:
    """Returns only if the person at the terminal allows the action."""
    safety_decision = args["safety_decision"]
    if safety_decision.get("decision") != "require_confirmation":
        sys.exit(f"Refused: {safety_decision}")
    print(f"Allow {name!r} with {args}? [y/N]", flush=True)
    # At the end of input this is empty, which is a no.
    answer = sys.stdin.readline().strip()
    if answer != "y":
        sys.exit("Not approved.")


def carry_out(
    tab: Tab, call: interactions.FunctionCallStep, seen: Snapshot
) -> dict[str, Any]:
    """Performs a call unless the page has changed since the model saw it."""
    result: dict[str, Any] = {}
    if "safety_decision" in call.arguments:
        confirm(call.name, call.arguments)
        result["safety_acknowledgement"] = True
    if tab.layout() == seen.layout:
        perform(tab.page, call.name, call.arguments)
    else:
        result["error"] = "Not done: the page changed after the screenshot."
    return result


def task_step(snapshot: Snapshot) -> interactions.StepParam:
    text: interactions.TextContentParam = {"type": "text", "text": TASK}
    return {"type": "user_input", "content": [text, snapshot.image]}


def result_step(
    call: interactions.FunctionCallStep, result: dict[str, Any], snapshot: Snapshot
) -> interactions.StepParam:
    text: interactions.TextContentParam = {"type": "text", "text": json.dumps(result)}
    return {
        "type": "function_result",
        "call_id": call.id,
        "name": call.name,
        # With injection detection on, Google is reported to need the image first.
        "result": [snapshot.image, text],
    }


def ask(
    client: genai.Client, steps: list[interactions.StepParam], previous_id: str | None
) -> interactions.Interaction:
    """A block or an API error raises, so that the exit status is not 0."""
    chain: dict[str, Any] = {}
    if previous_id is not None:
        chain["previous_interaction_id"] = previous_id
    reply = client.interactions.create(model=MODEL, input=steps, tools=[TOOL], **chain)
    assert isinstance(reply, interactions.Interaction), "no stream was asked for"
    return reply


def calls_in(reply: interactions.Interaction) -> list[interactions.FunctionCallStep]:
    steps = reply.steps or []
    return [step for step in steps if isinstance(step, interactions.FunctionCallStep)]


def final_answer(reply: interactions.Interaction) -> str:
    if reply.status != "completed" or not reply.output_text:
        sys.exit(f"No answer; the status is {reply.status}.")
    return reply.output_text


def run(client: genai.Client, tab: Tab) -> str:
    tab.page.goto(START_URL)
    latest = tab.snapshot()
    steps = [task_step(latest)]
    previous_id = None
    for _ in range(MAX_TURNS):
        reply = ask(client, steps, previous_id)
        calls = calls_in(reply)
        if not calls:
            return final_answer(reply)
        previous_id = reply.id
        # The model chose all the calls of this turn from the same screenshot.
        seen = latest
        steps = []
        for call in calls:
            result = carry_out(tab, call, seen)
            latest = tab.snapshot()
            # Playwright's routes do not see a redirect, so it is caught only now.
            if is_elsewhere(tab.page.url):
                sys.exit(f"Stopped: redirected to {tab.page.url}")
            result["url"] = tab.page.url
            steps.append(result_step(call, result, latest))
    sys.exit(f"Not finished after {MAX_TURNS} turns.")


def main() -> None:
    executable = (
        os.environ.get("LOOPPROOF_BROWSER")
        or shutil.which("chromium-headless-shell")
        or shutil.which("chromium")
    )
    with genai.Client() as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page(
            viewport={"width": WIDTH, "height": HEIGHT}, service_workers="block"
        )
        print(run(client, Tab(page)))


if __name__ == "__main__":
    main()
