"""The Memory pane's tree: this project, the user's own files, and the other projects."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mindpane.panes.notes import NoteEntry, heading
from mindpane.presentation.formatting import counted, short_path
from mindpane.presentation.instructions import brief_place
from mindpane_store import NotFoundError, Store, StoreError
from mindpane_store.agents.registry import installed, require_instructions
from mindpane_store.files.text_file import TextFile
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.memory.project import TEMPLATE
from mindpane_store.steering.instructions.file import InstructionFile

# These roles are always folded. Files of another kind are folded once there are many.
_FOLDED = {"skill": "Skills", "command": "Commands", "subagent": "Subagents", "style": "Styles"}
_MOST_READERS, _MOST_UNFOLDED = 2, 3
FACTS, INBOX, PROBLEMS, RULES = "new", "inbox", "problems", "rules"
_RECALLED = "Given to the assistant when a message matches it."


class Tree:
    """The tree of files. Every method but `fold` reads files, so call them in a thread."""

    def __init__(self, store: Store) -> None:
        self._store, self._here = store, store.instructions.project
        self._files: list[InstructionFile] = []
        self._changed: set[str] = set()
        self._installed: list[str] = []
        self._open: dict[str, bool] = {}
        self.is_whole, self.problems = False, 0

    def survey(self, everywhere: bool) -> None:
        files = self._store.instructions.files(all_projects=everywhere, waits=False)
        changed = {*map(str, self._store.audit.changed(files))}
        projects = {self._here, *filter(None, (file.project for file in files))}
        for path in sorted(changed - {file.target for file in files}):
            project = max((p for p in projects if path.startswith(f"{p}/")), key=len, default=None)
            scope = "project" if project else "user"
            files.append(InstructionFile(path, [], scope, "", project, 0, path, None, ""))
        self._installed = [OWN_SOURCE, *installed()]
        self._files, self._changed, self.is_whole = files, changed, everywhere

    def entries(self) -> list[NoteEntry]:
        sizes = {file.target: file.tokens for file in self._files}
        near, notes = (
            [self._marked(e, sizes) for e in part] for part in memory_entries(self._store)
        )
        listed = {os.path.realpath(entry.file.path) for entry in (*near, *notes) if entry.file}
        groups: dict[str, list[InstructionFile]] = {self._here: [], "": []}
        for file in self._files:
            if not (file.source == OWN_SOURCE and file.target in listed):
                groups.setdefault(_group(file), []).append(file)
        here = [*near, *self._rows(self._here, groups.pop(self._here), 0)]
        users = [*self._rows("", groups.pop(""), 0), *notes]
        others: list[NoteEntry] = []
        for project in sorted(groups, key=lambda name: not self._has_changes(groups[name])):
            branch = self._branch(project, os.path.basename(project), groups[project], 0)
            others += [branch, *(self._rows(project, groups[project], 1) if branch.is_open else ())]
        views = review_entries(self._store, self.problems)
        parts = {"To review": views, "Yours": users, "Other projects": others}
        return [*here, *(e for name, part in parts.items() if part for e in (heading(name), *part))]

    def nearby(self) -> list[NoteEntry]:
        """Return all that a short name may open: no other project's files, but folded ones too."""
        near, notes = memory_entries(self._store)
        ours = [*near, *notes, *review_entries(self._store, self.problems)]
        listed = {os.path.realpath(entry.file.path) for entry in ours if entry.file}
        theirs = [
            self._entry(file, 0)
            for group in (self._here, "")
            for file in _in_order([file for file in self._files if _group(file) == group])
            if not (file.source == OWN_SOURCE and file.target in listed)
        ]
        return [*ours, *theirs]

    def leading(self) -> str:
        """Return the agent's file to open first in a project that has no memory of ours."""
        own = (f for f in self._files if f.project == self._here and f.source != OWN_SOURCE)
        files = _in_order([file for file in own if file.role not in _FOLDED])
        return files[0].path if files else ""

    def fold(self, branch: NoteEntry) -> None:
        self._open[branch.id] = not branch.is_open

    def reveal(self, argument: str | None) -> str:
        """Unfold the branches above a file, or else the first change, and return its id."""
        if argument is None:
            if first := next((e for e in self.entries() if e.is_changed and e.file), None):
                return first.id
            raise NotFoundError("nothing has changed since you last looked")
        name, line = re.split(r"(?=:\d{1,9}$)|$", argument)[0], re.search(r":\d{1,9}$|$", argument)
        path = os.path.normpath(os.path.join(self._here, os.path.expanduser(name)))
        matches = (file for file in self._files if path in (file.path, file.target))
        file = min(matches, key=lambda file: file.path != path, default=None)
        if not file:
            named = (e for e in self.nearby() if name.casefold() in map(str.casefold, e[:2]))
            if not (entry := next(named, None)):
                fix = "Pick one from the list, or give another project's file by its whole path."
                raise NotFoundError(f"there is no note {name!r} in this project", fix)
            if not (file := next((f for f in self._files if f.path == entry.id), None)):
                return entry.id + (line[0] if line else "")
        self._open |= dict.fromkeys((_group(file), f"{_group(file)}#{_kind(file)}"), True)
        shown = (e.id for e in self.entries() if e.file and str(e.file.path) == file.path)
        return next(shown, file.path) + (line[0] if line else "")

    def _marked(self, entry: NoteEntry, sizes: dict[str, int]) -> NoteEntry:
        real = os.path.realpath(entry.file.path) if entry.file else ""
        size = f"{entry.group or OWN_SOURCE} {_brief(sizes[real]):>4}" if real in sizes else ""
        return entry._replace(group=size or entry.group, is_changed=real in self._changed)

    def _has_changes(self, files: list[InstructionFile]) -> bool:
        return any(file.target in self._changed for file in files)

    def _branch(self, key: str, label: str, files: list[InstructionFile], depth: int) -> NoteEntry:
        """Return a branch. One that holds a change opens by itself, and then stays open."""
        if is_changed := self._has_changes(files):
            self._open.setdefault(key, True)
        branch = NoteEntry(key, label, counted(len(files), "file"), depth=depth)
        return branch._replace(is_open=self._open.get(key, False), is_changed=is_changed)

    def _rows(self, group: str, files: list[InstructionFile], depth: int) -> Iterator[NoteEntry]:
        kinds: dict[str, list[InstructionFile]] = {}
        for file in (files := _in_order(files)):
            kinds.setdefault(_kind(file), []).append(file)
        folded = {
            kind: inside
            for kind, inside in sorted(kinds.items())
            if kind in _FOLDED.values() or (kind and len(inside) > _MOST_UNFOLDED)
        }
        yield from (self._entry(file, depth) for file in files if _kind(file) not in folded)
        for kind, inside in folded.items():
            yield (branch := self._branch(f"{group}#{kind}", kind, inside, depth))
            yield from (self._entry(file, depth + 1) for file in inside if branch.is_open)

    def _entry(self, file: InstructionFile, depth: int) -> NoteEntry:
        path, name = Path(file.path), brief_place(file.path, file.project)
        readers = [kind for kind in file.agents if kind in self._installed] or file.agents
        more = len(readers) - _MOST_READERS
        who = " ".join(readers[:_MOST_READERS]) + (f" +{more}" if more > 0 else "") or "unread"
        about = "untrusted" if file.trust else f"{who} {_brief(file.tokens):>4}"
        titles = ", ".join(k if k == OWN_SOURCE else require_instructions(k).title for k in readers)
        link = f" A link to {short_path(file.target)}." if file.target != file.path else ""
        return NoteEntry(
            file.path,
            _label(file, name),
            about if file.role else "deleted",
            TextFile(self._store.folder_for(path), path),
            f"Read by {titles or 'no agent'}.{link}",
            title=f"{name} · {counted(file.tokens, 'token')}" if file.role else f"{name} · deleted",
            depth=depth,
            is_changed=file.target in self._changed,
            trust=file.trust,
        )


