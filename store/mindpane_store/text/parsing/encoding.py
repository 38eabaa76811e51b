"""Decode a text file, and save it with the encoding, byte-order mark and line ends that it has.

A file is Unicode, in the form that its first bytes show. No code page is guessed: a byte that is
not UTF-8 is shown as U+FFFD, and is saved back as it was.
"""

import codecs
import json
import re
from collections import Counter, defaultdict, deque
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import InvalidValueError
from mindpane_store.text.unicode import well_formed

KEEP_BYTES = "surrogateescape"  # Decode so that encoding the text gives the same bytes back.
NOT_UTF8 = "is not UTF-8, so some of its letters cannot be read"
CONVERT = "Run `mindpane doctor --fix --encoding NAME` with its code page, such as cp1252."
_LINE = r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+"


class Encoding(NamedTuple):
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def is_wide(self) -> bool:
        return self.codec != "utf-8"

    def decode(self, data: bytes, errors: str = "replace") -> str:
        return data[len(self.mark) :].decode(self.codec, "replace" if self.is_wide else errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, KEEP_BYTES)


def detect_encoding(data: bytes) -> Encoding:
    """Return the form of Unicode that the first four bytes show."""
    codec = json.detect_encoding(data)
    if mark := data[: len("".encode(codec))]:
        order = "-le" if mark.startswith(codecs.BOM_LE) else "-be"
        return Encoding("utf-8" if codec == "utf-8-sig" else codec + order, mark)
    # Other zeros than those of two UTF-16 letters are a hole that a crash left.
    return Encoding(codec) if codec.startswith("utf-16") and data[:4].count(0) == 2 else Encoding()


def is_unicode(data: bytes) -> bool:
    """Return False for text that has bytes of some code page."""
    try:
        detect_encoding(data).decode(data, "strict")
    except UnicodeDecodeError:
        return False
    return True


def code_page_error(path: Path | None) -> InvalidValueError:
    return InvalidValueError(NOT_UTF8, CONVERT, path)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR, but not at form feed or U+2028, and keep the line ends."""
    return re.findall(_LINE, text)


def decode_text(data: bytes, errors: str = "replace") -> str:
    return with_line_feeds(detect_encoding(data).decode(data, errors))


def encode_text(
    text: str, like: bytes | None, path: Path | None = None, *, exact: bool = False
) -> bytes:
    """Encode `text` as the file `like` is encoded. Lines that it already has keep their bytes.

    With `exact`, the text was decoded with `KEEP_BYTES`, and so carries any code page's bytes.
    """
    encoding = detect_encoding(like := like or b"")
    text = with_line_feeds(text if exact and not encoding.is_wide else well_formed(text))
    stored = encoding.decode(like, KEEP_BYTES)
    shown = stored if exact else encoding.decode(like)
    if shown != stored:
        _refuse_ambiguous(text, shown, stored, path)
    elif "\r" not in shown:
        return encoding.encode(text)
    endings = Counter(re.findall(r"\r\n|\r|\n", shown))
    newline = max(("\n", "\r\n", "\r"), key=endings.__getitem__)
    originals: defaultdict[str, deque[str]] = defaultdict(deque)
    for line, original in zip(split_lines(shown), split_lines(stored), strict=True):
        originals[line.rstrip("\r\n")].append(original)
    saved: list[str] = []
    for line in split_lines(text):
        body = line.removesuffix("\n")
        original = originals[body].popleft() if originals.get(body) else body
        raw_body = original.rstrip("\r\n")
        ending = (original[len(raw_body) :] or newline) if line != body else ""
        if not body and ending == "\n" and saved and saved[-1].endswith("\r"):
            ending = "\r"  # A bare LF here would join the CR before it into one line end.
        saved.append(raw_body + ending)
    return encoding.encode("".join(saved))


def _refuse_ambiguous(text: str, shown: str, stored: str, path: Path | None) -> None:
    """Refuse an edit of a file that is not UTF-8 if its result would depend on the code page."""
    new, old, raw = (with_line_feeds(whole).split("\n") for whole in (text, shown, stored))
    added, removed = Counter(new) - Counter(old), Counter(old) - Counter(new)
    # Different lines can look alike, and then nothing says which of them was removed.
    variants = Counter(line for line, _ in set(zip(old, raw, strict=True)))
    if not "".join(added).isascii() or any(variants[line] > 1 for line in removed.keys() & new):
        raise code_page_error(path)
