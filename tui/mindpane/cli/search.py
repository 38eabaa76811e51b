from __future__ import annotations

from typing import Any

import click

from mindpane.cli.base import command, global_option, open_store
from mindpane.listings import print_search


@command(free_text=True)
@click.argument("query", nargs=-1)
@click.option(
    "--limit", type=click.IntRange(min=0), default=20, help="Most results; 20 by default."
)
@click.option("--offset", type=click.IntRange(min=0), default=0, help="Skip this many results.")
@click.option("--source", metavar="NAME", help="Only this source: mindpane, claude, codex, ...")
@click.option("--in-project", metavar="TEXT", help="Only projects whose path holds this text.")
@click.option("--model", metavar="TEXT", help="Only models whose name holds this text.")
@click.option("--after", "--since", metavar="WHEN", help="Changed since a date, or a span like 7d.")
@click.option("--before", metavar="WHEN", help="Last changed before a date, or a span like 7d.")
@click.option("--rebuild", is_flag=True, help="Make the index again first.")
def search(query: tuple[str, ...], in_project: str | None, **options: Any) -> None:
    """Search every session and note, best match first.

    All words must match. A word may be the start of one, part of an identifier, or have one typo.
    Put a phrase in double quotes. Filters also work in the query: source:claude project:billing
    model:gpt after:2026-01-31 before:7d. With no words, it lists the newest sessions.
    """
    print_search(open_store(), global_option("json"), query, project=in_project, **options)
