"""Add a line to the instruction files that the chosen agents load."""

import os
import re
from functools import partial
from pathlib import Path

from mindpane_store.agents.registry import installed, require_instructions, with_instructions
from mindpane_store.errors import InvalidValueError
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.project_roots import ProjectRoots
from mindpane_store.files.text_file import with_line
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.loading.entry import PROJECT, USER, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import INSTRUCTIONS
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.memory.project import StandingInstructions, require_text
from mindpane_store.steering.instructions.instructions import Instructions
from mindpane_store.steering.instructions.placement import with_rule

ALL, EVERYWHERE = "all", "everywhere"


def place_names() -> tuple[str, ...]:
    """Return the words that may follow `@` to say where a line goes."""
    return ALL, EVERYWHERE, "project", OWN_SOURCE, *with_instructions()


def split_place(text: str) -> tuple[str, bool, str]:
    """Parse `@KIND @everywhere TEXT` into the kind, whether it says everywhere, and the text."""
    words, known = list[str](), place_names()
    while (match := re.match(r"@([\w-]+)(?:\s+|$)", text, re.I)) and match[1].lower() in known:
        words, text = [*words, match[1].lower()], text[match.end() :]
    agents = [word for word in words if word not in (EVERYWHERE, "project")]
    if len(agents) > 1:
        raise InvalidValueError("that names more than one agent", "Name one, or @all.")
    return next(iter(agents), ALL if words else OWN_SOURCE), EVERYWHERE in words, text


def remember(
    workspace: Workspace, instructions: Instructions, text: str, agent: str, everywhere: bool
) -> Change:
    """Plan to add the line for one agent or for all. A file that several load gets it once."""
    text = require_text(text)
    line = text if text.startswith(("- ", "* ", "#")) else f"- {text}"
    kinds = installed() if agent == ALL else ([agent] if agent != OWN_SOURCE else [])
    if kinds and not everywhere and ProjectRoots().is_shared(workspace.project_dir):
        cause = "this folder is not a project, and agents would load the line in all below it"
        fix = "Run this in the project's folder, or add the line for every project."
        raise InvalidValueError(cause, fix, workspace.project_dir)
    # Those that share AGENTS.md go first, as some others load it when they have no file of theirs.
    kinds.sort(key=lambda kind: require_instructions(kind).rules.remembers[0] != "AGENTS.md")
    change, planned = Change(workspace, "remember a line", []), dict[Path, bytes]()
    for kind in kinds:
        loading = instructions.loaded(kind, probe=Probe(planned))
        written = set(map(os.path.realpath, planned))
        if any(os.path.realpath(file.path) in written for file in loading.files):
            continue
        if path := target_file(loading, everywhere):
            change.edits.append(Edit.of_text(path, partial(_with_new_line, line)))
            planned[path] = change.changed(path, workspace.folder_for(path).read(path)) or b""
        elif agent != ALL:
            where = "every project" if everywhere else "one project"
            cause = f"{loading.agent.title} has no file of instructions for {where}"
            raise InvalidValueError(cause, "Name another place.")
    if agent in (ALL, OWN_SOURCE):
        soul = existing_spelling(workspace.data_dir, "SOUL.md")
        own = soul if everywhere else StandingInstructions(workspace.project_folder).path
        change.edits.append(Edit.of_text(own, lambda old: with_line(old, text)))
    return change


def _with_new_line(line: str, text: str) -> str:
    return text if line in text.split("\n") else with_rule(text, line)


def target_file(loading: Loading, everywhere: bool) -> Path | None:
    """Choose the file for a new line. Prefer one that is loaded, which a new file might shadow."""
    if not (name := loading.rules.remembers[everywhere]):
        return None
    base = loading.home if name.startswith("$/") else loading.project
    usual = loading.probe.path(name.removeprefix("$/"), base)
    scope = USER if everywhere else PROJECT
    loaded = [
        entry.path
        for entry in loading.entries
        if entry.state in (State.LOADED, State.EMPTY)
        and (entry.role, entry.owner.scope, entry.depth) == (INSTRUCTIONS, scope, 0)
        and entry.path.name.startswith(loading.rules.alternatives)
        and entry.path.is_relative_to(loading.probe.home if everywhere else loading.project)
    ]
    may_shadow = usual.name.startswith(loading.rules.alternatives)
    return loaded[0] if may_shadow and loaded and usual not in loaded else usual
