"""Plan to switch an extension on or off, to edit a hook, or to remove one."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mindpane_store.activity.git import git
from mindpane_store.errors import ConflictError, InvalidValueError
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.changes.step import Link, Rename, Unlink
from mindpane_store.model.extensions.extension import (
    BUILT_IN,
    MANAGED,
    PARKED,
    SKILL,
    SWITCHED_OFF,
    Extension,
    Hook,
)
from mindpane_store.model.extensions.finder import SKILL_FILE, Finder
from mindpane_store.model.extensions.switches import list_at, list_edit, put_value
from mindpane_store.model.mcp.hooks import handlers
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.extensions import folders
from mindpane_store.steering.extensions.discovery import own_state, parking_file
from mindpane_store.steering.extensions.extensions import Extensions
from mindpane_store.steering.extensions.table import Cell
from mindpane_store.text.masking import MASK, redact
from mindpane_store.text.parsing.config_document import Settings
from mindpane_store.text.secret_rules import ERASED

# A link to a skill's folder is parked as a link to its file, which is told by this ending.
_IN_LINKED_FOLDER = f"/./{SKILL_FILE}"


@dataclass
class _OwnSwitch(Change):
    """Our assistant's switches are rows of a collection, which has its own way of saving."""

    file: Path = Path()
    save: Callable[[], object] = object

    def diffs(self) -> dict[Path, str]:
        return {self.file: f"+{self.title}\n"}

    def apply(self) -> list[Path]:
        self.save()
        return [self.file]


def set_enabled(
    extensions: Extensions, finder: Finder, one: Extension, enabled: bool, *, for_all: bool = True
) -> Change:
    """Plan the switch. Without `for_all`, refuse one that other agents would lose it by."""
    workspace, title = extensions.workspace, f"{'enable' if enabled else 'disable'} {one.name}"
    if enabled and one.off not in ("", SWITCHED_OFF):
        cause = f"the {one.kind} {one.name!r} cannot be switched on: {one.off}"
        raise InvalidValueError(cause, "Put that right first.", one.path)
    if enabled == (not one.off) and (enabled or one.off == SWITCHED_OFF):
        return Change(workspace, title, [])
    if one.agent == OWN_SOURCE:
        states, key = own_state(workspace, one)
        row = {"enabled": enabled} | (
            {"loaded": False} if one.kind == SKILL and not enabled else {}
        )
        return _OwnSwitch(workspace, title, [], file=states.path, save=lambda: states.set(key, row))
    edits = switch_edits(extensions, finder, one, enabled)
    notes = team_notes(extensions.project, edits)
    if (one.is_parked or not one.switch) and any(isinstance(edit, Edit) for edit in edits):
        notes += (others := _other_readers(extensions, one))
        if others and not (enabled or for_all):
            cause = f"{finder.loading.agent.title} has no switch for {one.name!r}, so its file "
            cause += f"would be parked, and {others[0]}"
            raise InvalidValueError(cause, "Add --for-all if you want that.", one.path)
    return folders.planned(workspace, title, edits, notes)


def switch_edits(
    extensions: Extensions, finder: Finder, one: Extension, enabled: bool
) -> Sequence[folders.Work]:
    """Use the agent's own switch if it has one, and otherwise park the extension."""
    if one.switch and not one.is_parked:
        edits = one.switch(enabled)
        if fixed := next((edit.path for edit in edits if edit.path in finder.managed), None):
            cause = f"the {one.kind} {one.name!r} is switched by your organisation"
            raise InvalidValueError(cause, "Ask whoever manages this machine.", fixed)
        return edits
    _require_own(one, "switched by itself")
    if hook := one.hook:
        parked = _parking_edit(extensions, one, hook, is_parked=not enabled)
        if enabled and ERASED in hook.command:
            raise InvalidValueError("part of its command was erased", "Add the hook again.")
        return [parked, _put_back(one.path, hook) if enabled else _take_out(one.path, hook)]
    if one.is_inline:
        cause = f"{finder.loading.agent.title} has no switch for the {one.kind} {one.name!r}"
        raise InvalidValueError(cause, "Remove it instead; that can be undone.", one.path)
    target = one.path if enabled else one.path.with_name(one.path.name + PARKED)
    # An edit would reach through a link, to a file that others may need.
    link, folder = _link_to(one.file), one.path.parent
    if link == folder and not (enabled or one.aliases):
        inside = os.path.join("..", os.readlink(folder)) + _IN_LINKED_FOLDER
        return [Unlink.of(folder), Link(str(target), inside, str(folder.parent))]
    if link == one.file and enabled and (to := os.readlink(link)).endswith(_IN_LINKED_FOLDER):
        back = to.removesuffix(_IN_LINKED_FOLDER).removeprefix("../")
        return [Unlink.of(link, str(folder.parent)), Link(str(folder), back)]
    if link == one.file:
        return [Rename(str(link), str(target))]
    return [folders.copy(one.file, target), folders.delete(one.file)]


