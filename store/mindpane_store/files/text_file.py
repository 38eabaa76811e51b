"""A Markdown file. Callers see LF line ends; the file keeps its own dialect."""

from collections.abc import Callable
from pathlib import Path

from mindpane_store.files.folder import Folder
from mindpane_store.text.parsing.encoding import (
    CONVERT,
    NOT_UTF8,
    decode_text,
    encode_text,
    is_unicode,
)


class TextFile:
    def __init__(self, folder: Folder, path: Path) -> None:
        self._folder, self.path = folder, path

    def exists(self) -> bool:
        return self.path.is_file()

    def read(self) -> str:
        """Return the text, or "" if there is no file."""
        self._folder.check_encoding(self.path, data := self._folder.read(self.path) or b"")
        return decode_text(data)

    def encoding_note(self) -> str:
        """Return a sentence to send with the text if the file is not Unicode, or else ""."""
        is_readable = is_unicode(self._folder.read(self.path) or b"")
        return "" if is_readable else f"This file {NOT_UTF8}. {CONVERT}"

    def update(self, change: Callable[[str], str]) -> str:
        """Save `change(current text)` under the lock, and return it. `change` may run again."""

        def to_bytes(data: bytes | None) -> bytes:
            old = decode_text(data or b"")
            new = change(old)
            return data if data is not None and new == old else encode_text(new, data, self.path)

        return decode_text(self._folder.update(self.path, to_bytes) or b"")

    def write(self, text: str) -> None:
        """Replace the text. What it replaces stays in history."""
        self.update(lambda _: text)

    def append(self, text: str) -> None:
        """Add `text` on a line of its own."""
        self.update(lambda old: with_line(old, text))


def with_line(old: str, line: str) -> str:
    separator = "\n" if old and not old.endswith("\n") else ""
    return old + separator + line.rstrip("\r\n") + "\n"
