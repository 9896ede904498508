"""The peers' mock, and where the Makefile installs the peers' programs."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common.paths import TOOLS
from common.runs import Json
from common.servers import Server, reserved_port, serve

NODE_PROGRAMS = TOOLS / "bench-node" / "node_modules" / ".bin"
PYTHON_PROGRAMS = TOOLS / "bench-python" / "bin"


@contextmanager
def aimock(*flags: str, response: Json | None = None) -> Iterator[Server]:
    """A peer's mock, which gives one response to everything."""
    fixture = {"match": {}, "response": response or {"content": "Hello."}}
    with reserved_port() as port, tempfile.TemporaryDirectory() as folder:
        fixtures = Path(folder, "fixtures.json")
        fixtures.write_text(json.dumps({"fixtures": [fixture]}))
        # Of the package's programs, this is the one that takes flags.
        program = NODE_PROGRAMS / "llmock"
        settings = ["-p", str(port), "-f", str(fixtures), "--log-level", "silent"]
        with serve([program, *settings, *flags], port) as server:
            yield server
