import signal
import sys
import time
from pathlib import Path

import click

from mindpane.cli.base import (
    FREE_TEXT,
    global_option,
    group,
    open_store,
    show,
    show_text,
    text_argument,
)
from mindpane.cli.completion import session_ids
from mindpane.cli.printing import note, progress_line, say_json, say_table, write
from mindpane.presentation.formatting import counted
from mindpane.presentation.session_facts import state_text
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.export import export_to_file, to_markdown
from mindpane_store.agents.registry import is_kind, kinds
from mindpane_store.model.sessions.summary import OWN_SOURCE

_id_argument = click.argument("prefix", metavar="ID", shell_complete=session_ids)


@group()
def sessions() -> None:
    """List, read and manage sessions. An ID may be any unique prefix."""


@sessions.command("list")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the newest N.")
@click.option(
    "--source", metavar="NAME", help="Only those of this source, such as claude or mindpane."
)
@click.option("--archived", is_flag=True, help="The archived ones instead.")
@click.option("--hidden", is_flag=True, help="The hidden ones instead.")
@click.option("--running", is_flag=True, help="Only those that run now, the waiting ones first.")
def list_sessions(
    limit: int | None, source: str | None, archived: bool, hidden: bool, running: bool
) -> None:
    """List sessions, newest first."""
    if source and source.lower() != OWN_SOURCE and not is_kind(source.lower()):
        known = ", ".join([OWN_SOURCE, *kinds()])
        raise click.BadParameter(f"use one of {known}.", param_hint="--source")
    store = open_store()
    rows = store.sessions.list(
        limit,
        source=source,
        archived=archived,
        hidden=hidden,
        running=running,
        progress=progress_line("Reading"),
    )
    if not rows:
        if not global_option("json"):
            note("There are no such sessions.")
        asked = Filters(source, archived=archived or None, hidden=hidden)
        for cause in store.sources.gaps.why_empty(asked):
            note(cause)
    if global_option("json"):
        used = store.catalog.usage([row.id for row in rows])
        counts = {session_id: dict(usage) for session_id, usage in used.items()}
        say_json(
            [
                row.as_json()
                | {"live": row.live, "state": row.state, "waiting_for": row.waiting_for}
                | {"may_be_waiting": row.may_be_waiting, "usage": counts.get(row.id)}
                for row in rows
            ]
        )
        return
    cells = (
        (
            row.id,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(row.updated_at)),
            row.message_count,
            row.source,
            ("★ " if row.pinned else "")
            + ("(damaged) " if row.damaged else "")
            + (f"({state_text(row)}) " if row.state else "")
            + row.title,
        )
        for row in rows
    )
    say_table(cells, ("id", "updated", "messages", "source", "title"))


@sessions.command("show")
@_id_argument
def show_session(prefix: str) -> None:
    """Print a session's messages, and the commits that it had a part in."""
    store = open_store()
    session = store.sessions.get(store.sessions.resolve(prefix))
    for problem in session.problems:
        note(f"warning: {problem}")
    commits = store.authorship.commits(session.id)
    if global_option("json"):
        say_json(session.as_json() | {"commits": [commit.as_json() for commit in commits]})
        return
    listed = "".join(f"- {commit.id[:7]} {commit.subject}\n" for commit in commits)
    write(to_markdown(session) + (f"\n## Commits\n\n{listed}" if commits else ""))


@sessions.command(context_settings=FREE_TEXT)
@_id_argument
@click.argument("title")
def rename(prefix: str, title: str) -> None:
    """Give a session a title. Another agent's own files are not changed."""
    all_sessions = open_store().sessions
    all_sessions.rename(all_sessions.resolve(prefix), text_argument(title))


@sessions.command()
@_id_argument
@click.option("--off", is_flag=True, help="Unpin it.")
def pin(prefix: str, off: bool) -> None:
    """Keep a session first in the app's list, and out of the archive."""
    all_sessions = open_store().sessions
    all_sessions.pin(all_sessions.resolve(prefix), not off)


