"""`projects`: list them, move one, and take one to another machine."""

from pathlib import Path

import click

from mindpane.cli.base import confirm, global_option, group, open_store, show
from mindpane.cli.printing import note, say, say_json
from mindpane.cli.progress import progress_bar
from mindpane.presentation.formatting import short_path
from mindpane.presentation.instructions import when

_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes and stop.")


@group()
def projects() -> None:
    """The projects that mindpane, or any source, has worked in."""


@projects.command("list")
def list_projects() -> None:
    """List them, latest first."""
    found = open_store().instructions.projects()
    rows = [
        (p.name, " ".join(p.sources), p.session_count, when(p.updated_at), short_path(Path(p.path)))
        for p in found
    ]
    show([p.as_json() for p in found], rows, ("name", "sources", "sessions", "last", "path"))
    if not found:
        note("No project is known yet. `mindpane sources add --all` brings in your agents' ones.")


@projects.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path())
@_dry_run
@_yes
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
        if preview := move_preview(planned):
            (note if global_option("json") else say)(preview)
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
