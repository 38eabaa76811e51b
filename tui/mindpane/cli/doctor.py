"""`doctor` and `migrate`."""

import runpy
import sys
from pathlib import Path

import click

from mindpane.cli.base import command, confirm, fail, open_store, show, show_text
from mindpane.cli.printing import note
from mindpane_store import Store, StoreError
from mindpane_store.care.doctor.code_pages import conversion
from mindpane_store.care.doctor.finding import repair_all
from mindpane_store.files import disk
from mindpane_store.text.plurals import counted


@command()
@click.option("--fix", is_flag=True, help="Repair what can be repaired, keeping the originals.")
@click.option(
    "--encoding",
    metavar="NAME",
    help="With --fix, convert each file that is not UTF-8 from this code page, such as cp1252.",
)
@click.option("--dry-run", is_flag=True, help="Show what --encoding would change, and fix nothing.")
@click.option("--yes", is_flag=True, help="Do not ask before converting.")
def doctor(fix: bool, encoding: str | None, dry_run: bool, yes: bool) -> None:
    """Find broken files, stray temporary files, exposed secrets and unusually large files.

    Exits 1 if there is a problem; with --fix, if one remains.
    """
    if encoding and not fix:
        fail("--encoding converts files, so it needs --fix.")
    store = open_store()
    findings = store.health()
    if encoding:
        change = conversion(store, findings, encoding)
        for path, diff in change.diffs().items():
            note(f"{path}\n{diff}")
        if change.edits and not dry_run:
            confirm(f"Convert these files from {encoding}?", yes or not sys.stdin.isatty())
            note(f"Converted {counted(len(change.apply()), 'file')}. `mindpane undo` goes back.")
    if fix and not dry_run:
        for finding, outcome in repair_all(findings):
            failed = isinstance(outcome, StoreError)
            note(f"not fixed: {outcome}" if failed else f"fixed {finding.path}: {outcome}")
        findings = store.health()
    listed = "\n".join(f"{f.path}: {f.problem}\n    {f.fix}" for f in findings)
    show_text([finding.as_json() for finding in findings], listed or "No problems found.")
    if findings:
        note(f"mindpane: found {counted(len(findings), 'problem')}.")
        sys.exit(1)


@command()
@click.option(
    "--steps",
    type=click.Path(exists=True, dir_okay=False),
    help="Run this Python file, and pass the store's migrations to its `register` function.",
)
@click.option("--dry-run", is_flag=True, help="Only show what is pending.")
def migrate(steps: str | None, dry_run: bool) -> None:
    """Apply pending migration steps, and show each folder's format version.

    A backup is made first. A step changes all of its files or none, and a run that was
    interrupted carries on where it stopped.
    """
    store = open_store()
    if steps:
        _register(store, steps)
    for name in () if dry_run else store.migrations.run():
        note(f"Applied {name}.")
    folders = store.migrations.status()
    rows = [
        (f.folder, f.format, ", ".join(f.applied) or "-", ", ".join(f.pending) or "-")
        for f in folders
    ]
    show([f._asdict() for f in folders], rows, ("folder", "format", "applied", "pending"))


def _register(store: Store, file: str) -> None:
    # Reading refuses a device or an oversized file before Python runs it.
    disk.read_bytes(Path(file))
    try:
        runpy.run_path(file)["register"](store.migrations)
    except StoreError:
        raise
    except Exception as error:
        fail(f"{file}: {error!r}. It must run, and define `register(migrations)`.")
