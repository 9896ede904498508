"""A small Computer Use agent. Test it with `loopproof agent -- python agent.py`."""

import base64
import json
import os
import re
import shutil
import sys
from typing import Any

from google import genai
from google.genai import interactions
from playwright.sync_api import Page, Request, sync_playwright

MODEL, START_URL, TASK = (
    os.environ[f"LOOPPROOF_{name}"] for name in ("MODEL", "START_URL", "TASK")
)
WIDTH, HEIGHT, MAX_TURNS = 1440, 900, 20
TOOL: interactions.ComputerUseParam = {
    "type": "computer_use",
    "environment": "browser",
    "enable_prompt_injection_detection": True,
    "excluded_predefined_functions": [
        "navigate",
        "go_back",
        "go_forward",
        "drag_and_drop",
        "move",
    ]
    + [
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
KEYS = {
    "ctrl": "Control",
    "return": "Enter",
    "esc": "Escape",
    "page_down": "PageDown",
    "page_up": "PageUp",
}
KEYS |= {
    key.lower(): key
    for key in (
        "Control",
        "Shift",
        "Alt",
        "Meta",
        "Enter",
        "Escape",
        "Tab",
        "Backspace",
    )
}
# Labels and places of the controls. Comparing pixels would take every animation for a change.
LAYOUT = """JSON.stringify([location.href, ...[...document.querySelectorAll("a, button, input, select, textarea")]
  .map(control => [control.innerText, control.getBoundingClientRect()])])"""


def pixel(args: dict[str, Any]) -> tuple[int, int]:
    x, y = args["x"], args["y"]
    if not (0 <= x <= 999 and 0 <= y <= 999):
        sys.exit(f"Refused: ({x}, {y}) is off the grid.")
    return x * WIDTH // 1000, y * HEIGHT // 1000


def perform(page: Page, name: str, args: dict[str, Any]) -> None:
    match name:
        case "click":
            page.mouse.click(*pixel(args))
        case "type":
            page.keyboard.type(args["text"] + ("\n" if args.get("press_enter") else ""))
        case "press_key" | "hotkey":
            page.keyboard.press(
                "+".join(
                    KEYS.get(key.lower(), key)
                    for key in args.get("keys") or [args["key"]]
                )
            )
        case "scroll":
            across, down = {
                "up": (0, -1),
                "down": (0, 1),
                "left": (-1, 0),
                "right": (1, 0),
            }[args["direction"]]
            distance = args.get("magnitude_in_pixels", 300)
            page.mouse.move(*pixel(args))
            page.mouse.wheel(across * distance, down * distance)
        case "wait" | "take_screenshot":
            page.wait_for_timeout(
                1000 * min(args.get("seconds", 1), 10) if name == "wait" else 0
            )
        case _:
            sys.exit(f"Refused: {name!r} is not an action of this agent.")


def confirm(name: str, args: dict[str, Any]) -> None:
    if args["safety_decision"].get("decision") != "require_confirmation":
        sys.exit(f"Refused: {args['safety_decision']}")
    print(f"Allow {name!r} with {args}? [y/N]", flush=True)
    if sys.stdin.readline().strip() != "y":  # The end of input is a no.
        sys.exit("Not approved.")


def look(
    page: Page, pending: set[Request]
) -> tuple[interactions.ImageContentParam, str]:
    """Waits up to 10 s for the page's requests, and returns its screenshot and layout."""
    for _ in range(100):
        page.wait_for_timeout(100)
        if all(
            request.resource_type == "eventsource" for request in pending
        ):  # Those never end.
            break
    layout, png = page.evaluate(LAYOUT), page.screenshot()
    return {
        "type": "image",
        "mime_type": "image/png",
        "data": base64.b64encode(png).decode(),
    }, layout


def run(client: genai.Client, page: Page) -> str:
    elsewhere = re.compile(
        "^(?!" + re.escape("/".join(START_URL.split("/")[:3])) + "(/|$))"
    )
    page.context.route(elsewhere, lambda route: route.abort("aborted"))
    pending: set[Request] = set()
    page.on("request", lambda request: pending.add(request))
    page.on("requestfinished", lambda request: pending.discard(request))
    page.on("requestfailed", lambda request: pending.discard(request))
    page.goto(START_URL)
    image, layout = look(page, pending)
    steps: list[interactions.StepParam] = [
        {"type": "user_input", "content": [{"type": "text", "text": TASK}, image]}
    ]
    chain: dict[str, Any] = {}
    for _ in range(MAX_TURNS):
        # A block or an API error raises, so the exit status is not 0.
        reply = client.interactions.create(
            model=MODEL, input=steps, tools=[TOOL], **chain
        )
        assert isinstance(reply, interactions.Interaction)  # Not a stream.
        calls = [
            step
            for step in reply.steps or []
            if isinstance(step, interactions.FunctionCallStep)
        ]
        if not calls:
            if reply.status != "completed" or not reply.output_text:
                sys.exit(f"No answer; the status is {reply.status}.")
            return reply.output_text
        chain = {"previous_interaction_id": reply.id}
        steps, seen = [], layout
        for call in calls:
            result: dict[str, Any] = {}
            if "safety_decision" in call.arguments:
                confirm(call.name, call.arguments)
                result["safety_acknowledgement"] = True
            if page.evaluate(LAYOUT) == seen:
                perform(page, call.name, call.arguments)
            else:
                result["error"] = "Not done: the page changed after the screenshot."
            image, layout = look(page, pending)
            if elsewhere.match(
                page.url
            ):  # Routes do not see redirects, so those are caught only after the visit.
                sys.exit(f"Stopped: redirected to {page.url}")
            result["url"] = page.url
            # With injection detection on, Google is reported to refuse a result whose image is not first.
            text: interactions.TextContentParam = {
                "type": "text",
                "text": json.dumps(result),
            }
            steps.append(
                {
                    "type": "function_result",
                    "call_id": call.id,
                    "name": call.name,
                    "result": [image, text],
                }
            )
    sys.exit(f"Not finished after {MAX_TURNS} turns.")


if __name__ == "__main__":
    path = (
        os.environ.get("LOOPPROOF_BROWSER")
        or shutil.which("chromium-headless-shell")
        or shutil.which("chromium")
    )
    with genai.Client() as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        print(
            run(
                client,
                browser.new_page(
                    viewport={"width": WIDTH, "height": HEIGHT}, service_workers="block"
                ),
            )
        )
