"""One `scrub` for each form that stored text takes. Each works on a file or a backup's member."""

import io
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mindpane_store.care.erasure.order import DATA, Doomed, Orders
from mindpane_store.errors import StoreError
from mindpane_store.files import delta
from mindpane_store.files.journal import Journal, Version, identity
from mindpane_store.model.sessions import compressed
from mindpane_store.text.parsing.encoding import detect_encoding
from mindpane_store.text.parsing.scrub import Known, Scrubber


class OutOfReach(StoreError):
    """A file holds what is being erased, or may, and cannot be changed."""


class ScrubResult(NamedTuple):
    """The result of scrubbing one file. `left` says why a part of it could not be scrubbed."""

    places: int = 0
    in_structure: bool = False
    goes_whole: bool = False
    left: StoreError | None = None

    def __bool__(self) -> bool:
        return bool(self.places or self.goes_whole)


WHOLE = ScrubResult(goes_whole=True)


class Item(NamedTuple):
    """A file to scrub, named by its folder and its name there.

    `read` reads another file of that folder. `made` is the time of the backup that holds it. `path`
    is for messages. `keeps_lengths` is set if other files point at offsets in it.
    """

    orders: Orders
    folder: str
    name: str
    path: Path
    read: Callable[[str], bytes | None] = lambda name: None
    made: float | None = None
    keeps_lengths: bool = False

    def scrubber(self, name: str = "") -> Scrubber | None:
        return self.orders.scrubber((name or self.name) if self.folder == DATA else "")

    @property
    def doomed(self) -> list[Doomed]:
        return self.orders.doomed_in(self.folder)

    def is_doomed(self) -> bool:
        for file in self.doomed:
            if self.name in file.names or file.is_copy(self.name):
                if self.made is not None:
                    is_it = self.made <= file.until
                else:
                    is_it = file.spared is None or all(self.read(n) is None for n in file.names)
                if is_it:
                    return True
        return False


# Scrubs its input into its output. With no output, it only reports what it finds.
Scrub = Callable[[Item, BinaryIO, BinaryIO | None], ScrubResult]


def scrub_text(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    if not (scrubber := item.scrubber()):
        return ScrubResult()
    places, in_structure, is_binary, left = 0, False, None, None
    for part in scrubber.stream(file, item.name, keep_lengths=item.keeps_lengths):
        if part.is_left:
            left = OutOfReach("holds it outside any value", "Take the text out in an editor.")
        places, in_structure = places + part.places, in_structure or part.in_structure
        is_binary = _is_binary(item.name, part.data) if is_binary is None else is_binary
        if places and is_binary:
            raise not_written(item.path)
        if out:
            out.write(part.data)
    return ScrubResult(places, in_structure, left=left)


def scrub_seen(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Scrub a reviewed copy: a line with a version number, then the file in its own encoding."""
    number = file.readline()
    if out:
        out.write(number)
    return scrub_text(item, file, out)


def scrub_packed(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    if not item.scrubber():
        return ScrubResult()
    with compressed.damage_in(item.path):
        if not out:
            return scrub_text(item, compressed.unpacking(file), None)
        with compressed.packing(out) as packed:
            return scrub_text(item, compressed.unpacking(file), packed)


def scrub_history(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Scrub a history log. Each version is scrubbed whole, as a text may span several deltas."""
    names = (os.path.basename(name)[:40] for doomed in item.doomed for name in doomed.names)
    if not (item.orders.has_texts or any(name in item.name for name in names)):
        return ScrubResult()
    journal = Journal(item.path)
    next(journal.replayed(file), None)  # Reading the first record sets `journal.name`.
    scrubber, until = item.scrubber(journal.name), _doomed_until(item, journal.name)
    first = 0 if until is None else _first_to_stay(journal, file, until)
    if first is None:
        return WHOLE
    if not (first or (scrubber and _log_holds(scrubber, journal, file))):
        return ScrubResult()

    def versions() -> Iterator[tuple[Version, bytes | None]]:
        known: Known = {}
        for place, (version, content, _) in enumerate(journal.replayed(file)):
            data = None if version.size is None else bytes(content)
            if place < first or identity(data) != (version.size, version.checksum):
                continue  # A damaged version cannot be restored, and may hold anything.
            if scrubber:
                version = version._replace(note=scrubber.text(version.note))
                data = data and scrubber.file(data, known, journal.name).data
            yield version, data

    if out:
        out.writelines(journal.packed(versions()))
    return ScrubResult(1)


def is_doomed_trash(item: Item) -> bool:
    place = item.name.rpartition("/")[0]
    with suppress(ValueError, TypeError, KeyError):
        entry = json.loads(item.read(f"{place}/entry.json") or b"") if item.doomed else {}
        return any(
            entry["file"] in file.names
            and entry["time"] <= file.until
            and place.rpartition("/")[2] not in (file.spared or ())
            for file in item.doomed
        )
    return False


def scrub_turn(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    data = file.read()
    with suppress(ValueError, TypeError, KeyError):
        if json.loads(data)["session_id"] in item.orders.sessions:
            return WHOLE
    return scrub_text(item, io.BytesIO(data), out)


def scrub_nothing(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Leave a file as it is, because it holds none of the user's words."""
    return ScrubResult()


def not_written(path: Path) -> OutOfReach:
    fix = "Delete it there with the program that it belongs to."
    return OutOfReach("holds it, in a store that mindpane does not write", fix, path)


def _is_binary(name: str, start: bytes) -> bool:
    """Return True if a file is not text.

    Zeros alone do not show that, as a crash can leave them.
    """
    is_text = (
        re.search(r"(?i)\.(jsonl?|md)\b|/content$", name) or detect_encoding(start[:4]).is_wide
    )
    return b"\0" in start[:1024] and not is_text


def _doomed_until(item: Item, name: str) -> float | None:
    return max((file.until for file in item.doomed if name in file.names), default=None)


def _first_to_stay(journal: Journal, file: BinaryIO, until: float) -> int | None:
    """Return the index at which a later file of the same name starts in the log, if any."""
    versions = [version for version, _, _ in journal.replayed(file)]
    later = [place for place, version in enumerate(versions) if version.time > until]
    # The move to the trash is recorded a moment after its time.
    gone = (p for p in later if versions[p].size is None and versions[p].time < until + 5)
    first = next(gone, later[0] if later else len(versions))
    return first if any(version.size is not None for version in versions[first:]) else None


def _log_holds(scrubber: Scrubber, journal: Journal, file: BinaryIO) -> bool:
    """Return True if any version holds the text. Only the bytes around each change are searched."""
    for version, content, change in journal.replayed(file):
        if scrubber.holds(change) or scrubber.holds(version.note.encode()):
            return True
        if detect_encoding(bytes(content[:4])).is_wide:
            if scrubber.file(bytes(content)).places:
                return True
            continue
        reach = scrubber.reach
        for start, end in delta.changed(change):
            if scrubber.holds(bytes(content[max(0, start - reach) : end + reach])):
                return True
    return False
