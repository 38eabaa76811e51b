"""Put a fact into its note or the profile, and take it out again.

Only text that is still exactly as formation wrote it is ever changed.
"""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindpane_store.errors import StoreError
from mindpane_store.files.text_file import TextFile, with_line
from mindpane_store.memory.fact import Fact

if TYPE_CHECKING:
    from mindpane_store.store import Store

_MARKER = re.compile(r"<!--\s*(?:fact|log)\s+(\w+)\s*-->")


def home_of(store: Store, fact: Fact) -> Path:
    return store.profile.path if _in_profile(fact) else _note(store, fact).path


def is_intact(store: Store, fact: Fact) -> bool:
    if _in_profile(fact):
        return bool(profile_value(store, fact) == fact.text)
    return _pattern(fact).search(_note(store, fact).read()) is not None


def is_edited(store: Store, fact: Fact) -> bool:
    """Still in its note, but in a person's words."""
    is_there = not _in_profile(fact) and fact.id in _MARKER.findall(_note(store, fact).read())
    return is_there and not is_intact(store, fact)


def still_there(store: Store, facts: list[Fact]) -> list[Fact]:
    marked = _marked(store) if facts else {}
    return [f for f in facts if (is_intact(store, f) if _in_profile(f) else f.id in marked)]


def profile_value(store: Store, fact: Fact) -> Any:
    profile = store.profile.identity()
    return profile.emotional_state if fact.kind == "mood" else profile.preferences.get(fact.topic)


def place(store: Store, fact: Fact, instead_of: Fact | None = None) -> None:
    """Doing it twice is the same as doing it once."""
    if _in_profile(fact):
        _set_in_profile(store, fact, fact.text)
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

    (_note(store, instead_of) if instead_of else _first_note(store, fact)).update(change)


def remove(store: Store, fact: Fact) -> None:
    if not is_intact(store, fact):
        return
    if _in_profile(fact):
        _set_in_profile(store, fact, fact.previous)
        return

    def change(text: str) -> str:
        if not (found := _pattern(fact).search(text)):
            return text
        before, after = text[: found.start()], text[found.end() :]
        # The blank line that set it apart goes with it.
        if before.endswith("\n\n") and after[:1] in ("", "\n"):
            before = before[:-1]
        return before + (after if before else after.removeprefix("\n"))

    note = _note(store, fact)
    if note.update(change).strip() == _title(fact).strip():
        emptied = store.data_folder.read(note.path)
        if note.read().strip() == _title(fact).strip():
            store.data_folder.update(note.path, lambda data: None if data == emptied else data)


def _in_profile(fact: Fact) -> bool:
    return fact.kind in ("preference", "mood")


def _set_in_profile(store: Store, fact: Fact, value: Any) -> None:
    if fact.kind == "mood":
        store.profile.set("emotional_state", value or "")
    elif value is not None:
        store.profile.set(f"preferences.{fact.topic}", value)
    else:
        others = store.profile.read().preferences.items()
        store.profile.set("preferences", {k: v for k, v in others if k != fact.topic})


def _marked(store: Store) -> dict[str, TextFile]:
    """The note that holds each fact, by id."""
    notes = store.notes
    found: dict[str, TextFile] = {}
    for kind, names in ((notes.topic, notes.topics()), (notes.daily, notes.days())):
        for name in names:
            try:
                note = kind(name)
                found |= dict.fromkeys(_MARKER.findall(note.read()), note)
            except StoreError as problem:
                store.warn(problem)
    return found


def _note(store: Store, fact: Fact) -> TextFile:
    """Where it is now: people rename notes and move lines."""
    note = _first_note(store, fact)
    if fact.state != "kept" or fact.id in _MARKER.findall(note.read()):
        return note
    return _marked(store).get(fact.id, note)


def _first_note(store: Store, fact: Fact) -> TextFile:
    if fact.kind == "log":
        return store.notes.daily(fact.day)
    return store.notes.topic(fact.topic)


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
    """Some editors save an accent as a character of its own."""
    forms = {word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"
