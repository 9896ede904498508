"""The HTML report, in a real browser."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

from common import servers
from common.runs import (
    MOCK_KEY,
    MODEL,
    checks_by_id,
    environment_with_key,
    read_report,
)
from tests.browsers import find_browser
from tests.processes import finish, start_loopproof

# The page must show this as text.
TARGET_NAME = "<img src=x onerror=alert(1)>"
TASK_CHECK = "loop/task/order-note"
TOP_OF_PAGE_PIXELS = 200
MID_GREY = 128

OPEN_ALL_DETAILS = """
for (const details of document.querySelectorAll("details")) details.open = true;
"""
RED_OF_BACKGROUND = r"""
Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])
"""
CENTRES_OF_CIRCLES = """
(circles) => circles.map((circle) => [circle.cx.baseVal.value, circle.cy.baseVal.value])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """The report of a failed run, whose endpoint still answers its curl commands."""
    out = tmp_path_factory.mktemp("report")
    with servers.mock("--fault", "safety-explanation-dropped") as mock:
        endpoint = ["--url", mock.url, "--model", MODEL, "--name", TARGET_NAME]
        finish(start_loopproof("run", out, *endpoint, "--dialect", "generate-content"))
        yield out


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def report_page(browser: Browser, folder: Path) -> Page:
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri())
    return page


@pytest.mark.parametrize(
    ("width", "scheme"), [(1280, "light"), (1280, "dark"), (360, "light")]
)
def test_the_page_fits_needs_no_network_and_leads_with_the_matrix(
    browser: Browser, folder: Path, width: int, scheme: str
) -> None:
    viewport = {"width": width, "height": 800}
    page = browser.new_page(viewport=viewport, color_scheme=scheme)
    requested: list[str] = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((folder / "report.html").as_uri())
    page.evaluate(OPEN_ALL_DETAILS)

    assert [url for url in requested if not url.startswith("data:")] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#matrix").bounding_box()["y"] < TOP_OF_PAGE_PIXELS
    assert page.locator("img, script").count() == 0
    assert "<img src=x" in page.inner_text("#matrix")
    is_dark = page.evaluate(RED_OF_BACKGROUND) < MID_GREY
    assert is_dark == (scheme == "dark")


def test_a_finding_has_both_values_and_a_curl_that_repeats_it(
    report_page: Page, folder: Path
) -> None:
    cause = report_page.locator(".cause").first
    assert "with an explanation" in cause.locator(".finding pre").first.inner_text()

    command_and_hint = cause.locator("dt:text-is('curl') + dd").inner_text()
    assert MOCK_KEY not in command_and_hint
    curl = command_and_hint.splitlines()[0]
    answer = subprocess.check_output(
        curl, shell=True, cwd=folder, env=environment_with_key(), text=True
    )
    assert '"safety_decision":{"decision":"require_confirmation"}' in answer


def test_each_click_is_drawn_on_its_screenshot(report_page: Page, folder: Path) -> None:
    target = read_report(folder)["targets"][0]
    steps = checks_by_id(target)[TASK_CHECK]["episode"]["steps"]
    clicks = [step["pixel"] for step in steps if step["pixel"]]
    assert clicks

    film = report_page.locator(f".check:has(code:text-is('{TASK_CHECK}')) .film")
    assert film.locator("circle").evaluate_all(CENTRES_OF_CIRCLES) == clicks
    assert "Exit: finished" in film.text_content()

    first_screenshot = f"image[id='{steps[0]['screenshot']}']"
    is_embedded_png = "[href^='data:image/png;base64,iVBOR']"
    assert report_page.locator(first_screenshot + is_embedded_png).count() == 1
