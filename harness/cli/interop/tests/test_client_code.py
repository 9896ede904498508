"""The client code in a report runs as it stands, on the route that was graded."""

import json
import os
import subprocess
import sys
from urllib.request import Request, urlopen

import pytest

from common import servers
from common.runs import DIALECTS, MOCK_KEY, MODEL, environment_with_key, run_loopproof


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_code_declares_the_tool_with_the_users_headers_and_fields(
    dialect: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TENANT", "a-secret-tenant")
    extras = ["--header-env", "X-Tenant: TENANT"]
    field = "system_instruction" if dialect == "interactions" else "labels"
    text = 'it\'s "ours"'
    value = text if dialect == "interactions" else {"team": text}
    extras += ["--extra-body", json.dumps({field: value})]
    with servers.mock() as mock:
        endpoint = ["--url", mock.url, "--model", MODEL, "--dialect", dialect]
        only = ["--only", "protocol/tool/yields-action"]
        run = run_loopproof("run", *endpoint, *extras, *only)
        code = "\n".join(run.targets[0]["route"]["code"])
        subprocess.run(
            [sys.executable, "-c", code], env=environment_with_key(), check=True
        )
        journal = Request(
            f"{mock.url}/_mock/journal", headers={"x-goog-api-key": MOCK_KEY}
        )
        with urlopen(journal) as reply:
            last = json.dumps(json.load(reply)[-1])

    assert os.environ["TENANT"] not in code
    assert 'os.environ["TENANT"]' in code
    assert "example.com in the browser" in last
    assert "enablepromptinjectiondetection" in last.lower().replace("_", "")
    assert "ours" in last
