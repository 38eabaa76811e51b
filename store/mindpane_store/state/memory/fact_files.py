"""Put a fact into its note or the profile, and take it out again.

Only text that is still exactly as formation wrote it is ever changed.
"""

import re
import unicodedata
from pathlib import Path
from typing import Any

from mindpane_store.files.folder import Folder
from mindpane_store.files.text_file import TextFile, with_line
from mindpane_store.state.memory.fact import Fact
from mindpane_store.state.memory.notes import Notes
from mindpane_store.state.profile import ProfileFile

_MARKER = re.compile(r"<!--\s*(?:fact|log)\s+(\w+)\s*-->")


class FactFiles:
    def __init__(self, folder: Folder, notes: Notes, profile: ProfileFile) -> None:
        self._folder, self._notes, self._profile = folder, notes, profile

    def path_of(self, fact: Fact) -> Path:
        return self._profile.path if _in_profile(fact) else self._note(fact).path

    def is_intact(self, fact: Fact) -> bool:
        if _in_profile(fact):
            return bool(self.profile_value(fact) == fact.text)
        return _pattern(fact).search(self._note(fact).read()) is not None

    def is_edited(self, fact: Fact) -> bool:
        """Return True if the fact is still in its note, but a person has reworded it."""
        is_there = not _in_profile(fact) and fact.id in _MARKER.findall(self._note(fact).read())
        return is_there and not self.is_intact(fact)

    def still_there(self, facts: list[Fact]) -> list[Fact]:
        marked = self._marked() if facts else {}
        return [f for f in facts if (self.is_intact(f) if _in_profile(f) else f.id in marked)]

    def profile_value(self, fact: Fact) -> Any:
        profile = self._profile.identity()
        return (
            profile.emotional_state if fact.kind == "mood" else profile.preferences.get(fact.topic)
        )

    def write(self, fact: Fact, instead_of: Fact | None = None) -> None:
        """Write a fact to its note or the profile. Writing it twice changes nothing."""
        if _in_profile(fact):
            self._set_in_profile(fact, fact.text)
            return

        def change(text: str) -> str:
            block = _block(fact) + "\n"
            if instead_of and (found := _pattern(instead_of).search(text)):
                return text[: found.start()] + block + text[found.end() :]
            if fact.id in _MARKER.findall(text):
                return text
            if not text.strip():
                return _title(fact) + block
            last_line = text.rstrip("\n").rpartition("\n")[2]
            joins = fact.kind == "fact" and last_line.lstrip().startswith("- ")
            return with_line(text, block if joins or text.endswith("\n\n") else "\n" + block)

        (self._note(instead_of) if instead_of else self._first_note(fact)).update(change)

    def remove(self, fact: Fact) -> None:
        if not self.is_intact(fact):
            return
        if _in_profile(fact):
            self._set_in_profile(fact, fact.previous)
            return

        def change(text: str) -> str:
            if not (found := _pattern(fact).search(text)):
                return text
            before, after = text[: found.start()], text[found.end() :]
            # The blank line that set it apart goes with it.
            if before.endswith("\n\n") and after[:1] in ("", "\n"):
                before = before[:-1]
            return before + (after if before else after.removeprefix("\n"))

        note = self._note(fact)
        if note.update(change).strip() == _title(fact).strip():
            emptied = self._folder.read(note.path)
            if note.read().strip() == _title(fact).strip():
                self._folder.update(note.path, lambda data: None if data == emptied else data)

    def _set_in_profile(self, fact: Fact, value: Any) -> None:
        if fact.kind == "mood":
            self._profile.set("emotional_state", value or "")
        elif value is not None:
            self._profile.set(f"preferences.{fact.topic}", value)
        else:
            others = self._profile.read().preferences.items()
            self._profile.set("preferences", {k: v for k, v in others if k != fact.topic})

    def _marked(self) -> dict[str, TextFile]:
        """Map each fact's id to the note that holds it."""
        notes = self._notes
        found: dict[str, TextFile] = {}
        for kind, names in ((notes.topic, notes.topics()), (notes.daily, notes.days())):
            for name in names:
                with self._folder.warn_on_failure():
                    note = kind(name)
                    found |= dict.fromkeys(_MARKER.findall(note.read()), note)
        return found

    def _note(self, fact: Fact) -> TextFile:
        """Return the note that holds a fact now, since people rename notes and move lines."""
        note = self._first_note(fact)
        if fact.state != "kept" or fact.id in _MARKER.findall(note.read()):
            return note
        return self._marked().get(fact.id, note)

    def _first_note(self, fact: Fact) -> TextFile:
        if fact.kind == "log":
            return self._notes.daily(fact.day)
        return self._notes.topic(fact.topic)


def _in_profile(fact: Fact) -> bool:
    return fact.kind in ("preference", "mood")


def _title(fact: Fact) -> str:
    return "" if fact.kind == "log" else f"# {fact.topic.replace('-', ' ').capitalize()}\n\n"


def _block(fact: Fact) -> str:
    clock = f"{fact.said_at:%H:%M}" if fact.said_at else "00:00"
    start = f"## {clock} - {fact.topic}\n" if fact.kind == "log" else "- "
    return f"{start}{fact.text} <!-- {fact.kind} {fact.id} -->"


def _pattern(fact: Fact) -> re.Pattern[str]:
    # A formatter may have changed the bullet or the spacing; the words are still ours.
    block = _block(fact)
    bullet, rest = ("[-*+]\\s+", block[2:]) if fact.kind == "fact" else ("", block)
    words = r"\s+".join(map(_either_form, rest.split()))
    return re.compile(rf"(?m)^{bullet}{words}[ \t]*(?:\n|\Z)")


def _either_form(word: str) -> str:
    """Return a pattern for the word in either Unicode form, as some editors decompose accents."""
    forms = {word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"
