"""Changes that wait for the user's approval: other agents' writes, and facts under review."""

import json
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from mindpane_store.errors import InvalidValueError, NotFoundError
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import existing_spelling, resolve_id
from mindpane_store.files.text_file import TextFile
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.collections.collection import Collection
from mindpane_store.state.collections.entry import Entry
from mindpane_store.state.memory.fact import Fact
from mindpane_store.state.memory.facts import Facts
from mindpane_store.state.memory.project import ProjectMemory, StandingInstructions, require_text
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.parsing.dates import iso
from mindpane_store.text.parsing.json_document import json_value
from mindpane_store.text.parsing.records import ANY_CASE, Number, Record, Time, typed_value
from mindpane_store.text.unicode import as_text, well_formed

MOST_PROPOSALS = 1000
MOST_CHARACTERS = 1_000_000


class Proposal(Record):
    """A change that waits for approval. `replaces` is the passage or fact that `text` replaces."""

    id: str
    target: Annotated[Literal["memory", "context", "storage", "fact"], ANY_CASE]
    text: str = ""
    replaces: str = ""
    author: str = ""
    agent: str = ""
    project: str = ""
    key: str = ""
    value: Any = None
    ttl: Number | None = None
    created_at: Time = None
    fact: Fact | None = None

    @property
    def editable(self) -> str:
        """Return the text that the user may edit before accepting the proposal."""
        is_value = self.target == "storage"
        return json.dumps(self.value, ensure_ascii=False) if is_value else self.text

    @property
    def destination(self) -> str:
        if self.fact:
            return self.fact.place if self.fact.kind == "fact" else f"preference {self.fact.topic}"
        if self.target == "memory":
            return f"memory of {self.agent}" if self.agent else "project memory"
        return f"key {self.key}" if self.target == "storage" else "standing instructions"

    def as_json(self) -> dict[str, Any]:
        source = {"fact": self.fact.as_json() if self.fact else None}
        return self.model_dump(mode="json") | source


class Proposals(Record):
    items: list[Proposal] = []


def replace_passage(file: TextFile, passage: str, text: str) -> None:
    """Replace the one place where `passage` occurs."""
    file.update(lambda old: _replaced(old, passage, text, file.path))


def _replaced(old: str, passage: str, text: str, path: Path) -> str:
    passage = passage.replace("\r\n", "\n")
    start = old.find(passage)
    if start < 0:
        fix = "Read the file again and copy the passage exactly."
        raise InvalidValueError("the passage to replace is not in the file", fix, path)
    if old.find(passage, start + 1) >= 0:
        fix = "Give more of the text around it."
        raise InvalidValueError("the passage to replace occurs more than once", fix, path)
    return old.replace(passage, text)


