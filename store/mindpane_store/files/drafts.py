"""Unsaved typing, kept under `.internal/drafts/` so that it survives a quit or a crash.

A draft never holds an erased text. Another agent's file still may, so that text is taken from the
file again when its draft is loaded: saving the draft must not write a marker over it.
"""

import json
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from mindpane_store.files import disk
from mindpane_store.files.erased import Erased
from mindpane_store.files.folder import Folder
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.parsing.json_parse import loads
from mindpane_store.text.secret_rules import ERASED


class Draft(NamedTuple):
    base: str  # What the typing started from, for merging with later edits.
    text: str


class DraftFile:
    """The draft of one file. `part` tells several drafts of the same file apart."""

    def __init__(
        self, folder: Folder, path: Path, part: str, erased: Erased, *, is_foreign: bool
    ) -> None:
        self._folder, self._file, self._erased = folder, path, erased
        self._is_foreign = is_foreign
        subject = path / part.encode(errors="replace").hex() if part else path
        self.path = folder.internal / "drafts" / f"{folder.key_for(subject)}.json"

    def load(self) -> Draft | None:
        data = self._folder.read(self.path)
        fields = loads(data, self.path) if data else None
        if not isinstance(fields, dict):
            return None
        draft = Draft(str(fields.get("base", "")), str(fields.get("text", "")))
        if not (self._is_foreign and any(ERASED in text for text in draft)):
            return draft
        return _without_marked_fields(draft) or self._filled_in(draft)

    def save(self, draft: Draft) -> None:
        def masked(_: bytes | None) -> bytes:
            return json.dumps(Draft(*map(self._erased.text, draft))._asdict()).encode()

        self._folder.update(self.path, masked)

    def discard(self) -> None:
        if disk.signature(self.path):
            self._folder.guard(self.path)
            disk.remove(self.path)

    def _filled_in(self, draft: Draft) -> Draft:
        current = decode_text(self._folder.read(self._file) or b"")
        scrubber = self._erased.scrubber
        originals = iter(scrubber.places(current) if scrubber else ())
        lines = [
            (line, [next(originals, ERASED) for _ in range(line.count(ERASED))])
            for line in self._erased.text(current).split("\n")
            if ERASED in line
        ]
        return Draft(*(_unmasked(text, lines) for text in draft))


def _unmasked(text: str, marked: list[tuple[str, list[str]]]) -> str:
    """Replace each erasure marker with the file's own text, or drop it if the file has none."""
    lines, unused = text.split("\n"), marked.copy()
    waiting = [number for number, line in enumerate(lines) if ERASED in line]
    names = {line for line, _ in marked}
    # Match the unchanged lines first, then each edited line to the most similar one left.
    for number in sorted(waiting, key=lambda number: lines[number] not in names):
        choices = unused or [pair for pair in marked if pair[0] == lines[number]]
        nearest = get_close_matches(lines[number], [line for line, _ in choices], 1, 0)
        chosen = next((pair for pair in choices if [pair[0]] == nearest), ("", []))
        if chosen in unused:
            unused.remove(chosen)
        originals = iter(chosen[1])
        first, *rest = lines[number].split(ERASED)
        lines[number] = first + "".join(next(originals, "") + part for part in rest)
    return "\n".join(lines)


def _without_marked_fields(draft: Draft) -> Draft | None:
    """Return a form's draft without the fields that hold a marker, or None if it is no form's."""
    with suppress(ValueError, AttributeError):
        fields = json.loads(draft.text).items()
        kept = {name: text for name, text in fields if ERASED not in json.dumps(text)}
        return Draft(draft.base, json.dumps(kept))
    return None
