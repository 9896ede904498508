"""Times loopproof beside its peers on loopback, and prints Markdown tables. A missed target is not an error."""

import argparse
import os
import signal
import tempfile
from pathlib import Path

import bench_browser
import bench_mock
import bench_own
import bench_scale
import bench_verdict
from servers import LOOPPROOF, MOCK_KEY

SECTIONS = {
    "verdict": bench_verdict.run,
    "browser": bench_browser.run,
    "mock": bench_mock.run,
    "own": bench_own.run,
    "scale": bench_scale.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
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
        help="slow rows take fewer [default: 5]",
    )
    args = parser.parse_args()
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"no such section: {', '.join(unknown)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if "LOOPPROOF_BINARY" not in os.environ or not os.access(LOOPPROOF, os.X_OK):
        parser.error("set LOOPPROOF_BINARY to a release build")

    os.environ["LOOPPROOF_API_KEY"] = MOCK_KEY
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
    # The servers have process groups of their own, so only unwinding ends them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in args.sections or SECTIONS:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            SECTIONS[name](args.rounds, Path(folder))


if __name__ == "__main__":
    main()
