"""Launch, first screenshot and exit, beside Playwright on the same Chromium."""

import sys
from functools import partial
from pathlib import Path

import playwright

from bench.chromium import FLAGS, HEIGHT, WIDTH, choose_chromium
from bench.commands import drive_command
from bench.measure import median_ms, seconds_of, take_turns
from bench.scripts import DONE_REPLY, set_script
from bench.tables import LEAD_HEADINGS, Row, lead_cells, print_table
from common import servers
from common.servers import Command

US = "loopproof"
TARGET_LEAD = 3
# Playwright for Python carries Node and Playwright for Node in here.
DRIVER = Path(playwright.__file__).parent / "driver"

PYTHON_PROGRAM = """
import sys
from playwright.sync_api import sync_playwright

executable, url, width, height, *flags = sys.argv[1:]
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=executable, args=flags)
    page = browser.new_page(viewport={"width": int(width), "height": int(height)})
    page.goto(url)
    page.screenshot()
    browser.close()
"""
NODE_PROGRAM = """
async function main(playwright, executablePath, url, width, height, ...args) {
  const browser = await require(playwright).chromium.launch({ executablePath, args });
  const viewport = { width: Number(width), height: Number(height) };
  const page = await browser.newPage({ viewport });
  await page.goto(url);
  await page.screenshot();
  await browser.close();
}
main(...process.argv.slice(1));
"""


def run(rounds: int, _folder: Path) -> None:
    chromium = choose_chromium()
    with servers.mock() as mock, servers.site() as lab:
        set_script(mock, [DONE_REPLY], repeat_last=True)
        peers = peer_commands(chromium, f"{lab.url}/lab")
        commands = {US: drive_command(mock, lab)} | peers
        sides = {name: partial(seconds_of, each) for name, each in commands.items()}
        # One round warms the caches.
        take_turns(1, sides)
        seconds = take_turns(rounds, sides)

    our_ms = median_ms(seconds[US])
    rows: list[Row] = []
    for name in peers:
        its_ms = median_ms(seconds[name])
        rows.append([name, our_ms, its_ms, *lead_cells(its_ms / our_ms, TARGET_LEAD)])
    title = "launch, first screenshot and exit, beside"
    print_table([title, "our ms", "its ms", *LEAD_HEADINGS], rows)


def peer_commands(chromium: str, url: str) -> dict[str, Command]:
    arguments = [chromium, url, str(WIDTH), str(HEIGHT), *FLAGS]
    python = [sys.executable, "-c", PYTHON_PROGRAM]
    node = [str(DRIVER / "node"), "-e", NODE_PROGRAM, str(DRIVER / "package")]
    return {
        "Playwright for Python": python + arguments,
        "Playwright for Node": node + arguments,
    }
