import sys
import time
from collections.abc import Callable
from typing import Any

import click

from mindpane.cli.base import command, global_option, open_store, text_argument
from mindpane.cli.printing import note, progress_line, say, say_json
from mindpane.presentation.formatting import dotted
from mindpane.presentation.sanitize import one_line, sanitize
from mindpane_store import Store
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.search.hit import Hit
from mindpane_store.activity.search.request import parse, seconds

_BOLD, _DIM, _FOUND = "1", "2", "1;4"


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
    model:gpt after:2026-01-31 before:7d, and for the work file:src/app.py command:pytest tool:bash.
    on:tuesday gives a day's sessions, and commit:REV those that made a commit.
    With no words, it lists the newest sessions.
    """
    store = open_store()
    store.search.refresh(progress_line("Indexing"), anew=rebuild)
    hits = store.search.query(" ".join(query), project=in_project, refresh=False, **options)
    if global_option("json"):
        say_json([hit.as_json() for hit in hits])
    elif not hits and (revision := parse(" ".join(query), Filters()).commit):
        if store.authorship.find_commit(revision) is None:
            note(f"There is no commit {revision} in {store.project_dir}.")
        else:
            note("No logged session made that commit. `mindpane sources list` shows what is read.")
    elif not hits:
        note("Nothing matches.")
    elif sys.stdout.isatty():
        sys.stdout.buffer.write("".join(_entry(hit, _styled) for hit in hits).encode())
    else:
        say("".join(_entry(hit, lambda text, style: text) for hit in hits))
    if not hits:
        after, before = (options[name] and seconds(options[name]) for name in ("after", "before"))
        given = Filters(
            options["source"], in_project, options["model"], after or None, before or None
        )
        _name_causes(store, " ".join(query), given)
        if not options["limit"] or options["offset"]:
            note("--limit or --offset may have left the results out.")


@command(free_text=True)
@click.argument("question", nargs=-1, required=True)
@click.option(
    "--budget",
    type=click.IntRange(min=0),
    default=8000,
    metavar="CHARS",
    help="Most characters of text; 8,000 by default.",
)
def recall(question: tuple[str, ...], budget: int) -> None:
    """Answer a plain question with passages from sessions and notes, best first.

    It knows word forms, identifiers, a typo and dates such as "last week". The filters of search
    work too. `-` for QUESTION is stdin.
    """
    store, asked = open_store(), text_argument(" ".join(question))
    store.search.refresh(progress_line("Indexing"))
    passages = store.search.recall(asked, budget, refresh=False)
    if global_option("json"):
        say_json([passage.as_json() for passage in passages])
    elif not passages:
        note("Nothing bears on that.")
    if not passages:
        _name_causes(store, asked, Filters())
    for passage in () if global_option("json") else passages:
        place = f"{'line' if passage.kind == 'note' else 'message'} {passage.message + 1}"
        day = f"{passage.timestamp.astimezone():%Y-%m-%d}"
        facts = dotted(passage.id, place, passage.source, passage.project, day)
        text = sanitize(passage.text).replace("\n", "\n    ")
        say(f"{one_line(passage.title)}  {one_line(facts)}\n    {text}\n\n")


def _name_causes(store: Store, query: str, given: Filters) -> None:
    for cause in store.sources.gaps.why_empty(parse(query, given).filters):
        note(cause)


def _styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"


def _entry(hit: Hit, styled: Callable[[str, str], str]) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(hit.summary.updated_at))
    origin = "note" if hit.kind == "note" else hit.source
    facts = one_line(dotted(hit.id, origin, day, hit.summary.archived and "archived"))
    text, snippet, position = sanitize(hit.snippet), "", 0
    for start, end in hit.highlights:
        start = max(start, position)
        snippet += text[position:start] + styled(text[start:end], _FOUND)
        position = max(start, end)
    heading = f"{styled(one_line(hit.title), _BOLD)}  {styled(facts, _DIM)}\n"
    return heading + (f"    {snippet}{text[position:]}\n" if text else "")
