"""`projects`: list them, move one, and take one to another machine."""

import sys

import click

from mindpane.cli.backup import ask_passphrase, identity_option
from mindpane.cli.base import (
    confirm,
    dry_run_option,
    global_option,
    group,
    open_store,
    show,
    yes_option,
)
from mindpane.cli.printing import note, say, say_json
from mindpane.cli.progress import progress_bar
from mindpane.presentation.formatting import short_path
from mindpane.presentation.instructions import when
from mindpane_store.files.locations import absolute


@group()
def projects() -> None:
    """The projects that mindpane, or any source, has worked in."""


@projects.command("list")
def list_projects() -> None:
    """List them, latest first."""
    from mindpane_store.care.projects.successors import FirstCommits

    store = open_store()
    found = store.instructions.projects()
    FirstCommits(store).learn(project.path for project in found)
    rows = [
        (p.name, " ".join(p.sources), p.session_count, when(p.updated_at), short_path(p.path))
        for p in found
    ]
    none = "No project is known yet. `mindpane sources add --all` brings in your agents' ones."
    show([p.as_json() for p in found], rows, ("name", "sources", "sessions", "last", "path"), none)


@projects.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path())
@dry_run_option
@yes_option
def move(old: str, new: str, dry_run: bool, yes: bool) -> None:
    """Rebind all that the agents know of the folder OLD to NEW.

    If NEW does not exist yet, the folder is renamed too.
    """
    from mindpane.presentation.projects import move_preview
    from mindpane_store.care.projects.moving import plan_move

    store = open_store()
    with progress_bar("Moving") as progress:
        planned = plan_move(store, store.sources, store.catalog, (old, new), progress)
        progress.clear()
        change = planned.change
        _show_preview(move_preview(planned))
        if is_applied := bool(change.edits) and not dry_run:
            confirm("Move the project?", yes)
            change.apply()
    if global_option("json"):
        parts = [part._asdict() for part in planned.parts]
        fields = {"old": planned.old, "new": planned.new, "renames_folder": planned.renames_folder}
        say_json(fields | {"applied": is_applied, "parts": parts, "notes": change.notes})
    if is_applied:
        note("Moved. `mindpane undo` takes it back.")
    else:
        note("Nothing was changed." if change.edits else "The project has been moved already.")


@projects.command()
@click.option("--output", "-o", required=True, type=click.Path(), help="The new archive.")
@click.option("--recipient", "-r", multiple=True, metavar="KEY", help="Encrypt to a public key.")
@click.option("--passphrase", "by_passphrase", is_flag=True, help="Encrypt with a passphrase.")
@click.option("--dry-run", is_flag=True, help="Show what it would hold, and stop.")
@yes_option
def pack(
    output: str, recipient: tuple[str, ...], by_passphrase: bool, dry_run: bool, yes: bool
) -> None:
    """Write this project's sessions, memory, local instructions and servers to one archive.

    It names the secrets in them first. At a terminal, it asks before it packs any unencrypted.
    """
    from mindpane.presentation.projects import pack_preview
    from mindpane_store.care.backups.encryption import parse_recipients
    from mindpane_store.care.projects.packing import gathered, require_free

    if recipient and by_passphrase:
        raise click.UsageError("Give --recipient or --passphrase, not both.")
    store, path = open_store(), absolute(output)
    require_free(path)
    parse_recipients(recipient)
    passphrase = ask_passphrase(new=True) if by_passphrase else None
    parts = store.sources, store.catalog, store.instructions, store.agent_servers
    with progress_bar("Packing") as progress, gathered(store, *parts, progress) as packing:
        progress.clear()
        _show_preview(pack_preview(packing))
        if not dry_run:
            if packing.secrets and not (recipient or passphrase):
                confirm("Pack these secrets unencrypted?", yes or not sys.stdin.isatty())
            packing.write(path, recipient, passphrase, progress)
    if global_option("json"):
        secrets = [one._asdict() | {"files": files} for one, files in packing.secrets.items()]
        held = {"sessions": packing.sessions, "files": packing.texts, "secrets": secrets}
        servers = [server.name for server in packing.manifest.servers]
        say_json(
            {"path": None if dry_run else path, **held, "servers": servers, "notes": packing.notes}
        )
    else:
        note("Nothing was written." if dry_run else f"Packed into {short_path(path)}.")


@projects.command()
@click.argument("file", type=click.Path())
@identity_option
@dry_run_option
@yes_option
def unpack(file: str, identity: str | None, dry_run: bool, yes: bool) -> None:
    """Lay an archive out for this project, so that each agent resumes its own sessions.

    Nothing here is overwritten, and its servers arrive switched off.
    """
    from mindpane.presentation.projects import unpack_preview
    from mindpane_store.care.backups.encryption import BY_PASSPHRASE
    from mindpane_store.care.projects.unpacking import checked, protection_of

    store, path = open_store(), absolute(file)
    key = identity, ask_passphrase() if protection_of(path) == BY_PASSPHRASE else None
    with (
        progress_bar("Unpacking") as progress,
        checked(store, store.sources, store.agent_servers, path, key, progress) as archive,
    ):
        if not dry_run:
            archive.set_up_agents()
        planned = archive.plan()
        progress.clear()
        _show_preview(unpack_preview(planned))
        if is_applied := not (dry_run or planned.is_empty):
            confirm("Unpack it?", yes)
            planned.change.apply()
    if global_option("json"):
        conflicts = [conflict._asdict() for conflict in planned.conflicts]
        results = {"sessions": planned.sessions, "conflicts": conflicts}
        say_json({"applied": is_applied, **results, "notes": planned.change.notes})
    note("Unpacked. `mindpane undo` takes it back." if is_applied else "Nothing was changed.")


def _show_preview(text: str) -> None:
    if text:
        (note if global_option("json") else say)(text)