class Inbox:
    def __init__(
        self,
        workspace: Workspace,
        facts: Facts,
        storage: Collection[Entry],
        now: Callable[[], datetime],
    ) -> None:
        self._workspace, self._facts, self._storage, self._now = workspace, facts, storage, now
        self.path = existing_spelling(workspace.data_dir, "inbox.json")
        self.file = JsonFile(workspace.data_folder, self.path, Proposals.interpret)

    def propose(
        self,
        target: Literal["memory", "context"],
        text: str,
        *,
        replaces: str = "",
        author: str,
        agent: str = "",
    ) -> str:
        """Hold an append, or with `replaces` the replacement of one passage. Returns its id."""
        if target not in ("memory", "context") or (agent and target != "memory"):
            fix = "Name `context`, or `memory` with or without an agent."
            raise InvalidValueError(f"there is no such target as {target!r}", fix)
        file = self._text_file("", target, agent)
        if replaces:
            _replaced(file.read(), replaces, text, file.path)
        fields = {
            "text": text if replaces else require_text(text),
            "replaces": replaces,
            "agent": agent,
            "project": str(self._workspace.project_dir),
        }
        return self._add(target, author, {k: well_formed(v) for k, v in fields.items() if v})

    def propose_value(self, key: str, value: Any, *, author: str, ttl: float | None = None) -> str:
        """Hold a write to `store.storage`. `ttl` counts from when it is accepted."""
        if not key.strip() or (ttl is not None and not 0 < ttl < float("inf")):
            fix = "Give a key, and a ttl above 0 seconds or none."
            raise InvalidValueError("that value cannot be stored", fix)
        fields = {"key": well_formed(key), "value": json_value(value)}
        return self._add("storage", author, fields | ({"ttl": ttl} if ttl else {}))

    def count(self) -> int:
        return len(self.list())

    def get(self, prefix: str) -> Proposal:
        items = {item.id: item for item in self.list()}
        return items[resolve_id(prefix.lower(), items, "proposal", "memory inbox")]

    def file_of(self, item: Proposal) -> Path:
        if item.fact:
            return self._facts.files.path_of(item.fact)
        if item.target == "storage":
            return self._storage.path
        return self._text_file(item.project, item.target, item.agent).path

    def accept(self, prefix: str, text: str | None = None) -> Proposal:
        """Apply a proposal, with `text` in place of its own if given. If that fails, it stays."""
        with self._workspace.data_folder.lock():
            item = self.get(prefix)
            with authored_by(MODEL_AUTHOR if item.fact else item.author):
                if item.fact:
                    self._facts.accept(item.fact, text)
                    return item
                # A broken inbox must stop this, or the change would be applied and still be listed.
                self.file.read_strictly()
                self._apply(item, text)
            # Undo skips this note, so it takes back the change itself.
            self._drop(item, "activity")
        return item

    def reject(self, prefix: str) -> Proposal:
        """Reject a proposal. A rejected fact counts as forgotten, so it is not proposed again."""
        with self._workspace.data_folder.lock():
            item = self.get(prefix)
            if item.fact:
                self._facts.forget(item.id)
            else:
                self._drop(item, "reject")
        return item

    def _apply(self, item: Proposal, text: str | None) -> None:
        if item.target == "storage":
            value = item.value if text is None else typed_value(text)
            self._storage.set(item.key, value, ttl=item.ttl)
            return
        if item.project and not os.path.isdir(item.project):
            fix = "Bring it back, or reject the change."
            raise NotFoundError("the project folder is gone", fix, Path(item.project))
        file = self._text_file(item.project, item.target, item.agent)
        text = item.text if text is None else text
        if item.replaces:
            replace_passage(file, item.replaces, text)
        else:
            file.append(text)

    def _text_file(self, project: str, target: str, agent: str) -> TextFile:
        folder = self._workspace.in_project(project).project_folder
        if target == "context":
            return StandingInstructions(folder)
        memory = ProjectMemory(folder, self._now)
        return memory.agent(agent) if agent else memory

    def _add(self, target: str, author: str, fields: dict[str, Any]) -> str:
        if len(as_text(fields)) > MOST_CHARACTERS:
            cause = f"a proposal may have at most {MOST_CHARACTERS:,} characters"
            raise InvalidValueError(cause, "Propose less at a time.")
        proposed = {"target": target, **fields, "author": well_formed(author)}

        def change(raw: dict[str, Any]) -> str:
            rows = raw[key_in(raw, "items")] = pick(raw, "items") or []
            for row in rows:
                if {k: v for k, v in row.items() if k not in ("id", "created_at")} == proposed:
                    return str(row["id"])
            if len(rows) >= MOST_PROPOSALS:
                fix = "Accept or reject some with `mindpane memory inbox`."
                raise InvalidValueError(f"the inbox is full ({len(rows):,})", fix, self.path)
            rows.append(
                {"id": os.urandom(4).hex(), **proposed, "created_at": iso(datetime.now(UTC))}
            )
            return str(rows[-1]["id"])

        with authored_by(author):
            return self.file.edit(change, "activity")

    def _drop(self, item: Proposal, note: str) -> None:
        def change(raw: dict[str, Any], held: Proposals) -> dict[str, Any]:
            pairs = zip(pick(raw, "items") or [], held.items, strict=True)
            return raw | {key_in(raw, "items"): [row for row, it in pairs if it.id != item.id]}

        self.file.transform(change, note)

    def list(self) -> list[Proposal]:
        """Return the proposals oldest first, which is the order to accept them in."""
        facts = {fact.id: fact for fact in self._facts.all()}
        waiting = [
            Proposal(
                id=fact.id,
                target="fact",
                text=fact.text,
                replaces=facts[fact.replaces].text if fact.replaces in facts else "",
                author=fact.model,
                project=fact.project,
                created_at=fact.formed_at,
                fact=fact,
            )
            for fact in facts.values()
            if fact.state == "waiting"
        ]
        items = [*self.file.read().items, *waiting]
        return sorted(items, key=lambda it: it.created_at.timestamp() if it.created_at else 0)
