"""A browser step (act, settle, screenshot) and a launch, beside Playwright on the same Chromium."""

import base64
import io
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from statistics import mean, median

import playwright
from bench_measure import in_turn, judged, lead, table, timed
from bench_servers import (
    DONE,
    LINK,
    NOTE,
    PAD,
    call,
    drive,
    fetch,
    journal,
    ours,
    script,
)
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

TEXT = "Leave it with the harbour desk"
CLICK, TYPE, FETCH, NAVIGATE = KINDS = [
    "click",
    "type 30 characters",
    "click + fetch",
    "click + navigation",
]
POINTS = {CLICK: NOTE, FETCH: PAD, NAVIGATE: LINK}
# Each cycle raises the page's counter, so `drive` sees progress. The first is a warm-up, and is not timed.
STEPS = KINDS * 4
# Those of our own flags that bear on drawing.
FLAGS = ["--disable-gpu", "--disable-lcd-text"]
# The lab reports each key with a request. Inserted text fires no keys, so only plain Playwright would pay.
MUTE_KEYS = "addEventListener('keydown', event => event.stopPropagation(), true)"

PYTHON_LAUNCH = """import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=sys.argv[1], args=sys.argv[3:])
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(sys.argv[2])
    page.screenshot()
    browser.close()"""
NODE_LAUNCH = """(async ([core, executablePath, url, ...args]) => {
  const browser = await require(core).chromium.launch({ executablePath, args });
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(url);
  await page.screenshot();
  await browser.close();
})(process.argv.slice(1))"""

# For each step, its milliseconds and the screenshot that ends it.
Episode = list[tuple[float, bytes]]


def our_episode(mock: str, folder: Path) -> Episode:
    calls = [
        call("type", {"text": TEXT}) if kind == TYPE else call("click", POINTS[kind])
        for kind in STEPS
    ]
    script(mock, [*({"parts": [each]} for each in calls), DONE])
    out = Path(tempfile.mkdtemp(dir=folder))
    with ours("site") as site:
        timed(drive(mock, site.url, "--out", out), "y\n" * len(STEPS))
    lines = journal(out)
    steps = [line["step"] for line in lines if "step" in line]
    assert len(steps) == len(STEPS) and all(
        step["executed"] and not step["problems"] for step in steps
    ), steps
    # A step names the screenshot from before it.
    after = [
        (out / "evidence" / each["screenshot"]).read_bytes()
        for each in [*steps[1:], lines[-1]]
    ]
    return [(step["browser_ms"], png) for step, png in zip(steps, after, strict=True)]


def playwright_episode(browser: Browser, tuned: bool) -> Episode:
    """It is told what each step sets off and waits for that alone, which is its fastest way. Ours must find out."""
    episode = []
    with (
        ours("site") as site,
        browser.new_context(viewport={"width": 1440, "height": 900}) as context,
    ):
        context.add_init_script(MUTE_KEYS)
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        page.goto(f"{site.url}/lab")
        for kind in STEPS:
            started = time.perf_counter()
            settled: AbstractContextManager[object] = nullcontext()
            if kind == FETCH:
                settled = page.expect_request_finished(
                    lambda request: '"press"' in (request.post_data or "")
                )
            elif kind == NAVIGATE:
                settled = page.expect_event("load")
            with settled:
                if kind != TYPE:
                    page.mouse.click(POINTS[kind]["x"] * 1.44, POINTS[kind]["y"] * 0.9)
                elif tuned:
                    page.keyboard.insert_text(TEXT)
                else:
                    page.keyboard.type(TEXT)
            if tuned:
                png = base64.b64decode(
                    devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})[
                        "data"
                    ]
                )
            else:
                # Hiding the caret, the default, costs two more trips to the page.
                png = page.screenshot(caret="initial")
            episode.append(((time.perf_counter() - started) * 1000, png))
    return episode


