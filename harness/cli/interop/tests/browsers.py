"""Finds the browser that the tests drive themselves."""

import os
import shutil

PROGRAMS = ["chromium-headless-shell", "google-chrome", "chromium"]


def find_browser() -> str:
    if chosen := os.environ.get("LOOPPROOF_BROWSER"):
        return chosen
    for program in PROGRAMS:
        if path := shutil.which(program):
            return path
    raise RuntimeError("install Chromium, or name a browser in LOOPPROOF_BROWSER")
