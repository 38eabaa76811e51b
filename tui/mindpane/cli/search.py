"""`mindpane search`. It must import neither pydantic nor Textual: either doubles its time."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from mindpane.cli.base import command, global_option, note, open_store, say, say_json
from mindpane.harmless import harmless, one_line

if TYPE_CHECKING:
    from mindpane_store.search.hit import Hit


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
def search(query: tuple[str, ...], in_project: str | None, rebuild: bool, **options: Any) -> None:
    """Search every session and note, best match first.

    All words must match. A word may be the start of one, part of an identifier, or have one typo.
    Put a phrase in double quotes. Filters also work in the query: source:claude project:billing
    model:gpt after:2026-01-31 before:7d. With no words, it lists the newest sessions.
    """
    finder = open_store().search
    finder.refresh(progress_line("Indexing"), anew=rebuild)
    hits = finder.query(" ".join(query), project=in_project, refresh=False, **options)
    if global_option("json"):
        say_json([hit.as_json() for hit in hits])
    elif not hits:
        note("Nothing matches.")
    elif sys.stdout.isatty():
        click.echo("\n".join(_styled(hit) for hit in hits))
    else:
        say("\n".join(f"{one_line(hit.title)}  {_facts(hit)}\n    {hit.snippet}" for hit in hits))


def progress_line(doing: str) -> Callable[[int, int], None]:
    """Reports long work on stderr: in place on a terminal, else a line every few seconds."""
    in_place, due, shown = sys.stderr.isatty(), time.monotonic() + 0.5, False

    def report(done: int, total: int) -> None:
        nonlocal due, shown
        if done == total and shown and in_place:
            click.echo("\r\x1b[K", err=True, nl=False)
        elif done < total and time.monotonic() >= due:
            due, shown = time.monotonic() + (0.1 if in_place else 5), True
            line = f"{doing} {done:,} of {total:,}"
            click.echo(f"\r{line}" if in_place else line, err=True, nl=not in_place)

    return report


def _facts(hit: Hit) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(hit.summary.updated_at))
    origin = "note" if hit.kind == "note" else hit.source
    return one_line(f"{hit.id} · {origin} · {day}{' · archived' * hit.summary.archived}")


def _styled(hit: Hit) -> str:
    pieces, position = [], 0
    for start, end in hit.highlights:
        start = max(start, position)
        found = click.style(harmless(hit.snippet[start:end]), bold=True, underline=True)
        pieces += (harmless(hit.snippet[position:start]), found)
        position = max(start, end)
    heading = f"{click.style(one_line(hit.title), bold=True)}  {click.style(_facts(hit), dim=True)}"
    return f"{heading}\n    {''.join(pieces)}{harmless(hit.snippet[position:])}"
