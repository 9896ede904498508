"""The verdicts on real gateways agree with what those gateways were measured to do."""

from collections.abc import Iterator

import pytest

from common import gateways, servers
from common.gateways import Gateway, Targets
from common.runs import (
    EXIT_FAILED,
    MODEL,
    Json,
    checks_by_id,
    root_causes,
    run_loopproof,
)

# What LiteLLM drops from the tool in the OpenAI-style dialects.
LOST_SETTINGS = {
    "protocol/tool/mobile-environment",
    "protocol/tool/desktop-environment",
    "protocol/tool/injection-detection",
    "protocol/tool/safety-policies",
}


def problems(target: Json) -> set[str]:
    return root_causes(target, ["fail", "inconclusive"])


def warnings(target: Json) -> set[str]:
    return root_causes(target, ["warn"])


@pytest.fixture(scope="module")
def litellm() -> Iterator[Gateway]:
    with gateways.litellm(gateways.NEWER_LITELLM) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def litellm_targets(litellm: Gateway) -> Targets:
    # Generated conversations take LiteLLM half a minute for each dialect.
    return gateways.measure_litellm(litellm, "--skip", "protocol/content")


def test_tuned_nginx_passes_without_a_warning() -> None:
    for target in gateways.measure_nginx(tuned=True).values():
        assert target["verdict"] == "pass"
        assert warnings(target) == set()


def test_stock_nginx_fails_on_body_size_and_hides_a_cut_stream() -> None:
    for target in gateways.measure_nginx(tuned=False).values():
        assert problems(target) == {
            "entry/limits/body-size",
            "protocol/stream/cut-is-visible",
        }
        assert warnings(target) == {"protocol/stream/not-buffered"}
        assert "1.0 MB" in checks_by_id(target)["entry/limits/body-size"]["summary"]


@pytest.mark.parametrize("dialect", ["generate-content", "interactions"])
def test_litellm_carries_geminis_own_dialects(
    litellm_targets: Targets, dialect: str
) -> None:
    routed = litellm_targets[dialect]
    assert routed["verdict"] == "pass"
    assert "entry/errors/no-silent-retry" in warnings(routed)
    # On Interactions the delay is in the message, which LiteLLM keeps.
    loses_delay = "entry/errors/retry-delay-kept" in warnings(routed)
    assert loses_delay == (dialect == "generate-content")

    passed_through = litellm_targets[f"/gemini {dialect}"]
    assert passed_through["verdict"] == "pass"
    no_silent_retry = checks_by_id(passed_through)["entry/errors/no-silent-retry"]
    assert no_silent_retry["verdict"] == "pass"


@pytest.mark.parametrize(
    ("dialect", "spelling"), [("openai-chat", "typed"), ("openai-responses", "gemini")]
)
def test_litellm_loses_tool_settings_in_openai_dialects_and_a_workaround_is_given(
    litellm_targets: Targets, dialect: str, spelling: str
) -> None:
    target = litellm_targets[dialect]
    assert problems(target) == LOST_SETTINGS | {"protocol/safety/block-is-not-success"}
    assert f"--tool-spelling {spelling} " in target["route"]["flags"]
    checks = checks_by_id(target)
    for check_id in LOST_SETTINGS:
        assert '"extra_body"' in checks[check_id]["remedy"]["workaround"]


def test_generated_conversations_pass_litellms_pass_through(litellm: Gateway) -> None:
    flags = ["--dialect", "generate-content", "--only", "protocol/content"]
    target = gateways.run_through(litellm, *flags, path="/gemini")["generate-content"]
    assert target["verdict"] == "pass"
    assert warnings(target) == set()


def test_litellms_router_breaks_a_stream_at_a_line_separator(litellm: Gateway) -> None:
    check_id = "protocol/content/any-text"
    flags = ["--dialect", "generate-content", "--only", check_id]
    target = gateways.run_through(litellm, *flags)["generate-content"]
    finding = checks_by_id(target)[check_id]["findings"][0]
    assert finding["trigger"].startswith("fails with line and paragraph separators")


def test_the_extra_body_route_passes_when_it_is_pinned(litellm: Gateway) -> None:
    route = ["--dialect", "openai-chat", "--tool-spelling", "extra-body"]
    targets = gateways.run_through(litellm, *route, "--only", "protocol/tool,loop")
    assert targets["openai-chat"]["verdict"] == "pass"


def test_a_live_run_finds_the_same_lost_settings(litellm: Gateway) -> None:
    endpoint = ["--url", f"{litellm.url}/v1", "--model", MODEL]
    selection = ["--dialect", "openai-chat", "--layer", "entry,protocol"]
    with servers.mock_on_port(litellm.upstream_port):
        run = run_loopproof("run", *endpoint, *selection, key=litellm.key)
    assert run.exit_code == EXIT_FAILED
    assert problems(run.targets[0]) == LOST_SETTINGS
    assert "may have a workaround" in run.terminal
    assert "--tool-spelling extra-body" in run.terminal


def test_portkeys_chat_door_fails_once_for_each_of_its_faults() -> None:
    with gateways.portkey() as portkey:
        flags = ["--layer", "entry,protocol", "--skip", "protocol/content"]
        targets = gateways.measure_portkey(portkey, *flags)
    assert list(targets) == ["openai-chat"]
    chat = targets["openai-chat"]
    assert "--tool-spelling snake-function " in chat["route"]["flags"]
    assert problems(chat) == {
        "protocol/tool/injection-detection",
        "protocol/tool/safety-policies",
        "protocol/safety/ack-reaches-model",
        "protocol/result/fields-arrive",
        "protocol/result/screenshot-arrives",
        "protocol/stream/well-formed",
        "protocol/stream/cut-is-visible",
        "protocol/wire/history-intact",
    }
    checks = checks_by_id(chat)
    assert "share one `index`" in checks["protocol/stream/well-formed"]["summary"]
    assert "moved" in checks["protocol/result/screenshot-arrives"]["summary"]
