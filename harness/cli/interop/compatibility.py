"""Measures real gateways, and prints the table of docs/compatibility.md."""

import datetime

from common import gateways
from common.runs import Json, root_causes

HEADER = ["Gateway", "Dialect", "Entry", "Protocol", "Loop", "Root causes"]
# Generated conversations take most of a minute for each dialect that is translated.
PLAIN = ["--skip", "protocol/content"]


def main() -> None:
    print(f"Measured on {datetime.date.today()}.\n")
    print_row(HEADER)
    print("|---" * len(HEADER) + "|")
    print_gateway("nginx, tuned", gateways.measure_nginx(tuned=True))
    print_gateway("nginx, stock", gateways.measure_nginx(tuned=False))
    for version in [gateways.NEWER_LITELLM, gateways.OLDER_LITELLM]:
        with gateways.litellm(version) as litellm:
            print_gateway(
                f"LiteLLM {version}", gateways.measure_litellm(litellm, *PLAIN)
            )
    with gateways.portkey() as portkey:
        chat = gateways.measure_portkey(portkey, "--dialect", "openai-chat", *PLAIN)
        print_gateway("Portkey 1.15.2", chat)
    with gateways.mlflow() as mlflow:
        print_gateway(
            f"MLflow {gateways.MLFLOW}", gateways.measure_mlflow(mlflow, *PLAIN)
        )


def print_gateway(name: str, targets: gateways.Targets) -> None:
    for dialect, target in targets.items():
        verdicts = [verdict_cell(layer["verdict"]) for layer in target["layers"]]
        print_row([name, dialect, *verdicts, root_causes_cell(target)])


def verdict_cell(verdict: str) -> str:
    return "**fail**" if verdict == "fail" else verdict


def root_causes_cell(target: Json) -> str:
    names = []
    for check_id in root_causes(target, ["fail", "inconclusive"]):
        _layer, _, name = check_id.partition("/")
        names.append(f"`{name}`")
    return ", ".join(sorted(names))


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
