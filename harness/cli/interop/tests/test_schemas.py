"""Someone else's checker holds the mock's replies to the vendors' public schemas."""

import json
import subprocess

import pytest

from common import servers
from common.paths import TOOLS
from common.runs import MOCK_KEY, MODEL

GOOGLES_HEADER = ["--auth-header", "x-goog-api-key", "--no-bearer"]


@pytest.mark.parametrize(
    ("api", "path", "auth"),
    [
        ("openai-chat", "/v1", []),
        ("open-responses", "/v1", []),
        ("google-genai", "", GOOGLES_HEADER),
        ("google-interactions", "", GOOGLES_HEADER),
    ],
)
def test_llm_comply_finds_no_fault(api: str, path: str, auth: list[str]) -> None:
    program = TOOLS / "python" / "bin" / "llm-comply"
    with servers.mock() as mock:
        flags = ["-u", mock.url + path, "-m", MODEL, "-k", MOCK_KEY, *auth]
        command = [str(program), *flags, "--format", api, "--json"]
        output = subprocess.run(command, capture_output=True, check=False).stdout
    results = json.loads(output)["results"]
    assert [result for result in results if result["status"] == "failed"] == []
    assert any(result["status"] == "passed" for result in results)
