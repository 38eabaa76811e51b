"""Decide what becomes of each log of an archive: it is new, known, longer, or has parted ways.

Logs are compared line by line, without their addresses. Of a session that went on in both places,
the archive's version gets an id that differs only in its first characters. That is how the two
know each other when either travels again.
"""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, islice, takewhile, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.files.changes.log_steps import Extend
from mindpane_store.model.projects.addresses import (
    Changes,
    Keys,
    fields_at,
    put_at,
    record_in,
    spliced,
)
from mindpane_store.model.projects.arrival import GROWN, NEW, SAME, TWIN, Arrival
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.item import PART, SESSION, Item

_OWN_CHARACTERS = 8  # Of an id. The rest is shared with the other versions of its session.
_UUID_LENGTH = 36
_OLDEST_SECONDS = 20 * 86_400  # An agent may delete a log that is a month old when it starts.


class _Placed(NamedTuple):
    """A session of the archive, with its id, its file and its lines here."""

    id: str
    path: Path
    lines: Callable[[], Iterator[bytes]]


class _Comparison(NamedTuple):
    """The first `shared` lines agree. `parting` is the archive's next line, if both go on."""

    outcome: str
    shared: int
    parting: bytes = b""


class ArrivingLogs:
    def __init__(self, binding: Binding, plan: Arrival, items: Sequence[Item]) -> None:
        self._binding, self._plan = binding, plan
        self._sessions = self._by_id(items)
        self._parts = [item for item in items if binding.kind_of(item.name) == PART]
        self._families: dict[str, dict[str, Item]] = defaultdict(dict)
        for name, item in self._by_id([*binding.items(plan.folders, binding.homes)]).items():
            self._families[_family(name)][name] = item
        self._placed: dict[str, _Placed] = {}
        self._begun: set[str] = set()
        self._extended: set[Path] = set()

    def add_to_plan(self) -> None:
        for name in sorted(self._sessions, key=lambda name: self._sessions[name].name):
            self._place(name)
        for item in self._parts:
            self._place_part(item)

    def _by_id(self, items: Sequence[Item]) -> dict[str, Item]:
        logs = (item for item in items if self._binding.kind_of(item.name) == SESSION)
        return {self._binding.session_of(item): item for item in logs}

    def _place(self, name: str) -> None:
        item, plan = self._sessions[name], self._plan
        if name in self._begun or self._is_erased(item):
            return None
        self._begun.add(name)
        plan.on_read()
        if (base := self._pointer_in(record_in(next(item.lines(), b"")))[0]) in self._sessions:
            self._place(base)
        versions = self._families[_family(name)]
        if (usual := self._path_of(item, name, name)).exists():
            versions.setdefault(name, Item.of(plan.project, usual, usual.parent))
        found = {own: self._compare(item, version) for own, version in versions.items()}
        for outcome in (SAME, GROWN):
            for own in sorted(found, key=lambda own: own != name):
                path = versions[own].path
                if path and found[own].outcome == outcome and self._can_be(outcome, path):
                    return self._settle(name, own, path, found[own])
        own, outcome = name, TWIN if found else NEW
        while own in versions or self._path_of(item, name, own) in self._extended:
            parting = found[own].parting if own in found else b""
            digest = hashlib.sha256(own.encode() + parting).hexdigest()
            own = digest[:_OWN_CHARACTERS] + _family(name)
        if found:
            title = self._binding.agent.title
            plan.notes.append(f"{title}'s {name} went on in both places; the archive's is {own}")
        return self._settle(name, own, self._path_of(item, name, own), _Comparison(outcome, 0))

    def _can_be(self, outcome: str, path: Path) -> bool:
        return outcome == SAME or not (path in self._extended or path.suffix == ".zst")

    def _settle(self, name: str, own: str, path: Path, found: _Comparison) -> None:
        item = self._sessions[name]
        self._placed[name] = _Placed(own, path, self._write(item, path, found))
        self._plan.outcomes[self._binding.agent.kind, found.outcome] += 1
        if item.title:
            self._binding.give_title(path, self._plan.erased.text(item.title), self._plan)

    def _place_part(self, item: Item) -> None:
        """Put a subagent's log beside its session, wherever that is."""
        if not (session := self._placed.get(name := self._binding.session_of(item))):
            return
        directory = session.path.parents[self._sessions[name].name.count("/")]
        path = directory / self._binding.renamed(item.name, name, session.id)
        found = _Comparison(NEW, 0)
        if path.exists():
            found = self._compare(item, Item.of(item.folder, path, directory))
        if found.outcome == TWIN:
            self._plan.notes.append(f"{path} differs from the archive's, and stays as it is")
        elif path not in self._extended and not self._is_erased(item):
            self._write(item, path, found)

    def _write(self, item: Item, path: Path, found: _Comparison) -> Callable[[], Iterator[bytes]]:
        """Plan to add what the file lacks. Return a function that gives its lines afterwards."""
        is_there = found.outcome in (SAME, GROWN)
        present = Item.of(item.folder, path, path.parent).lines if is_there else lambda: iter(())
        if found.outcome == SAME:
            return present

        def added() -> Iterator[bytes]:
            return (self._rebound(line, path) for line in islice(item.lines(), found.shared, None))

        def content() -> Iterator[bytes]:
            is_open = any(not line.endswith(b"\n") for line in present())
            return chain([b"\n"] if is_open else [], added())

        modified = min(max(item.modified, time.time() - _OLDEST_SECONDS), time.time())
        start, root = path.stat().st_size if is_there else None, str(self._binding.homes[0].parent)
        step = Extend(str(path), start, root, _content=content, _modified=modified)
        if self._binding.pointer:
            step.heirs = str(self._binding.homes[0])
            step.name = self._binding.session_of(Item(item.folder, path.name, present, 0))
        self._plan.steps.append(step)
        self._extended.add(path)
        return lambda: chain(islice(present(), found.shared), added())

    def _path_of(self, item: Item, name: str, own: str) -> Path:
        renames = {old: new.id for old, new in self._placed.items()} | {name: own}
        within = item.name
        for old, new in renames.items():  # A name may also hold the id of an earlier log.
            within = within if old == new else self._binding.renamed(within, old, new)
        return self._binding.directory_for(self._plan.here(item.folder), self._plan) / within

    def _is_erased(self, item: Item) -> bool:
        stem = Path(item.name).name.partition(".json")[0]
        return f"{self._binding.agent.kind}/{stem}" in self._plan.erased.logs

    def _compare(self, item: Item, present: Item) -> _Comparison:
        shared, scrub = 0, self._plan.erased.file
        for theirs, ours in zip_longest(item.lines(), present.lines()):
            if theirs is None:
                break
            if ours is None:
                return _Comparison(GROWN, shared)
            if theirs != ours and self._bare(scrub(theirs) or b"") != self._bare(
                scrub(ours) or b""
            ):
                return _Comparison(TWIN, shared, repr(self._bare(theirs)).encode())
            shared += 1
        return _Comparison(SAME, shared)

    def _bare(self, line: bytes) -> object:
        """Return what a line says, less all that differs from one machine to another."""
        binding, record = self._binding, record_in(line)
        for pattern in (
            *binding.addresses,
            *binding.ids,
            *binding.approvals,
            *(binding.pointer or ()),
        ):
            for keys, _ in [*fields_at(record, pattern)]:
                put_at(record, keys, None)
        return record or line.strip()

    def _rebound(self, line: bytes, path: Path) -> bytes:
        line = self._plan.erased.file(line) or b""
        if not path.suffix.startswith(".json"):
            return line
        result = spliced(line, partial(self._changes, path))
        if any(self._allowances(record := record_in(result))):  # It could not be done in place.
            for keys, _, safe in [*self._allowances(record)]:
                put_at(record, keys, safe)
            return json.dumps(record, separators=(",", ":")).encode() + b"\n"
        return result

    def _changes(self, path: Path, record: dict[str, Any]) -> Changes:
        for keys, old in _texts(record, self._binding.addresses):
            is_log = old.endswith(".jsonl")  # It names the log that this one was forked from.
            new = str(path.with_name(Path(old).name)) if is_log else self._plan.here(old)
            yield from [(keys, old, new)] if new != old else ()
        for keys, old in _texts(record, self._binding.ids):
            if old in self._placed and self._placed[old].id != old:
                yield keys, old, self._placed[old].id
        yield from (change for change in self._allowances(record) if type(change[1]) is str)
        base, offset = self._pointer_in(record)
        if self._binding.pointer and base in self._placed:
            ends = accumulate(map(len, self._sessions[base].lines()))
            count = sum(1 for _ in takewhile(lambda end: end <= offset, ends))
            new_offset = sum(map(len, islice(self._placed[base].lines(), count)))
            yield self._binding.pointer[0], base, self._placed[base].id
            yield self._binding.pointer[1], offset, new_offset

    def _allowances(self, record: dict[str, Any]) -> Changes:
        for pattern, safe in self._binding.approvals.items():
            yield from ((k, v, safe) for k, v in fields_at(record, pattern) if v and v != safe)

    def _pointer_in(self, record: dict[str, Any]) -> tuple[str, int]:
        with suppress(ValueError):
            base, offset = (
                v for keys in self._binding.pointer or () for _, v in fields_at(record, keys)
            )
            if type(base) is str and type(offset) is int:
                return base, offset
        return "", 0


def _family(session_id: str) -> str:
    """Return the end that a session's versions share. That of a short id is all of it."""
    is_shared = len(session_id) >= _UUID_LENGTH or session_id[_OWN_CHARACTERS:].startswith("--")
    return session_id[_OWN_CHARACTERS:] if is_shared else f"--{session_id}"


def _texts(record: dict[str, Any], patterns: Sequence[Keys]) -> Iterator[tuple[Keys, str]]:
    found = (pair for pattern in patterns for pair in fields_at(record, pattern))
    return ((keys, value) for keys, value in found if type(value) is str)
