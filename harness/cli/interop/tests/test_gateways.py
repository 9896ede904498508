"""The verdicts on real gateways agree with what those gateways were measured to do."""

import gateways
import pytest
import servers
from servers import GATEWAY_KEY, MODEL, causes, checks

LOST_SETTINGS = {
    f"protocol/tool/{name}"
    for name in (
        "mobile-environment",
        "desktop-environment",
        "injection-detection",
        "safety-policies",
    )
}


@pytest.fixture(scope="module")
def litellm():
    upstream = servers.free_port()
    with servers.litellm(gateways.NEWER, upstream) as url:
        yield url, upstream


@pytest.fixture(scope="module")
def doors(litellm):
    return gateways.litellm_doors(*litellm)


def test_tuned_nginx_passes_without_a_warning():
    for target in gateways.nginx_doors(tuned=True).values():
        assert (target["verdict"], causes(target, "warn")) == ("pass", set())


def test_stock_nginx_fails_on_body_size_and_hides_a_cut_stream():
    for target in gateways.nginx_doors(tuned=False).values():
        assert causes(target, "fail", "inconclusive") == {
            "entry/limits/body-size",
            "protocol/stream/cut-is-visible",
        }
        assert causes(target, "warn") == {"protocol/stream/not-buffered"}
        assert "1.0 MB" in checks(target)["entry/limits/body-size"]["summary"]


@pytest.mark.parametrize("door", ["generate-content", "interactions"])
def test_litellm_carries_geminis_own_dialects(doors, door):
    assert doors[door]["verdict"] == "pass"
    assert {"entry/errors/no-silent-retry", "entry/errors/retry-delay-kept"} < causes(
        doors[door], "warn"
    )
    assert doors[f"/gemini {door}"]["verdict"] == "pass"
    assert (
        checks(doors[f"/gemini {door}"])["entry/errors/no-silent-retry"]["verdict"]
        == "pass"
    )


@pytest.mark.parametrize(
    ("door", "spelling"), [("openai-chat", "typed"), ("openai-responses", "gemini")]
)
def test_litellm_loses_tool_settings_on_openai_doors_and_the_report_has_the_way_round(
    doors, door, spelling
):
    assert causes(doors[door], "fail", "inconclusive") == LOST_SETTINGS | {
        "protocol/safety/block-is-not-success"
    }
    assert f"--tool-spelling {spelling} " in doors[door]["route"]["flags"]
    assert all(
        '"extra_body"' in checks(doors[door])[name]["remedy"]["workaround"]
        for name in LOST_SETTINGS
    )


def test_the_extra_body_route_passes_when_it_is_pinned(litellm):
    flags = [
        "--dialect",
        "openai-chat",
        "--tool-spelling",
        "extra-body",
        "--only",
        "protocol/tool,loop",
    ]
    assert (
        gateways.through(*litellm, *flags, key=GATEWAY_KEY)["openai-chat"]["verdict"]
        == "pass"
    )


def test_a_live_run_finds_the_same_lost_settings(litellm):
    url, upstream = litellm
    with servers.mock(port=upstream):
        flags = ["--dialect", "openai-chat", "--layer", "entry,protocol"]
        run = servers.report(
            "run", "--url", f"{url}/v1", "--model", MODEL, *flags, key=GATEWAY_KEY
        )
    assert (run["exit"], causes(run["targets"][0], "fail", "inconclusive")) == (
        1,
        LOST_SETTINGS,
    )