def affects_others(extensions: Extensions, one: Extension) -> bool:
    """Return True if switching it off would park a file that another agent loads too."""
    return not one.switch and bool(_readers(extensions, one))


def remove(extensions: Extensions, finder: Finder, one: Extension) -> Change:
    _require_own(one, "removed by itself")
    edits: Sequence[folders.Work]
    emptied, notes = [], _other_readers(extensions, one)
    if one.hook and one.agent == OWN_SOURCE:
        raise InvalidValueError("that hook is in the setting hooks", "Remove it in /hooks.")
    if one.hook and one.is_parked:
        edits = [_parking_edit(extensions, one, one.hook, is_parked=False)]
    elif one.hook:
        after = finder.after_hook_removal(one)
        edits = [_take_out(one.path, one.hook, keeps_group=bool(after)), *after]
    elif one.removal:
        edits = one.removal()
    elif (top := _top_of(one)).is_symlink():
        edits, notes = _unlink(one, top)
    else:
        files, links = folders.files_in(top) if top.is_dir() else ([top], [])
        inner = [o.path.parent for o in finder.found if o.path.name == SKILL_FILE and not o.plugin]
        nested = [folder for folder in inner if folder != top and folder.is_relative_to(top)]
        own = [f for f in (*files, *links) if not any(map(f.is_relative_to, nested))]
        if one.file in links:
            notes = []
        else:  # The links to it would be left broken.
            ways = [*one.aliases, *(Path(cell.path) for cell in _readers(extensions, one))]
            own += sorted({*filter(None, map(_link_to, ways))})
        edits, emptied = [Unlink.of(f) if f.is_symlink() else folders.delete(f) for f in own], [top]
    notes += team_notes(extensions.project, edits)
    change = folders.planned(extensions.workspace, f"remove {one.name}", edits, notes)
    change.emptied = emptied
    return change


def _top_of(one: Extension) -> Path:
    return one.path.parent if one.path.name == SKILL_FILE or "folder" in one.fields else one.file


def _link_to(file: Path) -> Path | None:
    """Return the link by which an agent reaches this file: itself, or a skill's folder."""
    places = [file.parent, file] if file.name.removesuffix(PARKED) == SKILL_FILE else [file]
    return next(filter(Path.is_symlink, places), None)


def _unlink(one: Extension, link: Path) -> tuple[list[folders.Work], list[str]]:
    """Delete the agent's link, and keep what it points at, which others may need."""
    work: list[folders.Work] = [Unlink.of(link)]
    notes = [f"only the link goes, and {os.path.realpath(link)} stays"]
    if one.aliases and one.switch:
        work += one.switch(False)
        notes.append(f"it is also read from {one.aliases[0]}, so it is switched off too")
    elif one.aliases:
        notes.append(f"it is still read from {one.aliases[0]}")
    return work, notes


def set_command(extensions: Extensions, one: Extension, command: str) -> Change:
    """Plan to change what a hook runs. A mask in `command` stands for the secret that it hid."""
    _require_own(one, "edited")
    hook = one.hook
    key = hook and next((k for k, v in hook.handler.items() if v == hook.command), None)
    if not (hook and key) or one.is_parked:
        raise InvalidValueError(
            "this hook cannot be edited here", "Switch it on, or edit its file.", one.path
        )

    if MASK in command:
        shown = redact(hook.command, MASK)
        secrets = re.fullmatch(
            "(.+?)".join(map(re.escape, shown.split(MASK))), hook.command, re.DOTALL
        )
        if not secrets or command.count(MASK) != shown.count(MASK):
            raise InvalidValueError(
                "it is unclear which secret is meant", f"Keep every {MASK}, or none."
            )
        for secret in secrets.groups():
            command = command.replace(MASK, secret, 1)

    def change(settings: Settings) -> None:
        _locate(settings, one.path, hook)[1][key] = command

    edits = [Edit.of_settings(one.path, change)]
    return Change(
        extensions.workspace, f"edit {one.name}", edits, team_notes(extensions.project, edits)
    )


