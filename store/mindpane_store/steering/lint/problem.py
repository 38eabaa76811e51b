"""One finding of `memory check`, with the edit that mends it if there is one."""

from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import ConflictError
from mindpane_store.files.fingerprints import checksum


class Remedy(NamedTuple):
    """In `path`, the lines from `line` on that read `old` become `new`. No `old` means an append.

    One that `needs_choice` could be mended in another way, so only the user may apply it.
    """

    path: Path
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...] = ()
    needs_choice: bool = True

    def applied(self, text: str) -> str:
        lines = text.removesuffix("\n").split("\n") if text else []
        start = self.line - 1 if self.old else len(lines)
        if tuple(lines[start : start + len(self.old)]) != self.old:
            raise ConflictError("has changed since it was checked", "Check it again.", self.path)
        lines[start : start + len(self.old)] = self.new
        return "".join(f"{line}\n" for line in lines)


class Problem(NamedTuple):
    """A fault in an instruction file. Its `id` comes from `subject`, and so survives a move."""

    path: Path
    line: int
    problem: str
    fix: str
    kind: str
    subject: str = ""
    remedy: Remedy | None = None

    @property
    def id(self) -> str:
        return f"{checksum(repr((str(self.path), self.kind, self.subject or self.problem))):08x}"

    @property
    def is_automatic(self) -> bool:
        return self.remedy is not None and not self.remedy.needs_choice

    def as_json(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in self._fields[:5]}
        return shown | {"id": self.id, "automatic": self.is_automatic}


def lines_at(text: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(text.split("\n")[first - 1 : last])
