"""Where the repository, the installed tools and the binary under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]
TOOLS = ROOT / "target" / "tools"
LOOPPROOF = os.environ.get("LOOPPROOF_BINARY", str(ROOT / "target/debug/loopproof"))
