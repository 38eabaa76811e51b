"""`facts.json`: what formation has learnt, from which message, and which turns it has read.

A formation is recorded here in one write, and only then copied into the notes. So a crash
leaves either nothing or work that `settle` finishes, and never a fact without its source.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mindpane_store.errors import NotFoundError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import existing_spelling, resolve_id
from mindpane_store.state.memory.fact import FOLLOW_UP_CONTEXT, Fact, FactsRecord
from mindpane_store.state.memory.fact_files import FactFiles
from mindpane_store.state.memory.project import require_text
from mindpane_store.state.proactive import ProactiveFile
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.masking import redact
from mindpane_store.text.phrases import fingerprint, overlap, plain_line, sentences
from mindpane_store.text.plurals import counted

# Undo skips a version with this note, so it takes back the fact's note and not this record.
_NOT_FOR_UNDO = "activity"
_RESTATES = 0.6
_LIVE = ("pending", "kept")


class Forgotten(NamedTuple):
    """The facts that were forgotten, older ones that came back, and `edited` ones that stay."""

    facts: list[Fact]
    restored: list[Fact]
    edited: list[Fact]

    def __str__(self) -> str:
        what = counted(len(self.facts), "memory", "memories")
        if len(self.facts) == 1:
            what = f"“{plain_line(self.facts[0].statement, 80)}”"
        lines = [f"Forgot {what}." if self.facts else "Nothing from it is in memory."]
        lines += (f"Brought back what it had replaced: {fact.statement}" for fact in self.restored)
        for fact in self.edited:
            lines.append(f"You edited {fact.id}, so it stays in {fact.place}; delete it there.")
        return "\n".join(lines)


class Facts:
    def __init__(self, folder: Folder, files: FactFiles, proactive: ProactiveFile) -> None:
        self._folder, self.files, self._proactive = folder, files, proactive
        self.path = existing_spelling(folder.root, "facts.json")
        self.file = JsonFile(self._folder, self.path, FactsRecord.interpret)

    def all(self) -> list[Fact]:
        """Return the facts in every state, oldest first."""
        return self.file.read().facts

    def remembered(self) -> list[Fact]:
        """Return the facts in force, newest first, less those whose lines were deleted by hand."""
        kept = [fact for fact in reversed(self.all()) if fact.state == "kept"]
        return self.files.still_there(kept)

    def get(self, prefix: str) -> Fact:
        known = {fact.id: fact for fact in self.all() if fact.state != "forgotten"}
        return known[resolve_id(prefix.lower(), known, "fact", "memory facts")]

    def as_last_worded(self, prefix: str) -> Fact:
        """Return a fact by id. A forgotten one gets the words that history still holds."""
        known = {fact.id: fact for fact in self.all()}
        fact = known[resolve_id(prefix.lower(), known, "fact", "memory facts")]
        journal = self._folder.journal(self.path)
        for version in reversed(journal.versions()):
            if fact.state == "forgotten":
                with suppress(StoreError):
                    earlier = self.file.check(journal.content(version.number) or b"{}").facts
                    fact = next((other for other in earlier if other.id == fact.id), fact)
        if fact.state == "forgotten":
            fix = "To be sure, give its words to `mindpane erase`."
            raise NotFoundError(f"history no longer has the words of the fact {fact.id}", fix)
        return fact

    def restatements(self, fact: Fact) -> list[str]:
        """Return the sentences of its session's log that `forget` would remove with the fact."""
        logs = (f for f in self.all() if (f.kind, f.session) == ("log", fact.session))
        lines = (line.removeprefix("> ") for entry in logs for line in entry.text.split("\n"))
        said = (sentence[0] for line in lines for sentence in sentences(line))
        return [sentence for sentence in said if _restates(fact, sentence)]

    def turns_read(self, session_id: str, *, by_model: bool) -> set[str]:
        stored = self.file.read_strictly()
        extracted = "" if by_model else stored.extracted.get(session_id, "")
        return {*stored.formed.get(session_id, "").split(), *extracted.split()}

    def record(
        self, session_id: str, turns: Iterable[str], facts: Sequence[Fact], *, by_model: bool
    ) -> None:
        """Add a formation's facts and mark its turns as read, both or neither."""
        rows = [
            {"id": fact.id, "kind": fact.kind, "state": fact.state}
            | fact.model_dump(mode="json", exclude_defaults=True)
            for fact in facts
        ]

        def change(raw: dict[str, Any], stored: FactsRecord) -> dict[str, Any]:
            name = "formed" if by_model else "extracted"
            keys = [*getattr(stored, name).get(session_id, "").split(), *turns]
            read = (pick(raw, name) or {}) | {session_id: " ".join(dict.fromkeys(keys))}
            grown = [*(pick(raw, "facts") or []), *rows]
            return raw | {key_in(raw, "facts"): grown, key_in(raw, name): read}

        self.file.transform(change, _NOT_FOR_UNDO)

    def settle(self) -> dict[str, StoreError]:
        """Write pending facts to their files. Return the error of each that failed, by its id."""
        problems: dict[str, StoreError] = {}
        if not any(fact.state == "pending" for fact in self.all()):
            return problems
        with self._folder.lock():
            facts = {fact.id: fact for fact in self.file.read_strictly().facts}
            changes: dict[str, dict[str, Any]] = {}
            for fact in (fact for fact in facts.values() if fact.state == "pending"):
                try:
                    changes |= self._place(fact, facts)
                except StoreError as problem:
                    problems[fact.id] = problem
            self._amend(changes)
        return problems

    def accept(self, fact: Fact, text: str | None = None) -> None:
        """Accept a waiting fact into memory, reworded if `text` is given."""
        changes: dict[str, Any] = {"state": "pending"}
        if text is not None:
            changes["text"] = plain_line(redact(require_text(text)))
        with self._folder.lock():
            self._amend({fact.id: changes})
            if problem := self.settle().get(fact.id):
                self._amend({fact.id: {"state": "waiting"}})
                raise problem

    def forget(self, prefix: str) -> Forgotten:
        """Remove one fact, and any sentence of its session's log that only restates it."""
        with self._folder.lock():
            self.file.read_strictly()
            fact = self.get(prefix)
            if fact.kind in ("fact", "preference"):
                self._strike_from_log(fact)
                self._cancel_follow_up(fact.session, fact.quote)
            return self._forget([fact])

    def forget_session(self, session_id: str) -> Forgotten:
        """Remove all that was formed from a session, which need not exist any more."""
        with self._folder.lock():
            if extracted := self.file.read_strictly().extracted.get(session_id):
                self.record(session_id, extracted.split(), [], by_model=True)
            own = [f for f in self.all() if f.session == session_id and f.state != "forgotten"]
            self._cancel_follow_up(session_id)
            return self._forget(own[::-1])

    def _place(self, fact: Fact, facts: Mapping[str, Fact]) -> dict[str, dict[str, Any]]:
        old = facts.get(fact.replaces)
        if old and (old.state != "kept" or self.files.is_edited(old)):
            old = None
        self.files.write(fact, old)
        return {fact.id: {"state": "kept"}} | ({old.id: {"state": "replaced"}} if old else {})

    def _forget(self, facts: list[Fact]) -> Forgotten:
        others = {fact.id: fact for fact in self.all()}
        others |= {fact.id: fact.model_copy(update={"state": "forgotten"}) for fact in facts}
        result = Forgotten(facts, [], [])
        changes: dict[str, dict[str, Any]] = {}
        for fact in facts:
            heir = _predecessor(fact, others)
            if fact.state in _LIVE and self.files.is_edited(fact):
                result.edited.append(fact)
            elif fact.state in _LIVE and heir and self.files.is_intact(fact):
                self.files.write(heir, fact)
                changes[heir.id] = {"state": "kept"}
                result.restored.append(heir)
            elif fact.state in _LIVE:
                self.files.remove(fact)
            words = dict.fromkeys(("topic", "text", "quote", "previous"))
            trace = {"fingerprint": fact.fingerprint or fingerprint(fact.statement)}
            changes[fact.id] = {"state": "forgotten", **words, **trace}
        self._amend(changes)
        return result

    def _strike_from_log(self, fact: Fact) -> None:
        for entry in self.all():
            if (entry.kind, entry.state, entry.session) != ("log", "kept", fact.session):
                continue
            kept = "\n".join(filter(None, (_without(fact, it) for it in entry.text.split("\n"))))
            if not kept:
                self._forget([entry])
            elif kept != entry.text and self.files.is_intact(entry):
                self.files.write(entry.model_copy(update={"text": kept}), entry)
                self._amend({entry.id: {"text": kept}})

    def _cancel_follow_up(self, session_id: str, about: str = "") -> None:
        pending = None
        with self._folder.warn_on_failure():
            pending = self._proactive.read().pending
        _, is_ours, quote = (pending.context if pending else "").partition(
            f"{FOLLOW_UP_CONTEXT} {session_id}: "
        )
        if is_ours and (not about or overlap(quote, about) >= _RESTATES):
            self._proactive.cancel()

    def _amend(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Set fields of facts, by id. None removes a field."""

        def amended(row: dict[str, Any], fact: Fact) -> dict[str, Any]:
            if fact.id not in changes:
                return row
            fields = {key_in(row, name): value for name, value in changes[fact.id].items()}
            return {k: v for k, v in (row | fields).items() if v is not None or k not in fields}

        def change(raw: dict[str, Any], stored: FactsRecord) -> dict[str, Any]:
            rows = map(amended, pick(raw, "facts") or [], stored.facts)
            return raw | {key_in(raw, "facts"): list(rows)}

        if changes:
            self.file.transform(change, _NOT_FOR_UNDO)


def _restates(fact: Fact, sentence: str) -> bool:
    return max(overlap(fact.text, sentence), overlap(fact.quote, sentence)) >= _RESTATES


def _without(fact: Fact, line: str) -> str:
    """Return a line of a log entry without the sentences that restate `fact`."""
    prefix = "> " if line.startswith("> ") else ""
    said = (sentence[0] for sentence in sentences(line.removeprefix(prefix)))
    rest = (sentence for sentence in said if not _restates(fact, sentence))
    text = "".join(rest).lstrip("# ").rstrip()
    return text and prefix + text


def _predecessor(fact: Fact, facts: Mapping[str, Fact]) -> Fact | None:
    """Return the latest fact that this one replaced and that has not been forgotten since."""
    for _ in facts:  # Bounded, in case an edit of the file has made a loop.
        if (older := facts.get(fact.replaces)) is None or older.state != "forgotten":
            return older if older and older.state == "replaced" else None
        fact = older
    return None
