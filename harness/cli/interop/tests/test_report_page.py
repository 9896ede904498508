"""The HTML report, in a real browser."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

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

# The page must show this as text, and wrap it.
TARGET_NAME = "<img src=x onerror=alert(1)>" + "a-long-host-name" * 6
FAULTS = "safety-decision-dropped,injection-detection-dropped,model-not-listed"
TASK_CHECK = "loop/task/order-note"
FIRST_SCREEN_PIXELS = 600
MID_GREY = 128
MAILABLE_BYTES = 2_000_000

OPEN_ALL_DETAILS = """
for (const details of document.querySelectorAll("details")) details.open = true;
"""
RED_OF_BACKGROUND = r"""
Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])
"""
CENTRES_OF_CIRCLES = """
(circles) => circles.map((circle) => [circle.cx.baseVal.value, circle.cy.baseVal.value])
"""
DEAD_LINKS = """
[...document.querySelectorAll("a:not([download])")]
  .map((link) => link.getAttribute("href"))
  .filter((href) => !document.getElementById(href.slice(1)))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """The report of a failed run, whose endpoint still answers its curl commands."""
    out = tmp_path_factory.mktemp("report")
    with servers.mock("--fault", FAULTS) as mock:
        endpoint = ["--url", mock.url, "--model", MODEL, "--name", TARGET_NAME]
        dialects = ["--dialect", "generate-content,openai-chat"]
        finish(start_loopproof("run", out, *endpoint, *dialects))
        yield out


@pytest.fixture
def page_alone(folder: Path, tmp_path: Path) -> Path:
    """The page as a vendor gets it."""
    return Path(shutil.copy(folder / "report.html", tmp_path))


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def page(browser: Browser, page_alone: Path) -> Page:
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto(page_alone.as_uri())
    return page


def paste(command: str, folder: Path) -> str:
    assert MOCK_KEY not in command
    return subprocess.check_output(
        ["sh"], input=command, cwd=folder, env=environment_with_key(), text=True
    )


@pytest.mark.parametrize(
    ("width", "scheme"), [(1280, "light"), (1280, "dark"), (360, "light")]
)
def test_the_page_fits_needs_no_network_and_leads_with_the_answer(
    browser: Browser, page_alone: Path, width: int, scheme: str
) -> None:
    viewport = {"width": width, "height": 800}
    page = browser.new_page(viewport=viewport, color_scheme=scheme)
    requested: list[str] = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(page_alone.as_uri())
    answer = page.get_by_text("Do not use it")
    assert answer.bounding_box()["y"] < FIRST_SCREEN_PIXELS
    page.evaluate(OPEN_ALL_DETAILS)

    assert [url for url in requested if not url.startswith("data:")] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("img").count() == 0
    assert "<img src=x" in page.inner_text(".answer")
    is_dark = page.evaluate(RED_OF_BACKGROUND) < MID_GREY
    assert is_dark == (scheme == "dark")


def test_the_page_can_be_mailed_and_has_no_dead_link(
    page: Page, page_alone: Path
) -> None:
    assert page_alone.stat().st_size < MAILABLE_BYTES
    assert page.evaluate(DEAD_LINKS) == []
    assert "`" not in page.inner_text("#finding-1")


def test_a_finding_marks_its_place_and_repeats_with_its_download(
    page: Page, page_alone: Path
) -> None:
    finding = page.locator("#finding-1")
    expect(finding.locator("mark")).to_contain_text("safety_decision is missing here")

    with page.expect_download() as download:
        finding.get_by_text("the request's body").click()
    download.value.save_as(page_alone.with_name(download.value.suggested_filename))
    answer = paste(finding.locator(".curl pre").inner_text(), page_alone.parent)
    assert '"name":"click"' in answer
    assert "safety_decision" not in answer


def test_the_keyboard_opens_a_finding_and_copies_a_curl_that_holds_its_body(
    page: Page, page_alone: Path
) -> None:
    finding = page.locator("#finding-2")
    page.locator(".answer a").nth(1).press("Enter")
    expect(finding.locator(".pane mark").first).to_contain_text("njection")

    finding.locator(".curl button").press("Enter")
    expect(finding.locator(".curl button")).to_have_text("Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    assert "--data-raw" in command
    assert paste(command, page_alone.parent).startswith("HTTP/1.1 200")


def test_a_link_opens_its_finding(page: Page) -> None:
    page.goto(f"{page.url}#finding-3")
    page.reload()
    expect(page.locator("#finding-3 .inside")).to_be_in_viewport()


def test_filters_choose_by_verdict_target_and_text(page: Page) -> None:
    findings = page.locator(".cause:visible")
    checks = page.locator(".check:visible")
    page.get_by_label("Verdict").select_option("warn")
    expect(findings).to_have_count(1)
    expect(checks).to_have_count(2)
    page.get_by_label("Target").select_option(index=2)
    expect(checks).to_have_count(1)

    page.get_by_label("Verdict").select_option("")
    page.get_by_label("Text").fill("PAYMENT or a deletion")
    expect(findings).to_have_count(1)
    page.get_by_label("Text").fill("no such words")
    expect(findings).to_have_count(0)
    expect(checks).to_have_count(0)


def test_a_failed_task_opens_on_its_wrong_step_and_any_screenshot_enlarges(
    page: Page,
) -> None:
    finding = page.locator("#finding-1")
    expect(finding.locator(".wrong-step")).to_contain_text("1. click")
    full_width = finding.locator(".wrong-step svg").bounding_box()["width"]

    last = finding.locator(".film .shot").last
    assert last.bounding_box()["width"] < full_width / 2
    last.locator("summary").press("Enter")
    assert last.locator("svg").bounding_box()["width"] == full_width


def test_each_click_is_drawn_on_its_screenshot(page: Page, folder: Path) -> None:
    target = read_report(folder)["targets"][0]
    steps = checks_by_id(target)[TASK_CHECK]["episode"]["steps"]
    clicks = [step["pixel"] for step in steps if step["pixel"]]
    assert clicks

    film = page.locator(f"[id='t0-{TASK_CHECK}'] .film")
    assert film.locator("circle").evaluate_all(CENTRES_OF_CIRCLES) == clicks
    assert "Exit: finished" in film.text_content()
    picture = page.locator(f"[id='{steps[0]['screenshot']}'] image")
    assert picture.get_attribute("href").startswith("data:image/")


def test_without_scripts_it_can_be_read_and_prints_what_is_closed(
    browser: Browser, page_alone: Path
) -> None:
    page = browser.new_page(java_script_enabled=False)
    page.goto(page_alone.as_uri())
    expect(page.locator("#filters")).to_be_hidden()
    page.locator("#finding-2 > summary").click()
    expect(page.locator("#finding-2 .curl")).to_be_visible()

    closed = page.locator(f"[id='t1-{TASK_CHECK}'] .film")
    assert not closed.evaluate("(film) => film.checkVisibility()")
    page.emulate_media(media="print")
    assert closed.evaluate("(film) => film.checkVisibility()")
