"""One version of a JSON file: its bytes, its value, and how to make the next version."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from mindpane_store.errors import InvalidValueError
from mindpane_store.limits import MAX_NESTING
from mindpane_store.text.parsing import json_tree
from mindpane_store.text.parsing.encoding import (
    KEEP_BYTES,
    Encoding,
    code_page_error,
    detect_encoding,
    is_unicode,
)
from mindpane_store.text.parsing.json_parse import (
    DECODER,
    blank_extras,
    loads,
    well_formed_json,
)


class _Layout:
    """A document's text as an editable tree, with what stands around the root value."""

    def __init__(self, data: bytes, value: Any) -> None:
        self.encoding = encoding = detect_encoding(data)
        text = encoding.decode(data).encode() if encoding.is_wide else data[len(encoding.mark) :]
        start, stop = _root_span(text)
        self.prefix, self.suffix = text[:start], text[stop:]
        self.root: json_tree.Node = text[start:stop]
        self.style = json_tree.detect_style(text[start : start + 4096] + self.suffix)
        self.is_unicode = text.isascii() or is_unicode(text)
        if not self.is_unicode:
            self.style = self.style._replace(ascii_only=True)  # ASCII suits any code page.
        self.is_json5 = not _is_spliceable(text)
        if self.is_json5:
            self.prefix, self.suffix = b"", self.style.newline.encode()
            self.root = json_tree.dump(value, self.style)

    def render(self) -> bytes:
        text = b"".join([self.prefix, *json_tree.pieces(self.root), self.suffix])
        if self.encoding == Encoding():
            return text
        return self.encoding.encode(text.decode(errors=KEEP_BYTES))


def _root_span(text: bytes) -> tuple[int, int]:
    plain = re.match(rb"\s*(?=[\[{])", text)
    last_line = text[-4096:].rstrip().rpartition(b"\n")[2]
    if plain and last_line.strip() in (b"}", b"]"):
        return plain.end(), len(text) - (len(text[-4096:]) - len(text[-4096:].rstrip()))
    view = blank_extras(text.decode("latin-1"))
    return len(view) - len(view.lstrip()), len(view.rstrip())


def _is_spliceable(text: bytes) -> bool:
    """Return False for JSON5, which `json_tree` cannot split. Plain JSON is quickly told."""
    with suppress(orjson.JSONDecodeError):
        orjson.loads(text)
        return True
    try:
        DECODER.decode(blank_extras(text.decode("latin-1")))
    except ValueError:
        return False
    return True


class JsonDocument:
    """An immutable JSON file. Later versions share `value`, so never change it in place."""

    def __init__(self, data: bytes, value: Any, layout: _Layout | None = None) -> None:
        self.data, self.value, self._layout = data, value, layout

    @classmethod
    def parse(cls, data: bytes, path: Path | None = None) -> JsonDocument:
        return cls(data, loads(data, path))

    @classmethod
    def new(cls, value: Any) -> JsonDocument:
        return cls(json_tree.dump(value, json_tree.Style()) + b"\n", value)

    @property
    def loses_comments(self) -> bool:
        """Return True if the file uses JSON5 syntax, which a save rewrites as plain JSON."""
        return self._laid_out().is_json5

    def holding(self, value: Any, path: Path | None = None) -> JsonDocument:
        old = self._laid_out()
        layout = object.__new__(_Layout)
        vars(layout).update(vars(old), is_json5=False)
        layout.root = json_tree.patched(old.root, self.value, value, old.style)
        if layout.root is old.root:
            return self
        data = layout.render()
        if not old.is_unicode and data.count(rb"\ufffd") > self.data.count(rb"\ufffd"):
            raise code_page_error(path)  # U+FFFD would replace letters that could not be read.
        return JsonDocument(data, value, layout)

    def position(self, location: Sequence[str | int]) -> tuple[int, int]:
        """Return the line and column of the value at `location`."""
        layout = self._laid_out()
        root = b"".join(json_tree.pieces(layout.root))
        before = layout.prefix + root[: json_tree.offset_of(root, location)]
        lines = before.decode(errors="replace").split("\n")
        return len(lines), len(lines[-1]) + 1

    def _laid_out(self) -> _Layout:
        if self._layout is None:
            self._layout = _Layout(self.data, self.value)
        return self._layout


def json_value(value: object) -> Any:
    """Copy a caller's value as it would read back from a JSON file."""
    try:
        return well_formed_json(json.loads(json.dumps(value, allow_nan=False)), depth=8)
    except RecursionError:
        cause = f"the value is nested more than {MAX_NESTING - 8} deep"
        raise InvalidValueError(cause, "Flatten it.") from None
    except (TypeError, ValueError) as error:
        fix = "Use text, finite numbers, true, false, null, lists and objects."
        raise InvalidValueError(f"the value is not JSON: {error}", fix) from None
