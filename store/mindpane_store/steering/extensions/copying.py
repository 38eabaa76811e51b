"""Plan to give another agent a skill, a subagent or a command."""

import os
import re
from pathlib import Path

from mindpane_store.activity.git import git
from mindpane_store.errors import ConflictError, InvalidValueError
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.changes.step import Link
from mindpane_store.model.extensions.extension import COMMAND, SKILL, SUBAGENT, Extension
from mindpane_store.model.extensions.finder import SKILL_FILE, Finder
from mindpane_store.model.loading.entry import PROJECT, USER
from mindpane_store.steering.extensions import folders
from mindpane_store.steering.extensions.extensions import Extensions
from mindpane_store.steering.extensions.translation import (
    front_matter_lines,
    lost_fields,
    missing_fields,
    translated,
)
from mindpane_store.text.parsing.encoding import decode_text, encode_text

Place = tuple[Path, str]  # A folder, and the ending of the files in it.


def copy(
    extensions: Extensions, source: Finder, one: Extension, agent: str, *, separate: bool = False
) -> Change:
    """Plan a copy. Unless `separate`, a skill moves to a folder that both read, if there is one."""
    target = extensions.finder(agent)
    title, scope = target.loading.agent.title, PROJECT if one.scope == PROJECT else USER
    if one.kind not in (SKILL, SUBAGENT, COMMAND):
        raise InvalidValueError(
            f"a {one.kind} cannot be copied", "Name a skill, a subagent or a command."
        )
    if one.problem:
        raise InvalidValueError(one.problem, "Correct it first.", one.path)
    kind = SKILL if one.kind == COMMAND and not places_for(target, COMMAND, scope) else one.kind
    if not (places := places_for(target, kind, scope)):
        cause = f"mindpane knows of no folder for a {scope}'s {kind} in {title}"
        raise InvalidValueError(cause, "Name another agent.")
    name = (
        re.sub(
            r"[^\w.-]+",
            "-",
            one.name.partition(":")[2] if one.plugin and ":" in one.name else one.name,
        ).strip(".-")
        or kind
    )
    for other in (other for other in target.found if other.kind in (kind, one.kind)):
        if os.path.realpath(other.path) == os.path.realpath(one.path):
            return Change(extensions.workspace, "", [], [f"{title} reads that very file already"])
        if (other.kind, other.name, other.scope) == (kind, name, scope):
            cause = f"{title} has a {kind} {name!r} already"
            raise ConflictError(cause, "Remove that one first, which can be undone.", other.path)
    change = folders.FolderChange(extensions.workspace, f"copy {name} to {title}", [])
    if lost := ", ".join(lost_fields(one, target)):
        how = "ignores these fields" if one.kind == SKILL else "does not get these fields"
        change.notes.append(f"{title} {how}: {lost}")
    # An agent's own folder comes first, because other agents read a common one too.
    top, ending = min(places, key=lambda place: ".agents" in place[0].parts)
    if one.kind != SKILL:
        path = top / name / SKILL_FILE if kind == SKILL else top / f"{name}{ending}"
        text, notes = translated(one, name, kind, path.suffix, source, target)
        change.notes += notes + ([f"{title} gets it as a skill"] if kind != one.kind else [])
        change.edits.append(folders.create(path, text.encode(errors="replace")))
        return change
    is_linked = one.path.name == SKILL_FILE and one.path.parent.is_symlink()
    if is_linked and scope == USER and not (separate or one.is_parked or missing_fields(one, name)):
        to = os.path.relpath(os.path.realpath(one.path.parent), os.path.realpath(top))
        return folders.planned(
            change.workspace, change.title, [Link(str(top / name), to)], change.notes
        )
    common = [place for place in places if place in places_for(source, SKILL, scope)]
    moves = bool(common) and not separate and _can_move(extensions, one)
    _copy_folder(change, one, (common[0][0] if moves else top) / name, moves=moves)
    if re.search(r"\$\{\w+_(SKILL_DIR|PLUGIN_ROOT)\}|\$\{extensionPath\}", one.body):
        change.notes.append(f"its text names variables that {title} may not set")
    return change


def places_for(finder: Finder, kind: str, scope: str) -> list[Place]:
    rules = getattr(finder.loading.agent, "rules", finder.loading.rules).places
    patterns = type(finder).places or [(rule.role, rule.pattern) for rule in rules]
    found = []
    for pattern in (pattern for its_kind, pattern in patterns if its_kind == kind):
        if pattern.startswith(("~/", "$/")) == (scope == USER):
            base, rest, _ = finder.starts(kind, pattern)[0]
            found.append((base / rest.partition("*")[0], rest.rpartition("*")[2]))
    return found


def _can_move(extensions: Extensions, one: Extension) -> bool:
    """Return True if the skill is the user's alone, and nothing depends on where it is."""
    folder = one.path.parent
    if one.plugin or one.off or one.scope not in (USER, PROJECT) or one.path.name != SKILL_FILE:
        return False
    readers = [c for c in extensions.cells() if c.identity == f"{SKILL} {one.path} "]
    has_links = os.path.realpath(folder) != str(folder) or folders.files_in(folder)[1]
    names_itself = f"{folder.parent.parent.name}/{folder.parent.name}/" in one.body
    return len(readers) == 1 and not (has_links or names_itself or git(folder, "ls-files"))


def _copy_folder(
    change: folders.FolderChange, one: Extension, target: Path, *, moves: bool
) -> None:
    folder, missing = one.path.parent, front_matter_lines(missing_fields(one, target.name))

    def completed(data: bytes) -> bytes:
        text, count = re.subn(r"\A\s*---[ \t]*\n", lambda m: m[0] + missing, decode_text(data))
        return encode_text(text if count else f"---\n{missing}---\n\n{text}", data)

    files, links = folders.files_in(folder) if one.path.name == SKILL_FILE else ([], [])
    others = [
        path for path in files if path != one.file and ".git" not in path.relative_to(folder).parts
    ]
    edits: list[Edit] = [
        folders.copy(one.file, target / SKILL_FILE, completed if missing else bytes)
    ]
    change.edits += edits + [
        folders.copy(path, target / path.relative_to(folder)) for path in others
    ]
    change.notes += (f"the link {link} is not copied" for link in links if link != one.file)
    if moves:
        change.edits += map(folders.delete, [one.file, *others])
        change.emptied.append(folder)
        change.notes.append(f"it moves to {target}, which both agents read, and others may too")
