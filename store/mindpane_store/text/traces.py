"""Recognise an erased text by its hashes, without storing the text.

A trace is a salted hash, with a length and a few bits that say where it is worth trying: one for
each of up to 16 bytes. They narrow a search by tens of thousands. Both would confirm a guess, so
traces are saved only encrypted.
"""

import base64
import hashlib
import html
import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self
from urllib.parse import quote, quote_plus

from ahocorasick_rs import BytesAhoCorasick, Implementation

Span = tuple[int, int]
_BITS = bytes(b"01"[byte.bit_count() & 1] for byte in range(256))
_SHAPE = 16
# Which letters a trace matches in either case. Traces from the first release match none.
_NO_LETTERS, _ASCII_LETTERS, _ALL_LETTERS = range(3)
_CASED_LETTER = re.compile(rb"[\xc3-\xd6][\x80-\xbf]|\xe1[\xb8-\xbf][\x80-\xbf]")


class Trace(NamedTuple):
    shape: str
    offset: int
    length: int
    salt: str
    digest: str
    folds: int = _NO_LETTERS

    @classmethod
    def of(cls, data: bytes) -> Self:
        folds = _ALL_LETTERS if _CASED_LETTER.search(data) else _ASCII_LETTERS
        data = _folded(data, folds)
        bits, salt = data[:1024].translate(_BITS), os.urandom(8).hex()
        # A uniform shape would match everywhere in a run of spaces.
        starts = range(max(1, len(bits) - _SHAPE + 1))
        varied = (n for n in starts if sum(a != b for a, b in pairwise(bits[n : n + _SHAPE])) > 3)
        offset = next(varied, 0)
        shape = bits[offset : offset + _SHAPE].decode()
        return cls(shape, offset, len(data), salt, _digest(salt, data), folds)


class Traces:
    def __init__(self, traces: Iterable[Trace]) -> None:
        by_folds: dict[int, list[Trace]] = {}
        for trace in traces:
            by_folds.setdefault(trace.folds, []).append(trace)
        self._finders = {folds: _Finder(group) for folds, group in by_folds.items()}
        self.longest = max((t.length for group in by_folds.values() for t in group), default=0)

    def spans(self, data: bytes) -> list[Span]:
        finders = self._finders.items()
        return [span for folds, finder in finders for span in finder.spans(_folded(data, folds))]


class _Finder:
    def __init__(self, traces: Iterable[Trace]) -> None:
        self._by_shape: dict[str, list[Trace]] = {}
        for trace in traces:
            self._by_shape.setdefault(trace.shape, []).append(trace)
        self._groups = [*self._by_shape.values()]
        shapes = [shape.encode() for shape in self._by_shape]
        self._finder = BytesAhoCorasick(shapes, implementation=Implementation.DFA)

    def spans(self, data: bytes) -> list[Span]:
        return [
            (start, start + length)
            for group, at, _ in self._finder.find_matches_as_indexes(data.translate(_BITS), True)
            for _, offset, length, salt, digest, _ in self._groups[group]
            if (start := at - offset) >= 0 and _digest(salt, data[start : start + length]) == digest
        ]


def spellings(text: str) -> set[bytes]:
    """Return a text's bytes in each case, line end and encoding that it may be saved with."""
    forms = {text, " ".join(text.split()), *(text.replace("\n", end) for end in ("\r\n", "\r"))}
    forms |= {cased for form in forms for cased in (form.upper(), form.lower())}
    forms |= {unicodedata.normalize(how, form) for form in forms for how in ("NFC", "NFD")}
    found = {form.encode() for form in forms}
    for form in forms:
        with suppress(UnicodeError):
            found.add(form.encode("cp1252"))
    return {_folded(form, _ALL_LETTERS) for form in found}


def encodings(text: str) -> set[bytes]:
    """Return a text's URL, HTML, hex, UTF-16 and base64 encodings."""
    data = text.encode()
    forms = {quote(text), quote(text, ""), quote_plus(text), html.escape(text)}
    forms |= {html.escape(text, False), data.hex(), data.hex().upper(), text.replace(" ", "\xa0")}
    found = {form.encode() for form in forms} | {text.encode("utf-16-le")}
    for before in range(3):
        # The letters at either end also depend on the bytes around the text.
        own = slice((before * 8 + 5) // 6, (before + len(data)) * 8 // 6)
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            found.add(encode(bytes(before) + data)[own])
    return found - {data}


def _folded(data: bytes, folds: int) -> bytes:
    """Return the bytes in lower case, each at the place where it was."""
    if folds == _ALL_LETTERS:
        data = _CASED_LETTER.sub(lambda letter: _lower(letter[0]), data)
    return data.lower() if folds else data


@cache
def _lower(letter: bytes) -> bytes:
    lower = letter.decode().upper().lower().encode()  # Greek has two small sigmas.
    return lower if len(lower) == len(letter) and not lower.isascii() else letter


def _digest(salt: str, data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16, salt=salt.encode()).hexdigest()