@sessions.command()
@_id_argument
@click.option("--off", is_flag=True, help="Show it again.")
def hide(prefix: str, off: bool) -> None:
    """Leave a session out of lists and search, and serve it to no one. Its file is not touched."""
    all_sessions = open_store().sessions
    all_sessions.hide(all_sessions.resolve(prefix), not off)


@sessions.command("handoff")
@_id_argument
@click.option("--budget", type=int, metavar="CHARS", help="The most characters; 8,000 by default.")
@click.option("--to", "kind", metavar="KIND", help="Start this agent on it, in its project.")
def hand_over(prefix: str, budget: int | None, kind: str | None) -> None:
    """Print a brief from which another agent can carry on a session, with secrets masked."""
    from mindpane_store.activity.handoff import BRIEF_BUDGET, handoff
    from mindpane_store.activity.sources.starting import start_command

    store = open_store()
    session = store.sessions.get(store.sessions.resolve(prefix))
    commits = store.authorship.commits(session.id)
    brief = handoff(session, BRIEF_BUDGET if budget is None else budget, commits)
    if kind is not None:
        folder = Path(session.project or store.project_dir)
        # Exit cleanly on these signals, so that the hand-over's file is removed.
        for ending in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(ending, lambda number, frame: sys.exit(128 + number))
        with start_command(kind.lower(), brief, folder) as command:
            sys.exit(command.run())
    say_json({"id": session.id, "brief": brief}) if global_option("json") else write(brief)


@sessions.command()
@_id_argument
@click.option(
    "--keep", type=click.IntRange(min=0), metavar="N", help="Copy only the first N messages."
)
def fork(prefix: str, keep: int | None) -> None:
    """Copy a session into a new one, and print its id."""
    all_sessions = open_store().sessions
    session_id = all_sessions.fork(all_sessions.resolve(prefix), keep=keep)
    show_text({"id": session_id}, session_id)


@sessions.command()
@_id_argument
@click.option(
    "--format", "form", type=click.Choice(["markdown", "md", "json"]), help="Markdown by default."
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="A new file to write."
)
def export(prefix: str, form: str | None, output: Path | None) -> None:
    """Print a session as Markdown or JSON."""
    all_sessions = open_store().sessions
    session_id = all_sessions.resolve(prefix)
    form = "json" if global_option("json") else form
    if output:
        export_to_file(all_sessions.get(session_id), output, form)
    elif form == "json":
        say_json(all_sessions.get(session_id).as_json())
    else:
        write(all_sessions.export(session_id))


@sessions.command()
@_id_argument
def delete(prefix: str) -> None:
    """Move a session to the trash."""
    all_sessions = open_store().sessions
    session_id = all_sessions.resolve(prefix)
    all_sessions.delete(session_id)
    note(f"Moved to the trash. To bring it back: mindpane sessions restore {session_id}")


@sessions.command()
@click.argument("prefix", metavar="ID")
def restore(prefix: str) -> None:
    """Bring a session back from the trash, the archive or history."""
    note(f"Restored {open_store().sessions.restore(prefix)}.")


@sessions.command()
@click.option(
    "--policy",
    type=click.Choice(["24h", "7d", "30d", "never"], case_sensitive=False),
    help="For this run only. The default is the setting sessions.archivePolicy.",
)
@click.option("--dry-run", is_flag=True, help="List what would move, and move nothing.")
def archive(policy: str | None, dry_run: bool) -> None:
    """Move idle sessions to sessions/archive/. Pinned and open ones stay.

    An archived session can still be read, and comes back when it is resumed or restored.
    """
    store = open_store()
    policy = policy or store.archive.policy()
    sessions = store.archive.preview(policy) if dry_run else store.archive.apply(policy)
    found = [session.as_json() for session in sessions]
    show(
        found, ((s["id"], s["updated_at"][:10], s["title"]) for s in found), ("id", "used", "title")
    )
    if policy == "never":
        note("The policy is never, so nothing is archived. Choose one with --policy.")
    else:
        note(f"{'Would archive' if dry_run else 'Archived'} {counted(len(found), 'session')}.")
