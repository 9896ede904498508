"""Prints the results as Markdown tables."""

from collections.abc import Iterable, Sequence

Cell = str | float
Row = Sequence[Cell]

# The headings of the two cells that `lead_cells` makes.
LEAD_HEADINGS = ["our lead", "target"]


def print_table(header: Sequence[str], rows: Iterable[Row]) -> None:
    print_row(header)
    print_row(["---"] * len(header))
    for row in rows:
        print_row(row)
    print(flush=True)


def print_row(row: Row) -> None:
    cells = [f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in row]
    print(f"| {' | '.join(cells)} |")


def target_cell(target: str, *, met: bool) -> str:
    return f"{target}: met" if met else f"{target}: **missed**"


def lead_cells(lead: float, target: float | None) -> list[str]:
    """`lead` is a ratio in which more is better for us."""
    if target is None:
        return [f"{lead:.2f}x", ""]
    return [f"{lead:.2f}x", target_cell(f"{target:g}x", met=lead >= target)]
