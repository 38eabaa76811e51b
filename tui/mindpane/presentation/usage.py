"""Usage as the rows of a table."""

from collections.abc import Callable, Sequence
from pathlib import Path

from mindpane.presentation.formatting import short_path
from mindpane_store.activity.usage.report import Total

COLUMNS = "input", "output", "cache read", "cache write", "cost"
NO_USAGE = "No tokens are on record. Chat here, or add another agent's history as a source."


def name_of(total: Total) -> str:
    return short_path(Path(total.key)) if total.key[:1] == "/" else total.key or "(unknown)"


def dollars(total: Total) -> str:
    """Format a cost. A trailing + means that some of its tokens have no price."""
    if total.cost is None:
        return "–"
    return ("<$0.01" if 0 < total.cost < 0.005 else f"${total.cost:,.2f}") + (
        "+" if total.unpriced else ""
    )


def table(totals: Sequence[Total], number: Callable[[int], str]) -> list[list[str]]:
    """Return a row for each total, and one for their sum."""
    return [
        [name_of(total), *(number(count) for _, count in total.usage), dollars(total)]
        for total in (*totals, Total.of(totals))
    ]


def footnote(totals: Sequence[Total]) -> str:
    unpriced = ", ".join(sorted(model or "(unknown)" for model in Total.of(totals).unpriced))
    return "Costs are at list prices." + (f" There is none for {unpriced}." if unpriced else "")
