"""`history`, `undo` and `trash`."""

from datetime import UTC, datetime
from typing import Any

import click

from mindpane.cli.base import (
    command,
    confirm,
    global_option,
    group,
    ignored_yes_option,
    open_store,
    show,
    yes_option,
)
from mindpane.cli.printing import note, say_json, write
from mindpane.presentation.formatting import size
from mindpane.presentation.history import local_time, undone_text, version_note
from mindpane_store import Store
from mindpane_store.files.journal import Version


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _record(version: Version) -> dict[str, Any]:
    return {
        "version": version.number,
        "time": _moment(version.time),
        "author": version.author,
        "size": version.size,
        "note": version.note,
    }


@command()
@click.argument("file", required=False, type=click.Path())
@click.option("--diff", type=int, metavar="N", help="Show what version N changed.")
@click.option("--since", type=int, metavar="M", help="With --diff: compare with version M.")
@click.option("--show", "shown", type=int, metavar="N", help="Print version N.")
@click.option("--restore", type=int, metavar="N", help="Make version N the current one.")
@click.option("--reveal", is_flag=True, help="Do not mask secrets.")
def history(
    file: str | None,
    diff: int | None,
    since: int | None,
    shown: int | None,
    restore: int | None,
    reveal: bool,
) -> None:
    """List a file's versions, newest first; compare them; or restore one.

    FILE is a name in either folder such as memory.md, or a path, which may be that of any file
    of `memory files`. Without it, the files that changed last are listed.
    A restore keeps what it replaces as a version.
    """
    actions = sum(number is not None for number in (diff, shown, restore))
    if actions > 1 or (actions and not file) or (since is not None and diff is None):
        raise click.UsageError("Give FILE, and at most one of --diff, --show and --restore.")
    store = open_store()
    if not file:
        _list_files(store)
    elif diff is not None:
        _print("diff", store.history.diff(file, diff, since, reveal=reveal))
    elif shown is not None:
        _print("content", store.history.text(file, shown, reveal=reveal))
    elif restore is not None:
        store.history.restore(file, restore)
        note(f"Restored version {restore} of {store.history.locate(file)}.")
    else:
        versions = store.history.versions(file)
        rows = [
            (v.number, local_time(v.time), v.author, size(v.size or 0), version_note(v))
            for v in versions
        ]
        none = f"{store.history.locate(file)} has no versions."
        show([*map(_record, versions)], rows, ("version", "time", "author", "size", "change"), none)


def _print(field: str, text: str) -> None:
    if global_option("json"):
        say_json({field: text})
    else:
        write(text)


def _list_files(store: Store) -> None:
    files = store.history.files(50)
    rows = [(local_time(v.time), v.author, path, version_note(v)) for path, v in files]
    records = [{"path": path, **_record(version)} for path, version in files]
    none = "No file has history yet. It starts with the first change."
    show(records, rows, ("time", "author", "file", "change"), none)


@command()
@click.argument("file", required=False, type=click.Path())
@click.option("--skip", is_flag=True, help="Let the last change to agents' files stand instead.")
@ignored_yes_option
def undo(file: str | None, skip: bool) -> None:
    """Take back the last change to FILE, or the last change to any file.

    Repeat it to go further back. What was added later, such as a chat's newer messages, stays.
    """
    if skip and file:
        raise click.UsageError("Give FILE or --skip, not both.")
    if skip:
        title = open_store().changes.skip_last().title or "the last change"
        note(f"“{title}” stands. The next undo goes further back.")
        return
    undone = open_store().history.undo(file)
    if global_option("json"):
        say_json(undone._asdict() | {"time": _moment(undone.time)})
    else:
        note(undone_text(undone, str(undone.path)))


@group()
def trash() -> None:
    """Deleted files. They stay until you purge them."""


@trash.command("list")
def list_trash() -> None:
    """List what is in the trash, newest first."""
    entries = open_store().trash.list()
    records = [
        {"id": e.id, "path": e.path, "label": e.label, "author": e.author}
        | {"deleted_at": _moment(e.deleted_at)}
        for e in entries
    ]
    rows = [(e.id, local_time(e.deleted_at), e.author, e.label, e.path) for e in entries]
    show(records, rows, ("id", "deleted", "by", "what", "file"), "The trash is empty.")


@trash.command("restore")
@click.argument("entry", metavar="ID")
def restore_from_trash(entry: str) -> None:
    """Put a file back. ID is the entry's id or the file's name, or the start of either."""
    note(f"Restored {open_store().trash.restore(entry).path}.")


@trash.command()
@click.argument("entry", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Empty the trash.")
@yes_option
def purge(entry: str | None, everything: bool, yes: bool) -> None:
    """Destroy a deleted file for good, in history, backups and the index too."""
    if bool(entry) == everything:
        raise click.UsageError("Give an ID, or --all.")
    store = open_store()
    can = store.trash
    entries = [can.get(entry)] if entry else can.list()
    if entries:
        what = repr(entries[0].label) if len(entries) == 1 else f"{len(entries)} files"
        confirm(f"Destroy {what} for good, in backups too?", yes)
    for path, why in store.eraser.purge(entries).unreached.items():
        note(f"out of reach: {path}: {why}")
    note(f"Purged {len(entries)}.")
