import click

from mindpane.cli.base import command, global_option, open_store
from mindpane.cli.printing import note, progress_line, say_json, say_table
from mindpane.presentation.usage import (
    COLUMNS,
    NO_FEE,
    dollars,
    footnotes,
    left_out,
    name_of,
    why_no_usage,
)
from mindpane_store.activity.usage.report import GROUPINGS, Total

_TITLE_WIDTH = 50


@command()
@click.option(
    "--by",
    type=click.Choice([*GROUPINGS, "agent"]),
    default="day",
    help="By day by default. An agent is a source.",
)
@click.option("--since", metavar="DATE", help="From a date on, or a span like 7d.")
@click.option("--until", metavar="DATE", help="Up to and including a date.")
def usage(by: str, since: str | None, until: str | None) -> None:
    """Show the tokens that you and all sources have used, and their cost at list prices.

    A DATE may also be a month like 2026-02, or today, week, month or "last month". Whatever the
    total leaves out is named on stderr.
    """
    store, grouping = open_store(), by.replace("agent", "source")
    totals = store.usage.totals(grouping, since, progress_line("Counting"), until=until)
    if global_option("json"):
        say_json([total.as_json() for total in totals])
    elif totals:
        rows = [_cells(total, by) for total in (*totals, Total.of(totals))]
        names = (by, "title") if by == "session" else (by,)
        say_table(rows, (*names, *COLUMNS), numbers_from=len(names))
    if not totals:
        notes = why_no_usage(store)
    else:  # The rows of JSON name what has no price.
        notes = [NO_FEE, *left_out(store)] if global_option("json") else footnotes(totals, store)
    for text in notes:
        note(text)


def _cells(total: Total, by: str) -> list[str]:
    title = (total.title or "")[:_TITLE_WIDTH]
    names = [total.key, title] if by == "session" else [name_of(total)]
    return [*names, *(f"{count:,}" for _, count in total.usage), dollars(total)]
