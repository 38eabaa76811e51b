import click

from mindpane.cli.base import command, global_option, open_store
from mindpane.cli.printing import note, progress_line, say_json, say_table
from mindpane.presentation.usage import COLUMNS, NO_USAGE, footnote, table
from mindpane_store.activity.usage.report import GROUPINGS


@command()
@click.option(
    "--by",
    type=click.Choice([*GROUPINGS, "agent"]),
    default="day",
    help="By day by default. An agent is a source.",
)
@click.option("--since", metavar="DATE", help="From a date on, or a span like 7d.")
def usage(by: str, since: str | None) -> None:
    """Show the tokens that you and all sources have used, and their cost at list prices."""
    totals = open_store().usage.totals(
        by.replace("agent", "source"), since, progress_line("Counting")
    )
    if global_option("json"):
        say_json([total.as_json() for total in totals])
    elif totals:
        say_table(table(totals, "{:,}".format), (by, *COLUMNS), numbers_from=1)
        note(footnote(totals))
    else:
        note("No tokens were used in that time." if since else NO_USAGE)
