"""`backup`: create, list, verify and restore."""

import os
import sys
from typing import Any

import click

from mindpane.cli.base import (
    confirm,
    dry_run_option,
    fail,
    group,
    open_store,
    read_answer,
    show,
    show_text,
    yes_option,
)
from mindpane.cli.printing import note
from mindpane.cli.progress import progress_bar
from mindpane.presentation.formatting import size
from mindpane.presentation.history import local_time
from mindpane_store import Store

PASSPHRASE_VARIABLE = "MINDPANE_BACKUP_PASSPHRASE"

identity_option = click.option(
    "--identity", "-i", type=click.Path(), help="The file that holds the secret key."
)


@group()
def backup() -> None:
    """Archives of the data folder and the project's .polpo/.

    A passphrase is asked for on the terminal, or read from MINDPANE_BACKUP_PASSPHRASE or from
    standard input.
    """


def ask_passphrase(*, new: bool = False) -> str:
    if given := os.environ.get(PASSPHRASE_VARIABLE):
        return given
    if sys.stdin.isatty():
        return str(click.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True))
    if not (line := read_answer()):
        fail(f"a passphrase is needed. Set {PASSPHRASE_VARIABLE}, or give it on standard input.")
    return line


def _passphrase_for(store: Store, file: str) -> str | None:
    return ask_passphrase() if store.backups.protection(file) == "passphrase" else None


@backup.command()
@click.option("--output", "-o", type=click.Path(), help="A new file, or a folder to put it in.")
@click.option("--recipient", "-r", multiple=True, metavar="KEY", help="Encrypt to a public key.")
@click.option("--passphrase", "by_passphrase", is_flag=True, help="Encrypt with a passphrase.")
def create(output: str | None, recipient: tuple[str, ...], by_passphrase: bool) -> None:
    """Make a backup, and print its path. It is read back and checked before it gets its name."""
    if recipient and by_passphrase:
        raise click.UsageError("Give --recipient or --passphrase, not both.")
    passphrase = ask_passphrase(new=True) if by_passphrase else None
    with progress_bar("Backing up") as progress:
        made = open_store().backups.create(
            output, recipients=recipient or None, passphrase=passphrase, progress=progress
        )
    show_text(made._asdict(), str(made.path))


@backup.command("list")
def list_backups() -> None:
    """List the backups in the backups folder, newest first."""
    backups = open_store().backups.list()
    rows = [
        (local_time(b.created_at.timestamp()), b.kind, b.project, size(b.size), b.path)
        for b in backups
    ]
    none = "There is no backup yet. Make one with `mindpane backup create`."
    show([b._asdict() for b in backups], rows, ("time", "kind", "project", "size", "file"), none)


@backup.command()
@click.argument("file", type=click.Path())
@identity_option
def verify(file: str, identity: str | None) -> None:
    """Check every file in a backup against its checksum. Exits 1 if it is damaged."""
    store = open_store()
    passphrase = _passphrase_for(store, file)
    with progress_bar("Checking") as progress:
        manifest = store.backups.verify(
            file, identity=identity, passphrase=passphrase, progress=progress
        )
    show_text(
        {"ok": True, "path": store.backups.locate(file), **manifest._asdict()},
        f"OK: all {len(manifest.files)} files match their checksums.",
    )
    for name in manifest.skipped:
        note(f"warning: {name} could not be read when this backup was made")


@backup.command()
@click.argument("file", type=click.Path())
@yes_option
@dry_run_option
@click.option("--to", type=click.Path(), help="Restore into this new or empty folder instead.")
@click.option(
    "--with-project/--without-project",
    default=None,
    help="Whether to restore .polpo/. By default, only to the project that it came from.",
)
@identity_option
def restore(
    file: str, yes: bool, dry_run: bool, to: str | None, with_project: bool | None, **key: Any
) -> None:
    """Bring the files back to how they were in a backup.

    It checks the whole archive, shows what will change, and backs up the present state. Then
    every file changes, or none does. State files that the backup lacks are removed.
    """
    store = open_store()
    key["passphrase"] = _passphrase_for(store, file)
    with store.backups.prepare(file, to=to, with_project=with_project, **key) as plan:
        show([change._asdict() for change in plan.changes], plan.changes)
        if plan.other_project and with_project is None:
            note(
                f"The backup's .polpo/ belongs to {plan.other_project}, and is left out. "
                f"To put it in {store.project_dir}, add --with-project."
            )
        summary = plan.summary()
        if dry_run:
            note(f"Files: {summary or 'none to change'}. Nothing was changed.")
            return
        if summary and not to:  # An empty folder has nothing to lose.
            confirm(f"Files: {summary}. Restore?", yes)
        with progress_bar("Backing up the present state") as progress:
            before = plan.apply(progress)
    note("Restored." if summary else "The files already match the backup.")
    if before:
        note(f"The state before is in {before.path}")
