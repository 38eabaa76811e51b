"""Usage in words and figures."""

from collections.abc import Sequence

from mindpane.presentation.formatting import short_path
from mindpane_store import Store
from mindpane_store.activity.usage.report import Total

COLUMNS = "input", "output", "cache read", "cache write", "cost"
NO_FEE = "Web searches with no logged fee are left out."


def name_of(total: Total) -> str:
    if total.title:
        return total.title
    return short_path(total.key) if total.key[:1] == "/" else total.key or "(unknown)"


def dollars(total: Total) -> str:
    """Format a cost. A trailing + means that some of its tokens have no price."""
    if total.cost is None:
        return "–"
    return ("<$0.01" if 0 < total.cost < 0.005 else f"${total.cost:,.2f}") + (
        "+" if total.unpriced else ""
    )


def footnotes(totals: Sequence[Total], store: Store | None) -> list[str]:
    """Say what the totals leave out: prices, and with a store, history that was not counted."""
    unpriced = ", ".join(sorted(model or "(unknown)" for model in Total.of(totals).unpriced))
    prices = "Costs are at list prices." + (f" There is none for {unpriced}." if unpriced else "")
    return [f"{prices} {NO_FEE}", *(left_out(store) if store else ())]


def left_out(store: Store) -> list[str]:
    gaps = store.sources.gaps
    return [*gaps.unread(), *gaps.unkept(), *store.usage.left_out()]


def why_no_usage(store: Store) -> list[str]:
    if days := store.usage.totals():
        span = f"Usage is on record from {days[0].key} to {days[-1].key}."
        return ["No tokens were used in that time.", span, *left_out(store)]
    causes = left_out(store) or store.sources.gaps.why_empty()
    return ["No tokens are on record.", *causes]
