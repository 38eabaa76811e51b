"""Commands for the project's Markdown files."""

from collections.abc import Callable
from typing import Any

import click

from mindpane.cli.base import FREE_TEXT, command, global_option, group, open_store, text_argument
from mindpane.cli.formation import facts, forget, form, inbox
from mindpane.cli.instructions import changes, check, files, loaded, remember
from mindpane.cli.printing import note, say_json, write
from mindpane.runtime.external_editor import edit_externally
from mindpane_store import ConflictError, Store, UntrustedError
from mindpane_store.files.approvals import Trust
from mindpane_store.files.drafts import Draft
from mindpane_store.files.merge import merge
from mindpane_store.files.text_file import TextFile
from mindpane_store.state.memory.project import MemoryFile

_agent_option = click.option("--agent", metavar="NAME", help="That worker agent's memory instead.")


@group()
def memory() -> None:
    """What agents know about this project, and the notes formed from chats."""


@group()
def context() -> None:
    """The main assistant's standing instructions, and what other agents load."""


def _note_the_project(_: object) -> None:
    """Add the project to the known ones, so that the daily backup finds it from any folder."""
    if click.get_current_context().invoked_subcommand in ("append", "set", "edit", "init"):
        open_store().remember_project()


def _memory_file(store: Store, agent: str | None = None) -> MemoryFile:
    return store.memory if agent is None else store.memory.agent(agent)


def _add_text_commands(
    parent: click.Group, file_of: Callable[..., TextFile], options: Callable[[Any], Any]
) -> None:
    @parent.command("show")
    @options
    def show(**which: str) -> None:
        """Print the text."""
        file = file_of(open_store(), **which)
        text = file.read()
        if global_option("json"):
            say_json({"path": file.path, "exists": file.exists(), "content": text})
        elif file.exists():
            write(text)
        else:
            note(f"{file.path} does not exist yet.")

    @parent.command("append", context_settings=FREE_TEXT)
    @click.argument("text")
    @options
    def append_text(text: str, **which: str) -> None:
        """Add TEXT at the end. `-` reads standard input."""
        file_of(open_store(), **which).append(text_argument(text))

    @parent.command("set", context_settings=FREE_TEXT)
    @click.argument("text")
    @options
    def set_text(text: str, **which: str) -> None:
        """Replace the text; the old stays in history. `-` reads standard input."""
        file_of(open_store(), **which).write(text_argument(text))

    @parent.command("edit")
    @options
    def edit_text(**which: str) -> None:
        """Edit in $VISUAL or $EDITOR. What others write meanwhile is merged in."""
        store = open_store()
        _edit(store, file_of(store, **which))


def _edit(store: Store, file: TextFile) -> None:
    base = file.read()
    typed = edit_externally(base, file.path.name)
    if typed == base:
        note("Nothing changed.")
        return
    # Keep a draft first, so that the typing survives a failed save.
    draft = store.draft(file.path)
    earlier = draft.load()
    draft.save(Draft(base, typed))

    def merged(current: str) -> str:
        if (result := merge(base, typed, current)).conflicts:
            fix = "Your text is kept as a draft: open the file in the app to see both and choose."
            raise ConflictError("the same lines were changed while you edited", fix, file.path)
        return result.text()

    file.update(merged)
    draft.save(earlier) if earlier else draft.discard()


for _group in (memory, context):
    _group.result_callback()(_note_the_project)
_add_text_commands(memory, _memory_file, _agent_option)
_add_text_commands(context, lambda store: store.context, lambda function: function)
for _command in (form, forget, facts, inbox, files, changes, check, remember):
    memory.add_command(_command)
context.add_command(loaded)


@memory.command()
@_agent_option
def init(agent: str | None) -> None:
    """Start the file from the template. Text that is already there stays."""
    file = _memory_file(open_store(), agent)
    is_new = file.init()
    note(f"Created {file.path}." if is_new else f"{file.path} already has text, and is unchanged.")


@command()
@click.option("--yes", is_flag=True, help="Do not ask.")
def trust(yes: bool) -> None:
    """Trust links that lead out of the project, and approve hooks and the notify command."""
    store = open_store()
    root, found = store.project_folder.root, False
    for path in [root, *sorted(root.rglob("*"))]:
        try:
            store.project_folder.guard(path)
        except UntrustedError as problem:
            found = True
            note(f"{problem.path} {problem.cause}.")
            if problem.path and (
                yes or click.confirm("Send it to models, and write to it?", err=True)
            ):
                store.approvals.trust_link(problem.path)
    asked: set[Trust] = set()
    # A file that has just been trusted may import another.
    while waiting := [pair for pair in store.audit.awaiting_trust() if pair[1] not in asked]:
        for path, needed in waiting:
            asked.add(needed)
            if not path.is_relative_to(root.resolve()):
                found = True
                note(f"{path} leads to {needed.target}, outside the project's own content.")
                if yes or click.confirm("Read it, search it and write to it?", err=True):
                    store.approvals.grant(*needed)
    if not (_approve_commands(store, yes) or found):
        note("No link needs your trust, and no command your approval.")


def _approve_commands(store: Store, yes: bool) -> bool:
    from mindpane_agent.tools.hooks import awaiting_approval

    waiting = awaiting_approval(store)
    for wanted in waiting:
        note(f"In {store.settings.path}, {wanted.name} is to run {wanted.occasion}:")
        note(f"  {wanted.command}")
        if yes or click.confirm("Run it as you, on this machine?", err=True):
            store.settings.approvals.grant(wanted)
    return bool(waiting)
