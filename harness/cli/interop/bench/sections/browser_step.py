"""A browser step (act, settle, screenshot), beside Playwright on the same Chromium."""

import base64
import io
import re
import tempfile
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from statistics import mean, median

from PIL import Image
from playwright.sync_api import Browser, CDPSession, Page, Request, sync_playwright

from bench.chromium import FLAGS, HEIGHT, WIDTH, choose_chromium
from bench.commands import approvals, drive_command, read_drive_log, steps_in
from bench.measure import MS_IN_SECOND, seconds_of, take_turns
from bench.scripts import (
    DONE_REPLY,
    LINK,
    NOTE_FIELD,
    PAD,
    call_reply,
    fetch,
    set_script,
)
from bench.tables import LEAD_HEADINGS, Row, lead_cells, print_table, target_cell
from common import servers
from common.runs import Json
from common.servers import Server


class Kind(Enum):
    CLICK = "click"
    TYPE = "type 30 characters"
    FETCH = "click + fetch"
    NAVIGATE = "click + navigation"


# Each cycle of the kinds raises the page's counter, so `drive` sees progress.
# The first cycle is a warm-up, and its times are not used.
CYCLES = 4
KINDS_IN_ORDER = list(Kind) * CYCLES
POINTS = {Kind.CLICK: NOTE_FIELD, Kind.FETCH: PAD, Kind.NAVIGATE: LINK}
GRID = 1000
TEXT = "Leave it with the harbour desk"
# The lab reports each key with a request. Inserted text fires no keys, so without
# this only plain Playwright would pay for them.
MUTE_KEYS = "addEventListener('keydown', event => event.stopPropagation(), true)"

US = "loopproof"
PLAIN = "Playwright"
TUNED = "Playwright, tuned"
TARGET_LEAD_ON_PLAIN = 2
TARGET_LEAD_ON_TUNED = 1

# Where a screenshot of the lab shows its state, in pixels.
COUNTER_TILES = [(963, 108), (1089, 108), (1215, 108), (1341, 108)]
FOCUS_RING_BOX = (150, 198, 250, 208)
TYPED_TEXT_BOX = (110, 222, 250, 246)
COUNTER_START = 1000
# The ring and the text are darker than this, and all else in their boxes is lighter.
DARK_LEVEL = 100

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Step:
    kind: Kind
    ms: float
    # The PNG that was taken after it.
    screenshot: bytes


Episode = list[Step]


@dataclass(frozen=True)
class LabState:
    counter_colours: list[str]
    has_focus_ring: bool
    has_text: bool


def run(rounds: int, folder: Path) -> None:
    chromium = choose_chromium()
    with (
        servers.mock() as mock,
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=FLAGS) as browser,
    ):
        sides = {
            US: partial(our_episode, mock, folder),
            PLAIN: partial(playwright_episode, browser, tuned=False),
            TUNED: partial(playwright_episode, browser, tuned=True),
        }
        episodes = take_turns(rounds, sides)
    print_times(episodes)
    print_stale_screenshots(episodes)


def our_episode(mock: Server, folder: Path) -> Episode:
    replies = [scripted_reply(kind) for kind in KINDS_IN_ORDER]
    set_script(mock, [*replies, DONE_REPLY])
    out = Path(tempfile.mkdtemp(dir=folder))
    with servers.site() as lab:
        seconds_of(drive_command(mock, lab, "--out", out), approvals(len(replies)))

    log = read_drive_log(out)
    steps = steps_in(log)
    # A step names the screenshot from before it, and the log's last line the final one.
    successors = [*steps[1:], log[-1]]
    episode = []
    for kind, step, successor in zip(KINDS_IN_ORDER, steps, successors, strict=True):
        assert step["executed"] and not step["problems"], step
        screenshot = (out / "evidence" / successor["screenshot"]).read_bytes()
        episode.append(Step(kind, step["browser_ms"], screenshot))
    return episode


def scripted_reply(kind: Kind) -> Json:
    if kind is Kind.TYPE:
        return call_reply("type", {"text": TEXT})
    return call_reply("click", POINTS[kind])


def playwright_episode(browser: Browser, *, tuned: bool) -> Episode:
    episode = []
    with (
        servers.site() as lab,
        browser.new_context(viewport={"width": WIDTH, "height": HEIGHT}) as context,
    ):
        context.add_init_script(MUTE_KEYS)
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        page.goto(f"{lab.url}/lab")
        for kind in KINDS_IN_ORDER:
            started = time.perf_counter()
            with expect_effect(page, kind):
                act(page, kind, tuned=tuned)
            screenshot = fast_screenshot(devtools) if tuned else plain_screenshot(page)
            ms = (time.perf_counter() - started) * MS_IN_SECOND
            episode.append(Step(kind, ms, screenshot))
    return episode


