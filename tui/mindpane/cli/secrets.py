"""`secrets` and `erase`."""

import sys
from pathlib import Path

import click

from mindpane.cli.base import (
    command,
    confirm,
    fail,
    global_option,
    group,
    open_store,
    text_argument,
)
from mindpane.cli.printing import note, progress_line, say, say_json
from mindpane.presentation import secrets as wording
from mindpane.presentation.formatting import counted, dotted
from mindpane.presentation.history import local_time
from mindpane.presentation.sanitize import one_line
from mindpane_store import Store
from mindpane_store.care.erasure.order import Order
from mindpane_store.care.leaks.finding import Leak

_PLACES_SHOWN = 5


@group()
def secrets() -> None:
    """Keys and tokens that have leaked into sessions, agents' settings and mindpane's own files."""


@secrets.command()
@click.option("--all", "everything", is_flag=True, help="Every place, and dismissed findings too.")
def scan(everything: bool) -> None:
    """List each secret once, masked, with its places.

    The exit status is 1 if there is one, or if a place could not be searched. Nothing is checked
    over a network.
    """
    store = open_store()
    leaks, unread = store.secrets.report(progress_line("Scanning"), dismissed=everything)
    if global_option("json"):
        say_json([leak.as_json() for leak in leaks])
    elif leaks:
        say("\n\n".join(_described(leak, everything) for leak in leaks))
        note(
            f"\n{counted(len(leaks), 'secret')}. Rotate any that was sent, then run "
            "`mindpane erase --finding ID`. For a false alarm, `mindpane secrets dismiss ID`."
        )
    else:
        note("No secrets found in what could be searched." if unread else "No secrets found.")
    _note_places("Not searched", unread)
    _note_what_was_left_out(store)
    if unread or any(not leak.dismissed for leak in leaks):
        sys.exit(1)


def _described(leak: Leak, everything: bool) -> str:
    since, state = f"since {local_time(leak.first_seen)}", leak.dismissed and "dismissed"
    places = leak.places if everything else leak.places[:_PLACES_SHOWN]
    lines = [f"{leak.id}  {dotted(leak.kind, leak.preview, since, wording.exposure(leak), state)}"]
    lines += (f"  {one_line(p.path, 2000)} ({p.source}, {wording.spot(p)})" for p in places)
    more = len(leak.places) - len(places)
    return "\n".join(lines + ([f"  and {more:,} more; --all lists them"] if more else []))


def _note_what_was_left_out(store: Store) -> None:
    if problem := store.erased.missing_key():
        note(f"Note that {problem.cause}. {problem.fix}")
    if store.erased.is_unfinished:
        note("An erasure was interrupted. Run `mindpane erase` to finish it.")


@secrets.command()
@click.argument("finding", metavar="ID")
@click.option("--undo", is_flag=True, help="List it again.")
def dismiss(finding: str, undo: bool) -> None:
    """Call a finding a false alarm. It is not listed again, wherever it turns up."""
    scanner = open_store().secrets
    leak = scanner.get(finding)
    scanner.dismiss(leak.id, not undo)
    note(f"{leak.id} is listed again." if undo else f"Dismissed {leak.id} ({leak.kind}).")


@command(free_text=True)
@click.argument("text", required=False)
@click.option("--finding", metavar="ID", help="A secret that `secrets scan` lists.")
@click.option("--fact", metavar="ID", help="A fact of `memory facts`, and the words it came from.")
@click.option("--session", metavar="ID", help="A whole session, and what was formed from it.")
@click.option("--sources", is_flag=True, help="Also change other agents' logs, files and configs.")
@click.option("--dry-run", is_flag=True, help="Only show the places.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(
    text: str | None,
    finding: str | None,
    fact: str | None,
    session: str | None,
    sources: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Destroy TEXT everywhere: in files, history, the trash, backups and the index. No undo.

    `-` reads standard input, which keeps the text out of your shell's history. The exit status is
    1 if a place was out of reach. With nothing to erase, it finishes an interrupted erasure.
    """
    store, given = open_store(), sum(it is not None for it in (text, finding, fact, session))
    if given > 1 or not (given or store.erased.is_unfinished):
        raise click.UsageError("Give one of TEXT, -, --finding, --fact and --session.")
    eraser, order = store.eraser, None
    if text is not None:
        order = eraser.of_text(_typed() if text == "-" else text_argument(text))
    elif finding is not None:
        order = eraser.of_finding(finding)
    elif fact is not None:
        order = eraser.of_fact(fact)
    elif session is not None:
        order = eraser.of_session(session)
    if text == "-" and not (yes or dry_run or sys.stdin.isatty()):
        _answer_from_the_terminal()
    carry_out(store, order, sources=sources, dry_run=dry_run, yes=yes)


def carry_out(
    store: Store, order: Order | None, *, sources: bool, dry_run: bool, yes: bool
) -> None:
    plan = store.eraser.plan(order, with_sources=sources, progress=progress_line("Looking"))
    if dry_run or not yes:
        rows = wording.changes(plan.report)
        width = max((len(what) for _, what, _ in rows), default=0)
        lines = [f"{how:6}  {what:{width}}  {one_line(path, 2000)}" for how, what, path in rows]
        (say if dry_run and not global_option("json") else note)(
            "\n".join(lines) or wording.NOWHERE
        )
        _note_places("Out of reach", plan.report.unreached)
    if dry_run:
        report = plan.report
        note("Nothing was changed.")
    else:
        confirm(f"{wording.NO_UNDO} Erase?", yes)
        report = store.eraser.erase(plan, progress_line("Erasing"))
        note(wording.outcome(report) + (f" {wording.NO_UNDO}" if yes else ""))
        _note_places("Out of reach", report.unreached)
    if global_option("json"):
        say_json(report.as_json())
    _note_what_was_left_out(store)
    if report.unreached:
        sys.exit(1)


def _note_places(heading: str, reasons: dict[Path, str]) -> None:
    for why, paths in wording.by_reason(reasons).items():
        note("\n  ".join([f"{heading}: {why}", *(one_line(str(p), 2000) for p in paths)]))


def _typed() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to erase (not shown)", hide_input=True, err=True))
    return text_argument("-")


def _answer_from_the_terminal() -> None:
    """Read the answer from the terminal, since standard input held the text to erase."""
    if sys.stderr.isatty():
        try:
            sys.stdin = open("/dev/tty", encoding="utf-8")  # noqa: SIM115
        except OSError:
            fail("there is no terminal to ask on. Look with --dry-run, then pass --yes.")
