"""A text file's encoding, byte-order mark and line ends, and saving without changing them.

Nothing is guessed from a file's words. It is Unicode in the form that its first bytes show, and
a byte that is no part of UTF-8 stands for what it does in Windows-1252.
"""

import codecs
import json
import re
from collections import Counter, defaultdict, deque
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import InvalidValueError
from mindpane_store.text.unicode import well_formed

SHOW_BYTES = "mindpane-windows-1252"  # Two ways to decode such a byte: as a character,
KEEP_BYTES = "surrogateescape"  # or so that `encode` gives it back.
# As in browsers, its five unused bytes stand for control characters, so that any file saves back.
_WINDOWS_1252 = "".join(
    bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)
)
_LINE = r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+"


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return _WINDOWS_1252[error.object[error.start]], error.start + 1


codecs.register_error(SHOW_BYTES, _as_windows_1252)


class Encoding(NamedTuple):
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def is_wide(self) -> bool:
        return self.codec != "utf-8"

    def decode(self, data: bytes, errors: str = SHOW_BYTES) -> str:
        return data[len(self.mark) :].decode(self.codec, "replace" if self.is_wide else errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, KEEP_BYTES)


def detect_encoding(data: bytes) -> Encoding:
    """Only the first four bytes count."""
    codec = json.detect_encoding(data)
    if mark := data[: len("".encode(codec))]:
        order = "-le" if mark.startswith(codecs.BOM_LE) else "-be"
        return Encoding("utf-8" if codec == "utf-8-sig" else codec + order, mark)
    # Other zeros than those of two UTF-16 letters are a hole that a crash left.
    return Encoding(codec) if codec.startswith("utf-16") and data[:4].count(0) == 2 else Encoding()


def is_code_page(data: bytes) -> bool:
    """Whether most of what is not ASCII in an 8-bit file is not UTF-8 either."""
    valid = data.decode(errors="ignore")
    stray = len(data) - len(valid.encode())
    return stray > 0 and stray > len(valid) - len(valid.encode("ascii", "ignore"))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, form feed and U+2028 do not end a line. Ends are kept."""
    return re.findall(_LINE, text)


def decode_text(data: bytes) -> str:
    return with_line_feeds(detect_encoding(data).decode(data))


def encode_text(text: str, like: bytes | None, path: Path | None = None) -> bytes:
    """Encode `text` as the file `like` is encoded. Lines that it already has keep their bytes."""
    text, like = well_formed(with_line_feeds(text)), like or b""
    encoding = detect_encoding(like)
    shown, exact = encoding.decode(like), encoding.decode(like, KEEP_BYTES)
    if "\r" not in shown and shown == exact:
        return encoding.encode(text)
    in_code_page = encoding == Encoding() and is_code_page(like)
    endings = Counter(re.findall(r"\r\n|\r|\n", shown))
    newline = max(("\n", "\r\n", "\r"), key=endings.__getitem__)
    originals: defaultdict[str, deque[str]] = defaultdict(deque)
    for line, original in zip(split_lines(shown), split_lines(exact), strict=True):
        originals[line.rstrip("\r\n")].append(original)
    saved: list[str] = []
    for line in split_lines(text):
        body = line.removesuffix("\n")
        if originals.get(body):
            original = originals[body].popleft()
        else:
            original = _in_code_page(body, path) if in_code_page else body
        raw_body = original.rstrip("\r\n")
        ending = (original[len(raw_body) :] or newline) if line != body else ""
        if not body and ending == "\n" and saved and saved[-1].endswith("\r"):
            ending = "\r"  # A bare LF here would join the CR before it into one line end.
        saved.append(raw_body + ending)
    return encoding.encode("".join(saved))


def _in_code_page(line: str, path: Path | None) -> str:
    if missing := next((letter for letter in line if letter not in _WINDOWS_1252), None):
        cause = f"is not UTF-8, so it counts as Windows-1252, which has no {missing!r}"
        fix = "Nothing was saved. Save the file as UTF-8 in an editor, then try again."
        raise InvalidValueError(cause, fix, path)
    return bytes(map(_WINDOWS_1252.index, line)).decode("ascii", KEEP_BYTES)