def stale(episode: Episode, colours: Sequence[str]) -> int:
    """Screenshots whose counter tiles, focus ring or typed text are not what the steps so far must have left."""
    count = 0
    for at, (kind, (_, png)) in enumerate(zip(STEPS, episode, strict=True)):
        image = Image.open(io.BytesIO(png)).convert("RGB")
        assert image.size == (1440, 900)
        tiles = [
            image.crop((x, 108, x + 1, 109)).tobytes().hex()
            for x in (963, 1089, 1215, 1341)
        ]
        ring, text = (
            min(image.crop(box).tobytes()) < 100
            for box in [(150, 198, 250, 208), (110, 222, 250, 246)]
        )
        counter = [
            colours[int(digit)] for digit in str(1000 + STEPS[: at + 1].count(FETCH))
        ]
        count += (tiles, ring, text) != (
            counter,
            kind in (CLICK, TYPE),
            kind in (TYPE, FETCH),
        )
    return count


def steps(rounds: int, folder: Path, chromium: str, mock: str, site: str) -> None:
    colours = re.findall(r'"#([0-9a-f]{6})",', fetch(f"{site}/lab"))
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=FLAGS) as browser,
    ):
        sides = {
            "loopproof": partial(our_episode, mock, folder),
            "Playwright": partial(playwright_episode, browser, False),
            "Playwright, tuned": partial(playwright_episode, browser, True),
        }
        results = in_turn(rounds, sides).values()

    def typical(episodes: list[Episode], at: int) -> float:
        return median(
            ms
            for episode in episodes
            for ms, _ in episode[len(KINDS) + at :: len(KINDS)]
        )

    medians = {
        kind: [typical(episodes, at) for episodes in results]
        for at, kind in enumerate(KINDS)
    }
    medians["mean of the kinds"] = [
        mean(side) for side in zip(*medians.values(), strict=True)
    ]
    rows: list[list[str | float]] = []
    for kind, (us, plain, tuned) in medians.items():
        for_plain, for_tuned = (None, None) if kind in KINDS else (2, 1)
        rows.append(
            [
                kind,
                us,
                plain,
                *lead(plain / us, for_plain),
                tuned,
                *lead(tuned / us, for_tuned),
            ]
        )
    table(
        [
            "step, ms",
            "loopproof",
            "Playwright",
            "our lead",
            "target",
            "tuned",
            "our lead",
            "target",
        ],
        rows,
    )
    counts = [
        sum(stale(episode, colours) for episode in episodes) for episodes in results
    ]
    shares = [f"{count} of {rounds * len(STEPS)}" for count in counts]
    table(
        ["", *sides, "target"],
        [["stale screenshots", *shares, judged("none of ours", counts[0] == 0)]],
    )


def launch(rounds: int, chromium: str, mock: str, site: str) -> None:
    script(mock, [DONE], repeat_last=True)
    driver, given = (
        Path(playwright.__file__).parent / "driver",
        [chromium, f"{site}/lab", *FLAGS],
    )
    sides = {
        "loopproof": partial(timed, drive(mock, site)),
        "Playwright for Python": partial(
            timed, [sys.executable, "-c", PYTHON_LAUNCH, *given]
        ),
        "Playwright for Node": partial(
            timed, [driver / "node", "-e", NODE_LAUNCH, driver / "package", *given]
        ),
    }
    in_turn(1, sides)
    us, *peers = (median(seconds) * 1000 for seconds in in_turn(rounds, sides).values())
    rows = zip(list(sides)[1:], peers, strict=True)
    header = [
        "launch, first screenshot and exit, beside",
        "our ms",
        "its ms",
        "our lead",
        "target",
    ]
    table(header, ([name, us, ms, *lead(ms / us, 3)] for name, ms in rows))


def run(rounds: int, folder: Path) -> None:
    chromium = shutil.which(
        os.environ.get("LOOPPROOF_BROWSER") or "chromium-headless-shell"
    )
    if not chromium:
        sys.exit(
            "install chromium-headless-shell, or name a browser in LOOPPROOF_BROWSER"
        )
    os.environ["LOOPPROOF_BROWSER"] = chromium
    with ours("mock") as mock, ours("site") as site:
        steps(rounds, folder, chromium, mock.url, site.url)
        launch(rounds, chromium, mock.url, site.url)
