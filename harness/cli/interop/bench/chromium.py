"""The one browser that loopproof and Playwright both drive."""

import os
import shutil
import sys

WIDTH = 1440
HEIGHT = 900
# Those of loopproof's own flags that bear on drawing.
FLAGS = ["--disable-gpu", "--disable-lcd-text"]


def choose_chromium() -> str:
    """Returns the browser's path, and makes loopproof use the same."""
    name = os.environ.get("LOOPPROOF_BROWSER") or "chromium-headless-shell"
    path = shutil.which(name)
    if path is None:
        sys.exit("install chromium-headless-shell, or set LOOPPROOF_BROWSER")
    os.environ["LOOPPROOF_BROWSER"] = path
    return path