def _in_order(files: list[InstructionFile]) -> list[InstructionFile]:
    return sorted(files, key=lambda f: (f.role == "memory", f.path.count("/"), f.path))


def _kind(file: InstructionFile) -> str:
    """Return the name of the branch that would hold a file, or "" if it is never folded."""
    if file.role in _FOLDED:
        return _FOLDED[file.role]
    if file.role == "memory":
        return f"{file.source} memory"
    name = brief_place(file.path, file.project)
    if found := re.match(r"(.*?\.[\w-]+/(rules|instructions)|\.[\w-]*rules)/", name):
        return found[0]
    is_nested = "/" in name and name[0] not in ".~/"
    return f"**/{os.path.basename(name)}" if is_nested else ""


def _group(file: InstructionFile) -> str:
    """Return the project that a file is listed under. One that is gone is named by its folder."""
    return "" if file.scope == "user" else file.project or file.path.rpartition("/memory/")[0]


def _label(file: InstructionFile, name: str) -> str:
    """Return a file's label, without the part of its path that all files of its kind share."""
    if file.role in _FOLDED:
        return re.sub(
            r".*/(skills?|commands?|prompts|agents?|output-styles|workflows)/|/SKILL\.md$",
            "",
            f"/{name}",
        )
    is_kept_elsewhere = file.scope == "project" and name[0] in "~/" and "/memory/" in name
    return f"memory/{name.rpartition('/memory/')[2]}" if is_kept_elsewhere else name


