"""The HTML report, in a real browser."""

import json
import os
import subprocess

import pytest
import servers
from playwright.sync_api import sync_playwright
from servers import LOOPPROOF, MOCK_KEY, MODEL

ENV = {**os.environ, "LOOPPROOF_API_KEY": MOCK_KEY}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A failed run, whose endpoint is still there for its curl commands."""
    out = tmp_path_factory.mktemp("report")
    with servers.mock("--fault", "safety-explanation-dropped") as url:
        flags = [
            "--dialect",
            "generate-content",
            "--name",
            "<img src=x onerror=alert(1)>",
            "--out",
            out,
        ]
        subprocess.run(
            [LOOPPROOF, "run", "--url", url, "--model", MODEL, *flags],
            env=ENV,
            capture_output=True,
            check=False,
        )
        yield out


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=servers.browser())


@pytest.mark.parametrize(
    ("width", "scheme"), [(1280, "light"), (1280, "dark"), (360, "light")]
)
def test_the_page_fits_needs_no_network_and_leads_with_the_matrix(
    browser, folder, width, scheme
):
    page, requests = (
        browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme),
        [],
    )
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    page.evaluate(
        "document.querySelectorAll('details').forEach(details => details.open = true)"
    )

    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#matrix").bounding_box()["y"] < 200
    assert page.locator("img, script").count() == 0
    assert "<img src=x" in page.inner_text("#matrix")
    brightness = page.evaluate(
        "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    )
    assert (int(brightness) < 128) == (scheme == "dark")


def test_a_finding_has_both_values_and_a_curl_that_repeats_it(browser, folder):
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri())
    finding = page.locator(".cause").first
    assert "with an explanation" in finding.locator(".finding pre").first.inner_text()
    curl = finding.locator("dt:text-is('curl') + dd").inner_text()
    answer = subprocess.run(
        curl,
        shell=True,
        cwd=folder,
        env=ENV,
        capture_output=True,
        check=False,
        text=True,
    ).stdout
    assert MOCK_KEY not in curl
    assert '"safety_decision":{"decision":"require_confirmation"}' in answer


def test_each_click_is_drawn_on_its_screenshot(browser, folder):
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri())
    run = json.loads((folder / "report.json").read_text())
    steps = servers.checks(run["targets"][0])["loop/task/order-note"]["episode"][
        "steps"
    ]
    film = page.locator(".check:has(code:text-is('loop/task/order-note')) .film")
    drawn = film.locator("circle").evaluate_all(
        "all => all.map(c => [c.cx.baseVal.value, c.cy.baseVal.value])"
    )
    assert drawn == [step["pixel"] for step in steps if step["pixel"]] != []
    assert "Exit: finished" in film.text_content()
    assert (
        page.locator(
            f"image[id='{steps[0]['screenshot']}'][href^='data:image/png;base64,iVBOR']"
        ).count()
        == 1
    )
