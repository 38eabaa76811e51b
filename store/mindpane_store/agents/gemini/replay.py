"""Replay the edits in a Gemini CLI log, to find which version of each message stands."""

from collections.abc import Iterable
from contextlib import suppress

from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.fields import content_text, object_of, text_of
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none

# A compression logs its summary as a prompt, this as the reply, and then the turns that it keeps.
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"

EntryPosition = tuple[int, int]  # A record's number, and a message's index within it.


def entries_in(record: Record) -> tuple[list[Record], bool]:
    """Return the messages in a record, and whether they replace all earlier ones."""
    fields = record["$set"] if isinstance(record.get("$set"), dict) else record
    if isinstance(held := fields.get("messages", fields.get("history")), list):
        return [entry for entry in held if isinstance(entry, dict)], True
    return [record] if "type" in record and "$set" not in record else [], False


def only_add(lines: Iterable[Line], earlier: set[str]) -> bool:
    """Return True if these lines change none of the messages whose ids are in `earlier`."""
    for _, _, record in lines:
        entries, replaces_all = entries_in(record)
        changes_one = any(text_of(e.get("id")) in earlier or _acknowledges(e) for e in entries)
        if replaces_all or changes_one or "$rewindTo" in record or "$patch" in record:
            return False
    return True


def _text(entry: Record) -> str:
    return content_text(entry.get("content"))


def _acknowledges(entry: Record) -> bool:
    is_made_up = entry.get("type") == "gemini" and not entry.get("tokens")
    return is_made_up and _text(entry) == _ACKNOWLEDGEMENT


class Replay:
    """The conversation as it was held: a compression removes no turn, and repeats none.

    `latest` has the position of each message's final version, by its id. `last_opening` is the
    first record after which only the last message changes, if there is one.
    """

    def __init__(self, lines: Iterable[Line], transcript: Transcript) -> None:
        self.latest: dict[object, EntryPosition] = {}
        self.last_opening: int | None = None
        self.after_compaction: set[object] = set()
        self._is_compacted = False
        self._checksums: dict[object, int] = {}
        self._copies: list[object] | None = None  # The ids logged since a compression began.
        self._originals: dict[object, object] = {}  # By the id of the copy.
        for number, (_, _, record) in enumerate(lines):
            self._apply(number, record, transcript)

    def _apply(self, number: int, record: Record, transcript: Transcript) -> None:
        entries, replaces_all = entries_in(record)
        if replaces_all and not any(map(_acknowledges, entries)):
            self.latest = {}
        holds_all = not self.latest
        for within, entry in enumerate(entries):
            self._add(entry, (number, within))
        if replaces_all and not holds_all:
            self._drop_copies()
        if "$rewindTo" in record:
            target = text_of(record["$rewindTo"])
            while self._originals.get(target, target) in self.latest:
                self.latest.popitem()
        elif "$patch" in record:
            self._patch(object_of(record["$patch"]))
        elif replaces_all or "$set" in record or ("sessionId" in record and not entries):
            _describe(object_of(record.get("$set", record)), transcript)
            self._copies = None if replaces_all else self._copies
            self.last_opening = None if replaces_all else self.last_opening
            return
        elif entries:
            return
        else:
            transcript.unknown_records += 1  # A later read from a mark would count it again.
        self.last_opening = None

    def _add(self, entry: Record, position: EntryPosition) -> None:
        key = text_of(entry.get("id")) or position
        if _acknowledges(entry):
            with suppress(KeyError):
                self.latest.popitem()
            self._copies, self._is_compacted, self.last_opening = [], True, None
            return
        if entry.get("tokens"):  # The model has answered, so the compression is over.
            self._copies = None if key not in self.latest else self._copies
        if key not in self.latest:
            self.last_opening = position[0] if isinstance(key, str) else None
            self._checksums[key] = hash((text_of(entry.get("type")), text := _text(entry)))
            if self._copies is not None:
                self._copies.append(key)
                self.last_opening = None
            if self._is_compacted and text and entry.get("type") in ("user", "gemini"):
                self.after_compaction.add(key)
                self._is_compacted, self.last_opening = False, None
        elif key != next(reversed(self.latest)):
            self.last_opening = None
        self.latest[key] = position

    def _patch(self, patch: Record) -> None:
        """Remove and reorder messages. Its `updates` only shorten what the model is sent."""
        if self._copies is not None:
            self._drop_copies()
            return
        for name in ("removeIds", "orderIds"):
            for named in map(text_of, ids if type(ids := patch.get(name)) is list else ()):
                position = self.latest.pop(key := self._originals.get(named, named), None)
                if position and name == "orderIds":
                    self.latest[key] = position

    def _drop_copies(self) -> None:
        copies, self._copies = self._copies or [], None
        for key in copies:
            self.latest.pop(key, None)
            self._is_compacted |= key in self.after_compaction
        originals = list(reversed(self.latest))
        for key in reversed(copies):
            same = (
                n for n, k in enumerate(originals) if self._checksums[k] == self._checksums[key]
            )
            if (found := next(same, None)) is not None:
                self._originals[key] = originals.pop(found)


def _describe(fields: Record, transcript: Transcript) -> None:
    transcript.id = text_of(fields.get("sessionId")) or transcript.id
    transcript.title = text_of(fields.get("summary")) or transcript.title
    transcript.created_at = seconds_or_none(fields.get("startTime")) or transcript.created_at
    transcript.updated_at = seconds_or_none(fields.get("lastUpdated")) or transcript.updated_at
