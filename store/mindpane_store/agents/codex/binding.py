"""What ties Codex to a folder: its logs, its list of threads, and its trust.

Forks and `thread_history_*.sqlite` point at byte offsets in the logs, so those follow as well.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.agents.codex.lineage import id_in
from mindpane_store.agents.codex.sessions import TITLES, titles_in
from mindpane_store.agents.formats.project_folders import logs_in
from mindpane_store.agents.formats.rows import changed_rows, is_writable
from mindpane_store.files.change import Edit
from mindpane_store.files.changes.log_steps import Rewrite
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.model.projects.addresses import (
    Changes,
    lines_of,
    mapping,
    record_in,
    splices_in,
)
from mindpane_store.model.projects.arrival import Arrival
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.item import (
    SESSION,
    Item,
)
from mindpane_store.model.projects.relocation import Relocation
from mindpane_store.model.sessions.fields import object_of, text_of

_BASE_OFFSET = "payload", "history_base", "end_byte_offset"
_OFFSETS = {
    "thread_turns": ("rollout_byte_offset", "rollout_end_byte_offset"),
    "thread_history_projection_state": ("next_rollout_byte_offset",),
}
_READING = {"path": {"type": "special", "value": {"kind": "root"}}, "access": "read"}
_CAUTIOUS = {
    "approval_policy": "on-request",
    "sandbox_policy": {"type": "read-only"},
    "permission_profile": {
        "type": "managed",
        "file_system": {"type": "restricted", "entries": [_READING]},
        "network": "restricted",
    },
    "active_permission_profile": None,
    "file_system_sandbox_policy": None,
}
_SETTINGS = "session_meta", "turn_context", "thread_settings_applied"


class Rollout(NamedTuple):
    """One log. It inherits the first `offset` bytes of the rollout `base`."""

    path: Path
    id: str
    folder: str
    base: str
    offset: int


class CodexBinding(Binding):
    configs = ("config.toml",)
    project_configs = (".codex/config.toml",)
    addresses = tuple(
        ("payload", *within, *keys)
        for within in ((), ("thread_settings",))
        for keys in (("cwd",), ("runtime_workspace_roots", "*"), ("workspace_roots", "*"))
    )
    travelling = {SESSION: r"(?:archived_)?sessions/(?:\d{1,4}/){0,3}rollout-[\w-]{1,150}\.jsonl"}
    ids = tuple(("payload", key) for key in ("id", "session_id", "thread_id", "forked_from_id"))
    pointer = ("payload", "history_base", "thread_id"), _BASE_OFFSET
    # A resumed thread goes on with the permissions that its log has.
    approvals = {
        ("payload", *within, key): safe
        for within in ((), ("thread_settings",))
        for key, safe in _CAUTIOUS.items()
    }

    def items(self, folders: ProjectFolders, homes: Sequence[Path]) -> Iterator[Item]:
        """Yield the project's logs, and any others on which its forks build."""
        found = {r.id: (home, r) for home in reversed(homes) for r in _rollouts(home)}
        wanted = [name for name, (_, rollout) in found.items() if rollout.folder in folders]
        for name in wanted:
            home, rollout = found[name]
            wanted += [rollout.base] if rollout.base in found and rollout.base not in wanted else []
            title = titles_in(str(home)).get(id_in(rollout.path.name), "")
            yield Item.of(rollout.folder, rollout.path, home)._replace(title=title)

    def give_title(self, log: Path, title: str, plan: Arrival) -> None:
        thread, now = id_in(log.name), datetime.now(UTC).isoformat()
        line = json.dumps({"id": thread, "thread_name": title, "updated_at": now}).encode()

        def added(data: bytes | None) -> bytes | None:
            if data and thread.encode() in data:  # Each log of a thread brings its title.
                return data
            return (data.removesuffix(b"\n") + b"\n" if data else b"") + line + b"\n"

        if thread not in titles_in(str(self.homes[0])):
            plan.edits.append(Edit(self.homes[0] / TITLES, added))

    def session_of(self, item: Item) -> str:
        return rollout_id(Path(item.name).name)

    def move_sessions(self, plan: Relocation) -> bool:
        rollouts = [r for home in (*self.homes, self.copies) for r in _rollouts(home)]
        databases = [*self._databases("state"), *self._databases("thread_history")]
        is_used = any(plan.holds(rollout.folder) for rollout in rollouts)
        if is_used and not all(is_writable(path, self.agent, plan.notes) for path in databases):
            return False
        by_id = {rollout.id: rollout for rollout in reversed(rollouts)}

        @cache
        def rewrite(rollout: Rollout, heirs: frozenset[str]) -> Rewrite:
            offset, base = rollout.offset, by_id.get(rollout.base)
            if base and base.id not in heirs:  # A damaged log may name itself.
                offset = rewrite(base, heirs | {base.id}).shifted(offset)
            if offset == rollout.offset and not plan.holds(rollout.folder):
                return Rewrite(str(rollout.path), [])
            plan.on_read()
            find = partial(self._changes, plan, offset)
            return Rewrite.of(rollout.path, splices_in(lines_of(rollout.path), find))

        steps = {rollout: rewrite(rollout, frozenset()) for rollout in rollouts}
        for rollout, step in steps.items():
            step.heirs, step.name = str(self.homes[0] / "sessions"), rollout.id
            plan.steps += [step] if step.swaps else []
        if is_used:
            self._move_rows(plan, {name: steps[rollout] for name, rollout in by_id.items()})
        return True

    def _changes(self, plan: Relocation, offset: int, record: dict[str, Any]) -> Changes:
        payload = object_of(record.get("payload"))
        if is_settings(record):  # A command's event also has a `cwd`, which is part of the talk.
            yield from mapping(self.addresses, plan.moved)(record)
            old = object_of(payload.get("history_base")).get(_BASE_OFFSET[-1], offset)
            if old != offset:
                yield _BASE_OFFSET, old, offset

    def _move_rows(self, plan: Relocation, rewrites: dict[str, Rewrite]) -> None:
        def moved(row: dict[str, Any], value: Any) -> Any:
            return plan.moved(value) if isinstance(value, str) else value

        def shifted(row: dict[str, Any], value: Any) -> Any:
            step = rewrites.get(row["thread_id"])
            return step.shifted(value) if step and type(value) is int else value

        for path in self._databases("state"):
            plan.steps += changed_rows(path, {"threads": ("cwd",)}, moved)
        for path in self._databases("thread_history"):
            plan.steps += changed_rows(path, _OFFSETS, shifted)

    def _databases(self, name: str) -> list[Path]:
        return [path for home in self.homes for path in sorted(home.glob(f"{name}_*.sqlite"))]


def is_settings(record: dict[str, Any]) -> bool:
    kinds = record.get("type"), object_of(record.get("payload")).get("type")
    return any(kind in _SETTINGS for kind in kinds)


def _rollouts(home: Path) -> Iterator[Rollout]:
    for log in (*logs_in(home / "sessions"), *logs_in(home / "archived_sessions")):
        meta = object_of(record_in(next(lines_of(log), b"")).get("payload"))
        base = object_of(meta.get("history_base"))
        offset = base.get(_BASE_OFFSET[-1])
        yield Rollout(
            log,
            rollout_id(log.name),
            text_of(meta.get("cwd")),
            text_of(base.get("thread_id")),
            offset if type(offset) is int else 0,
        )


def rollout_id(name: str) -> str:
    """Return the id by which other logs name this one. A thread's first has the thread's own."""
    thread = id_in(name)
    return name.partition(".")[0].partition(f"{thread}_")[2] or thread