def _brief(tokens: int) -> str:
    return str(tokens) if tokens < 1000 else f"{tokens / 1000:.{tokens < 9950:d}f}k"


def agent_entry(store: Store, name: str) -> NoteEntry:
    file = store.memory.agent(name)
    return NoteEntry(
        f"memory/{file.path.name}", name, "agent", file, f"Read only by the worker agent {name}."
    )


def topic_entry(store: Store, slug: str) -> NoteEntry:
    file = store.notes.topic(slug)
    return NoteEntry(f"memory/topics/{file.path.name}", slug, "topic", file, _RECALLED)


def memory_entries(store: Store) -> tuple[list[NoteEntry], list[NoteEntry]]:
    """Return two lists: the project's memory, pinned notes and workers; and the user's notes."""
    project = NoteEntry(
        "memory.md",
        "Project memory",
        "",
        store.memory,
        "Read by every worker agent, and by the assistant.",
        "This project has no memory yet. Tab here and press Enter to create it from this "
        "template, or e to edit it first.",
        TEMPLATE,
    )
    notes = [agent_entry(store, name) for name in store.memory.agents()]
    notes += (topic_entry(store, slug) for slug in store.notes.topics())
    for day in store.notes.days():
        file = store.notes.daily(day)
        notes.append(NoteEntry(f"memory/daily/{file.path.name}", day, "daily", file, _RECALLED))
    order = {note_id: place for place, note_id in enumerate(store.pins.ids("note"))}
    notes = [note._replace(pinned=note.id in order) for note in notes]
    notes.sort(key=lambda note: order.get(note.id, len(order)))
    near = [note for note in notes if note.pinned or note.group == "agent"]
    return [project, *near], notes[len(near) :]


def review_entries(store: Store, problems: int) -> list[NoteEntry]:
    return [
        NoteEntry(RULES, "Rules"),
        NoteEntry(PROBLEMS, "Problems", str(problems or "")),
        NoteEntry(INBOX, "Inbox", _waiting(store)),
        NoteEntry(FACTS, "What's new"),
    ]


def _waiting(store: Store) -> str:
    try:
        return str(store.inbox.count() or "")
    except StoreError:
        return "broken"
