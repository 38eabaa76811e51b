"""`mindpane sources`."""

import sys

import click

from mindpane.cli.base import global_option, group, open_store, show
from mindpane.cli.printing import note, progress_line, say_json
from mindpane.presentation.formatting import counted
from mindpane.presentation.keeping import keeping_note
from mindpane_store import InvalidValueError, Store
from mindpane_store.activity.sources.sources import Status
from mindpane_store.agents.registry import kinds
from mindpane_store.model.sessions.summary import OWN_SOURCE, SessionSummary

_KINDS = click.Choice(kinds(), case_sensitive=False)
kind_argument = click.argument("kind", metavar="KIND", type=_KINDS)


@group()
def sources() -> None:
    """Other agents' history: listed and searched in place, and kept if they delete it."""


@sources.command("list")
def list_() -> None:
    """List the sources that you have added. Any others found here are named on stderr."""
    store = open_store()
    found = list(store.sources.status(progress_line("Reading")))
    header = ("kind", "sessions", "damaged", "unknown records", "shared", "copies", "folder")
    show([status.as_json() for status in found], map(_cells, found), header)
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
@click.option("--no-keep", is_flag=True, help="Make no copies of the sessions that it deletes.")
def add(kind: str | None, path: str | None, everything: bool, no_keep: bool) -> None:
    """Add a source, from its usual folders or from PATH. Only you can see it until it is shared.

    A kind may have several folders. A session that is in two is listed once. If the agent deletes
    its sessions after a time, compressed copies of them are kept.
    """
    if bool(kind) == everything:
        raise click.UsageError(f"Give either --all or one of the kinds {', '.join(kinds())}.")
    store, keep = open_store(), not no_keep
    before = store.sources.list()
    asked = [store.sources.add(kind, path, keep=keep)] if kind else store.sources.add_all(keep=keep)
    known = {source[:2] for source in before}
    for source in [s for s in store.sources.list() if s[:2] not in known] or asked:
        note(f"Added {source.agent.title} from {source.path}.")
        if not source.shared and any(s.shared and s.kind == source.kind for s in before):
            note(f"It is no longer shared. To share it again: mindpane sources share {source.kind}")
    store.sources.keep_copies(progress_line("Copying"))
    for source in {source.kind: source for source in asked}.values():
        if told := keeping_note(store.sources, source):
            note(told)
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

    This is the default for an agent that deletes its sessions. It copies them now, and any command
    that reads sessions copies later changes. Sessions in a database are not copied.
    """
    store = open_store()
    store.sources.set_keep_copies(kind, not off)
    if off:
        note(f"No more copies of {kind} will be made.")
    else:
        count = store.sources.keep_copies(progress_line("Copying"))
        note(f"Copies are kept in {store.sources.copies_dir(kind)} ({count:,} made now).")
        if shared := store.sources.count_in_databases(kind):
            note(f"Sessions in its database are not copied ({shared:,}). Back up its folder too.")


@sources.command("delete-copy")
@click.argument("session", metavar="ID")
def delete_copy(session: str) -> None:
    """Delete the kept copy of a session and its subagents for good. It is not made again.

    The agent's own log stays. `erase` also reaches backups.
    """
    store = open_store()
    count = store.sources.delete_copy(_of_a_source(store, session))
    note(f"Deleted {counted(count, 'copy', 'copies')}. This session will not be copied again.")


@sources.command()
@click.argument("session", metavar="ID")
def resume(session: str) -> None:
    """Resume a source's session in its own tool, in the session's project.

    If the tool has deleted it, its log is first put back from the kept copy.
    """
    store = open_store()
    sys.exit(store.sources.resume_command(_of_a_source(store, session)).run())


def _cells(status: Status) -> tuple[object, ...]:
    source = status.source
    count = "unreadable" if status.problems and not status.sessions else status.sessions
    shared = "all projects" if source.all_projects else "yes" if source.shared else "no"
    copies = "yes" if source.keep_copies else "no"
    return source.kind, count, status.damaged, status.unknown_records, shared, copies, source.path


def _of_a_source(store: Store, prefix: str) -> SessionSummary:
    session_id = store.sessions.resolve(prefix)
    if not (summary := store.sessions.of_a_source(session_id)):
        fix = f"Use `mindpane resume {session_id}` or `mindpane sessions`."
        raise InvalidValueError("that session is mindpane's own", fix)
    return summary
