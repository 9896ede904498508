"""Times loopproof beside its peers on loopback, and prints Markdown tables.

A missed target is not an error.
"""

import argparse
import os
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.sections import browser_launch, browser_step, mock, own, scale, verdict
from common.paths import LOOPPROOF
from common.runs import MOCK_KEY
from common.servers import HOST

# Each part is given the number of rounds and an empty folder.
SECTIONS: dict[str, list[Callable[[int, Path], None]]] = {
    "verdict": [verdict.run],
    "browser": [browser_step.run, browser_launch.run],
    "mock": [mock.run],
    "own": [own.run],
    "scale": [scale.run],
}


def main() -> None:
    arguments = parse_arguments()
    os.environ["LOOPPROOF_API_KEY"] = MOCK_KEY
    os.environ["no_proxy"] = HOST
    os.environ["NO_PROXY"] = HOST
    # The servers have process groups of their own, so only unwinding ends them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in arguments.sections or SECTIONS:
        print(f"## {name}\n", flush=True)
        for run in SECTIONS[name]:
            with tempfile.TemporaryDirectory() as folder:
                run(arguments.rounds, Path(folder))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"{', '.join(SECTIONS)} [default: all]",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=5,
        metavar="N",
        help="slow rows take fewer [default: %(default)s]",
    )
    arguments = parser.parse_args()
    unknown = [name for name in arguments.sections if name not in SECTIONS]
    if unknown:
        parser.error(f"no such section: {', '.join(unknown)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if "LOOPPROOF_BINARY" not in os.environ or not os.access(LOOPPROOF, os.X_OK):
        parser.error("set LOOPPROOF_BINARY to a release build")
    return arguments


if __name__ == "__main__":
    main()