def set_text(extensions: Extensions, one: Extension, old: str, new: str) -> Change:
    """Plan to save an edit of an extension's file."""

    def change(now: str) -> str:
        if now != old:
            raise ConflictError("was changed meanwhile", "Edit it again.", one.file)
        return new

    return Change(extensions.workspace, f"edit {one.name}", [Edit.of_text(one.file, change)])


def team_notes(project: Path, edits: Sequence[folders.Work]) -> list[str]:
    """Warn of the edited files that git tracks."""
    inside = {str(edit.path) for edit in edits if Path(edit.path).is_relative_to(project)}
    tracked = git(project, "ls-files", "--", *inside).splitlines() if inside else []
    named = ", ".join(tracked[:3]) + (", and more" if tracked[3:] else "")
    return (
        [f"git tracks {named}, so your team gets this change if you commit it"] if tracked else []
    )


def _require_own(one: Extension, done: str) -> None:
    cause = f"the {one.kind} {one.name!r} cannot be {done}"
    if one.plugin:
        fix = f"Switch off or remove {one.plugin}."
        raise InvalidValueError(f"{cause}, as it comes with a plugin", fix)
    if one.scope in (MANAGED, BUILT_IN):
        raise InvalidValueError(f"{cause}, as it is {one.scope}", "It is not yours.", one.path)


def _readers(extensions: Extensions, one: Extension) -> list[Cell]:
    identity = f"{one.kind} {os.path.realpath(one.path)} "
    return [c for c in extensions.cells() if c.identity == identity and c.agent != one.agent]


def _other_readers(extensions: Extensions, one: Extension) -> list[str]:
    others = [cell.agent for cell in _readers(extensions, one)]
    return [f"this also holds for {', '.join(others)}, which read the same file"] if others else []


def _parking_edit(extensions: Extensions, one: Extension, hook: Hook, *, is_parked: bool) -> Edit:
    entry = [{"scope": one.scope, "event": hook.event, "group": hook.group, "hook": hook.handler}]
    add, drop = (entry, []) if is_parked else ([], entry)
    return list_edit(parking_file(extensions.workspace), (one.agent, str(one.path)), add, drop)


def _group_of(entry: object) -> object:
    if isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
        return {key: value for key, value in entry.items() if key != "hooks"}
    return None


def _locate(settings: Settings, path: Path, hook: Hook) -> tuple[Settings, Settings]:
    """Return the entry that holds a hook, and the hook, in the file as it is now."""
    for entry in list_at(settings, ("hooks", hook.event)):
        for handler in handlers(entry) if _group_of(entry) == hook.group else ():
            if isinstance(handler, dict) and handler == hook.handler:
                return entry, handler
    raise ConflictError("that hook was changed meanwhile", "Try again.", path)


def _take_out(path: Path, hook: Hook, *, keeps_group: bool = False) -> Edit:
    def change(settings: Settings) -> None:
        entry, handler = _locate(settings, path, hook)
        if entry is not handler:
            entry["hooks"].remove(handler)
        if entry is handler or not (entry["hooks"] or keeps_group):
            kept = [other for other in list_at(settings, keys) if other is not entry]
            put_value(settings, keys, kept, path)

    keys = "hooks", hook.event
    return Edit.of_settings(path, change)


def _put_back(path: Path, hook: Hook) -> Edit:
    def change(settings: Settings) -> None:
        entries = list_at(settings, keys := ("hooks", hook.event))
        group = next((entry for entry in entries if _group_of(entry) == hook.group), None)
        if hook.group is None:
            entries += [] if hook.handler in entries else [hook.handler]
        elif not group:
            entries.append(hook.group | {"hooks": [hook.handler]})
        elif hook.handler not in group["hooks"]:
            group["hooks"].append(hook.handler)
        put_value(settings, keys, entries, path)

    return Edit.of_settings(path, change)
