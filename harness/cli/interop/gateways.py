"""Every gateway door that we measure. Run alone, it prints the compatibility table of docs/compatibility.md."""

import datetime
from collections.abc import Iterator
from typing import Any

import servers
from servers import GATEWAY_KEY, INTERACTIONS_ALIAS, MOCK_KEY, MODEL

NEWER, OLDER = "1.108.22", "1.80.17"
Doors = dict[str, dict[str, Any]]


def through(
    url: str, upstream: int, *flags: str, model: str = MODEL, key: str = MOCK_KEY
) -> Doors:
    run = servers.report(
        "run",
        "--url",
        url,
        "--model",
        model,
        "--upstream",
        str(upstream),
        *flags,
        key=key,
    )
    return {
        target["dialect"]: target
        for target in run["targets"]
        if "not_offered" not in target
    }


def nginx_doors(*, tuned: bool) -> Doors:
    upstream = servers.free_port()
    with servers.nginx(upstream, tuned=tuned) as url:
        return through(url, upstream, "--dialect", "interactions,generate-content")


def litellm_doors(url: str, upstream: int) -> Doors:
    routed = through(
        url,
        upstream,
        "--dialect",
        "generate-content,openai-chat,openai-responses",
        key=GATEWAY_KEY,
    )
    routed |= through(
        url,
        upstream,
        "--dialect",
        "interactions",
        model=INTERACTIONS_ALIAS,
        key=GATEWAY_KEY,
    )
    passed_on = through(f"{url}/gemini", upstream, key=GATEWAY_KEY)
    return routed | {
        f"/gemini {dialect}": target for dialect, target in passed_on.items()
    }


def measured() -> Iterator[tuple[str, Doors]]:
    yield "nginx, tuned", nginx_doors(tuned=True)
    yield "nginx, stock", nginx_doors(tuned=False)
    for version in (NEWER, OLDER):
        upstream = servers.free_port()
        with servers.litellm(version, upstream) as url:
            yield f"LiteLLM {version}", litellm_doors(url, upstream)


def main() -> None:
    print(f"Measured on {datetime.date.today()}.\n")
    print(
        "| Gateway | Door | Entry | Protocol | Loop | Root causes |\n|---|---|---|---|---|---|"
    )
    for gateway, doors in measured():
        for door, target in doors.items():
            layers = [
                layer["verdict"].replace("fail", "**fail**")
                for layer in target["layers"]
            ]
            causes = sorted(
                f"`{name.split('/', 1)[1]}`"
                for name in servers.causes(target, "fail", "inconclusive")
            )
            print(
                f"| {gateway} | {door} | {' | '.join(layers)} | {', '.join(causes)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