def expect_effect(page: Page, kind: Kind) -> AbstractContextManager[object]:
    """Playwright is told what to wait for, its fastest way. Our loop must find out."""
    if kind is Kind.FETCH:
        return page.expect_request_finished(reports_a_press)
    if kind is Kind.NAVIGATE:
        return page.expect_event("load")
    return nullcontext()


def reports_a_press(request: Request) -> bool:
    return '"press"' in (request.post_data or "")


def act(page: Page, kind: Kind, *, tuned: bool) -> None:
    if kind is not Kind.TYPE:
        point = POINTS[kind]
        page.mouse.click(point["x"] * WIDTH / GRID, point["y"] * HEIGHT / GRID)
    elif tuned:
        page.keyboard.insert_text(TEXT)
    else:
        page.keyboard.type(TEXT)


def plain_screenshot(page: Page) -> bytes:
    # Hiding the caret, the default, costs two more trips to the page.
    return page.screenshot(caret="initial")


def fast_screenshot(devtools: CDPSession) -> bytes:
    captured = devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})
    return base64.b64decode(captured["data"])


def print_times(episodes: dict[str, list[Episode]]) -> None:
    rows = []
    for kind in Kind:
        ms = {side: median_step_ms(episodes[side], kind) for side in episodes}
        rows.append(time_row(kind.value, ms))
    mean_ms = {}
    for side, played in episodes.items():
        mean_ms[side] = mean(median_step_ms(played, kind) for kind in Kind)
    targets = (TARGET_LEAD_ON_PLAIN, TARGET_LEAD_ON_TUNED)
    rows.append(time_row("mean of the kinds", mean_ms, *targets))
    print_table(["step, ms", US, PLAIN, *LEAD_HEADINGS, "tuned", *LEAD_HEADINGS], rows)


def median_step_ms(episodes: list[Episode], kind: Kind) -> float:
    times = []
    for episode in episodes:
        after_warm_up = episode[len(Kind) :]
        times += [step.ms for step in after_warm_up if step.kind is kind]
    return median(times)


def time_row(
    name: str,
    ms: dict[str, float],
    target_on_plain: float | None = None,
    target_on_tuned: float | None = None,
) -> Row:
    return [
        name,
        ms[US],
        ms[PLAIN],
        *lead_cells(ms[PLAIN] / ms[US], target_on_plain),
        ms[TUNED],
        *lead_cells(ms[TUNED] / ms[US], target_on_tuned),
    ]


def print_stale_screenshots(episodes: dict[str, list[Episode]]) -> None:
    digit_colours = read_digit_colours()
    stale = {}
    cells = []
    for side, played in episodes.items():
        stale[side] = sum(count_stale(episode, digit_colours) for episode in played)
        cells.append(f"{stale[side]} of {len(played) * len(KINDS_IN_ORDER)}")
    target = target_cell("none of ours", met=stale[US] == 0)
    print_table(["", *episodes, "target"], [["stale screenshots", *cells, target]])


def read_digit_colours() -> list[str]:
    """The lab draws each digit of its counter as a tile. Its script has the colours."""
    with servers.site() as lab:
        return re.findall(r'"#([0-9a-f]{6})",', fetch(f"{lab.url}/lab"))


def count_stale(episode: Episode, digit_colours: list[str]) -> int:
    """The screenshots that do not show what the steps so far must have left."""
    stale = 0
    counter = COUNTER_START
    for step in episode:
        if step.kind is Kind.FETCH:
            counter += 1
        expected = LabState(
            counter_colours=[digit_colours[int(digit)] for digit in str(counter)],
            has_focus_ring=step.kind in (Kind.CLICK, Kind.TYPE),
            has_text=step.kind in (Kind.TYPE, Kind.FETCH),
        )
        if state_shown(step.screenshot) != expected:
            stale += 1
    return stale


def state_shown(screenshot: bytes) -> LabState:
    image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    assert image.size == (WIDTH, HEIGHT)
    return LabState(
        counter_colours=[hex_colour(image, x, y) for x, y in COUNTER_TILES],
        has_focus_ring=has_dark_pixel(image, FOCUS_RING_BOX),
        has_text=has_dark_pixel(image, TYPED_TEXT_BOX),
    )


def hex_colour(image: Image.Image, x: int, y: int) -> str:
    return image.crop((x, y, x + 1, y + 1)).tobytes().hex()


def has_dark_pixel(image: Image.Image, box: Box) -> bool:
    return min(image.crop(box).tobytes()) < DARK_LEVEL
