"""A part of a change that is not an edit of a small file, and the steps that rename or link."""

import os
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from mindpane_store.errors import ConflictError, explained
from mindpane_store.files import disk

_FIX = "Nothing was changed. Try again; `mindpane undo --skip` goes past a change that must stay."


@dataclass
class Step(ABC):
    """A step can tell from the disk whether it is done, so a killed change can be finished.

    Its fields are its record, except those that start with an underscore.
    """

    path: str

    def prepare(self, change_id: str) -> None:  # noqa: B027 - It is optional.
        """Do all that can fail without changing anything, such as writing a staged file."""

    def prepare_again(self, change_id: str) -> None:
        """Prepare after a kill, or in the middle of a roll-back."""
        self.prepare(change_id)

    @abstractmethod
    def is_done(self) -> bool: ...

    @abstractmethod
    def carry_out(self, change_id: str) -> None: ...

    @abstractmethod
    def reverse(self) -> "Step": ...

    def as_json(self) -> dict[str, Any]:
        names = (field.name for field in fields(self) if not field.name.startswith("_"))
        return {"step": type(self).__name__} | {name: getattr(self, name) for name in names}

    def changed_since(self, cause: str = "has changed in the meantime") -> ConflictError:
        return ConflictError(cause, _FIX, Path(self.path))


@dataclass
class Rename(Step):
    """Rename a file or a folder, overwriting nothing. Folders that it empties below `root` go."""

    target: str
    root: str = ""

    def prepare(self, change_id: str) -> None:
        if os.path.lexists(self.path) and os.path.lexists(self.target):
            raise ConflictError(f"is in the way of {self.path}", _FIX, Path(self.target))

    def is_done(self) -> bool:
        return not os.path.lexists(self.path)

    def carry_out(self, change_id: str) -> None:
        source, target = Path(self.path), Path(self.target)
        self.prepare(change_id)
        with explained("move", source):
            disk.make_dirs(target.parent)
            os.rename(source, target)
            disk.sync_dir(target.parent)
            disk.sync_dir(source.parent)
        remove_emptied(source, self.root)

    def reverse(self) -> "Rename":
        return Rename(self.target, self.path, self.root)


@dataclass
class Link(Step):
    """Make a symbolic link, overwriting nothing."""

    target: str
    root: str = ""

    def is_done(self) -> bool:
        return os.path.islink(self.path) and os.readlink(self.path) == self.target

    def carry_out(self, change_id: str) -> None:
        if os.path.lexists(link := Path(self.path)):
            raise self.changed_since("exists already")
        with explained("make the link", link):
            disk.make_dirs(link.parent)
            os.symlink(self.target, link)
            disk.sync_dir(link.parent)

    def reverse(self) -> Step:
        return Unlink(self.path, self.target, self.root)


@dataclass
class Unlink(Step):
    """Delete a symbolic link, and not its target. Folders that it empties below `root` go."""

    target: str
    root: str = ""

    @classmethod
    def of(cls, link: Path, root: str = "") -> "Unlink":
        return cls(str(link), os.readlink(link), root)

    def prepare(self, change_id: str) -> None:
        if self.is_done() and os.path.lexists(self.path):
            raise self.changed_since()

    def is_done(self) -> bool:
        return not self.reverse().is_done()

    def carry_out(self, change_id: str) -> None:
        with explained("delete the link", link := Path(self.path)):
            link.unlink()
            disk.sync_dir(link.parent)
        remove_emptied(link, self.root)

    def reverse(self) -> Step:
        return Link(self.path, self.target, self.root)


def remove_emptied(path: Path, root: str) -> None:
    """Remove the empty folders between `root` and a path that is gone."""
    with suppress(OSError):
        for folder in path.parents if root else ():
            if not folder.parent.is_relative_to(root):
                break
            folder.rmdir()
