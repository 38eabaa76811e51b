"""`mindpane sources`."""

import sys

import click

from mindpane.cli.base import global_option, group, open_store, show
from mindpane.cli.printing import note, progress_line, say_json
from mindpane_store import InvalidValueError
from mindpane_store.agents.registry import kinds
from mindpane_store.model.sessions.summary import OWN_SOURCE

_KINDS = click.Choice(kinds(), case_sensitive=False)
kind_argument = click.argument("kind", metavar="KIND", type=_KINDS)


@group()
def sources() -> None:
    """Other agents' history: listed and searched in place, and never changed."""


@sources.command("list")
def list_() -> None:
    """List the sources that you have added. Any others found here are named on stderr."""
    store = open_store()
    found = list(store.sources.status(progress_line("Reading")))
    rows = [
        (
            status.source.kind,
            "unreadable" if status.problems and not status.sessions else status.sessions,
            status.damaged,
            status.unknown_records,
            "all projects"
            if status.source.all_projects
            else "yes"
            if status.source.shared
            else "no",
            "yes" if status.source.keep_copies else "no",
            status.source.path,
        )
        for status in found
    ]
    header = ("kind", "sessions", "damaged", "unknown records", "shared", "copies", "folder")
    show([status.as_json() for status in found], rows, header)
    for source in (detected := store.sources.detected()):
        note(f"Found {source.agent.title} in {source.path}: mindpane sources add {source.kind}")
    if detected[1:]:
        note("To add them all: mindpane sources add --all")
    if not found and not detected:
        note("There are no sources. Add one with `mindpane sources add KIND PATH`.")


@sources.command()
@click.argument("kind", metavar="[KIND]", required=False, type=_KINDS)
@click.argument("path", required=False, type=click.Path())
@click.option("--all", "everything", is_flag=True, help="Add each agent that is found here.")
def add(kind: str | None, path: str | None, everything: bool) -> None:
    """Add a source, from its usual folders or from PATH. Only you can see it until it is shared.

    A kind may have several folders. A session that is in two is listed once.
    """
    if bool(kind) == everything:
        raise click.UsageError(f"Give either --all or one of the kinds {', '.join(kinds())}.")
    store = open_store()
    before = store.sources.list()
    asked = [store.sources.add(kind, path)] if kind else store.sources.add_all()
    known = {source[:2] for source in before}
    for source in [s for s in store.sources.list() if s[:2] not in known] or asked:
        note(f"Added {source.agent.title} from {source.path}.")
        if not source.shared and any(s.shared and s.kind == source.kind for s in before):
            note(f"It is no longer shared. To share it again: mindpane sources share {source.kind}")
        if (days := source.reader.deletes_after_days) and not source.keep_copies:
            keeping = f"mindpane sources keep {source.kind}"
            note(f"It deletes sessions after {days} days. To keep them: {keeping}")
    if not asked:
        note("Found nothing to add. Name a folder with `mindpane sources add KIND PATH`.")
    if global_option("json"):
        say_json(asked[0].as_json() if kind else [source.as_json() for source in asked])


@sources.command()
@kind_argument
@click.argument("path", required=False, type=click.Path())
def remove(kind: str, path: str | None) -> None:
    """Stop reading a source, or just its folder PATH. Its own files and any kept copies stay."""
    store = open_store()
    store.sources.remove(kind, path)
    copies = store.sources.copies_dir(kind)
    staying = f" Its kept copies stay in {copies}." if copies.exists() else ""
    note(f"Removed {path or kind}.{staying}")


@sources.command()
@click.argument("kind", metavar="KIND", type=click.Choice([*kinds(), OWN_SOURCE], False))
@click.option("--all-projects", is_flag=True, help="Share it from every project, and from none.")
@click.option("--off", is_flag=True, help="Stop sharing it.")
def share(kind: str, all_projects: bool, off: bool) -> None:
    """Let models and API clients read a source's sessions of the project that they work in.

    Keys and tokens are redacted. The KIND mindpane stands for your own chats and notes, which are
    always shared within their project.
    """
    if off and all_projects:
        raise click.UsageError("Give either --off or --all-projects.")
    open_store().sources.share(kind, not off, all_projects=all_projects)
    if all_projects:
        note(
            f"Models and API clients in any project can now read all sessions and notes of {kind}."
        )
    elif off and kind != OWN_SOURCE:
        note(f"Only you can see {kind}.")
    else:
        note(
            f"Models and API clients can now read {kind}, each within the project that it works in."
        )


@sources.command()
@kind_argument
@click.option("--off", is_flag=True, help="Make no more copies. Those already made stay.")
def keep(kind: str, off: bool) -> None:
    """Keep compressed copies of a source's sessions, so that they outlive its clean-up.

    It copies them now. The app, `tick` and `daemon` copy later changes.
    """
    store = open_store()
    store.sources.set_keep_copies(kind, not off)
    if off:
        note(f"No more copies of {kind} will be made.")
    else:
        count = store.sources.keep_copies(progress_line("Copying"))
        note(f"Copies are kept in {store.sources.copies_dir(kind)} ({count:,} made now).")


@sources.command()
@click.argument("session", metavar="ID")
def resume(session: str) -> None:
    """Resume a source's session in its own tool, in the session's project."""
    store = open_store()
    session_id = store.sessions.resolve(session)
    if not (summary := store.sessions.of_a_source(session_id)):
        fix = f"Run `mindpane resume {session_id}`."
        raise InvalidValueError("that session is mindpane's own", fix)
    sys.exit(store.sources.resume_command(summary).run())
