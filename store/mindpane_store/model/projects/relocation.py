"""The plan of a move, to which each agent adds what it keeps of the project."""

import filecmp
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from mindpane_store.errors import BrokenFileError
from mindpane_store.files import disk
from mindpane_store.files.change import Edit
from mindpane_store.files.changes.log_steps import Rewrite, Splice
from mindpane_store.files.changes.step import Rename, Step
from mindpane_store.files.moves import is_within, rebased, rebased_mentions
from mindpane_store.model.projects.addresses import Keys, lines_of, mapping, splices_in
from mindpane_store.model.projects.notes import INDEX, joined_index, name_beside
from mindpane_store.text.parsing.config_document import parsed
from mindpane_store.text.parsing.encoding import decode_text

# In a config, these keys hold words and no address.
_SAID = "history", "description", "prompt", "words", "text"
# These hold commands or permission rules. One that denies the old path would protect nothing.
_WITH_PATHS = "allow", "ask", "deny", "allowedTools", "allowed", "exclude", "command", "args"


class Relocation:
    """`on_read` hears of each log that was searched for addresses."""

    def __init__(self, old: str, new: str, on_read: Callable[[], None] = lambda: None) -> None:
        self.old, self.new, self.on_read = old, new, on_read
        self.edits: list[Edit] = []
        self.steps: list[Step] = []
        self.notes: list[str] = []
        self._renamed: dict[str, str] = {}
        self._targets: set[Path] = set()

    def holds(self, path: object) -> bool:
        return isinstance(path, str) and is_within(path, self.old)

    def moved(self, path: str) -> str:
        """Return the path that a file of the project, or one that the plan renames, will have."""
        if self.holds(path):
            return rebased(path, self.old, self.new)
        folder = path
        while folder and folder not in self._renamed:
            folder = folder.rpartition("/")[0]
        return rebased(path, folder, self._renamed[folder]) if folder else path

    def splice(self, path: Path, splices: Iterable[Splice]) -> Rewrite:
        if (step := Rewrite.of(path, splices)).swaps:
            self.steps.append(step)
        return step

    def readdress(self, log: Path, addresses: Collection[Keys]) -> None:
        self.splice(log, splices_in(lines_of(log), mapping(addresses, self.moved)))
        self.on_read()

    def rename(self, source: Path, target: Path, root: Path | str = "") -> None:
        self.steps.append(Rename(str(source), str(target), str(root)))
        self._renamed[str(source)] = str(target)
        self._targets |= {target, *target.parents}

    def merge(self, source: Path, target: Path, root: Path, *, skip: Collection[str] = ()) -> None:
        """Move a file or a folder's content into `target`, where nothing is overwritten."""
        if source == target or not os.path.lexists(source):
            return
        if not (os.path.lexists(target) or target in self._targets or skip):
            self.rename(source, target, root)
        elif source.is_dir() and not source.is_symlink():
            for name in sorted(set(os.listdir(source)) - {*skip}, key=lambda n: (n == INDEX, n)):
                self.merge(source / name, target / name, root)
        elif source.suffix != ".md":
            self.notes.append(f"{source} stays, because {target} exists")
        elif target.is_file() and filecmp.cmp(source, target, shallow=False):
            self.edits.append(Edit(source, lambda data: None))
        elif source.name == INDEX and target.is_file():
            self._join_indexes(source, target)
        else:
            beside = name_beside(target, os.path.basename(self.old), os.path.lexists)
            self.rename(source, beside, root)
            self.notes.append(f"both have a note {target.name}; the moved one is {beside}")

    def _join_indexes(self, source: Path, target: Path) -> None:
        text = decode_text(disk.read_bytes(source) or b"")
        for old, new in self._renamed.items():
            if Path(old).parent == source.parent:
                link = rf"(?<=[(/]){re.escape(Path(old).name)}(?=\))"
                text = Path(new).name.join(re.split(link, text))
        self.edits.append(Edit.of_text(target, lambda ours: joined_index(ours, text)))
        self.edits.append(Edit(source, lambda data: None))

    def rekey(self, config: Path, only: Collection[str] = ()) -> None:
        """Rebind each key and value of a config that is a path, or `only` those of these keys."""

        def change(settings: dict[str, Any]) -> None:
            rebound = self._rebound(settings, only, config)
            settings.clear()
            settings.update(rebound)

        try:
            settings = parsed(data := disk.read_bytes(config), config)
        except BrokenFileError:
            if os.path.basename(self.old) in decode_text(data or b""):
                raise
            return
        if repr(self._rebound(settings, only, config)) != repr(settings):
            self.edits.append(Edit.of_settings(config, change))

    def _rebound(self, value: Any, only: Collection[str], config: Path, key: str = "") -> Any:
        if isinstance(value, str):
            if only and key not in only:
                return value
            moved = self._address(value)
            return self._mentions(value) if moved == value and key in _WITH_PATHS else moved
        if isinstance(value, list):
            return [self._rebound(item, only, config, key) for item in value]
        if not isinstance(value, dict):
            return value
        result = {
            name: inner if name in _SAID else self._rebound(inner, only, config, name)
            for name, inner in value.items()
        }
        for name in () if only else value:
            if (new := self._address(name)) == name:
                continue
            if new not in result:
                result = {new if key == name else key: inner for key, inner in result.items()}
            elif clashes := _merge_into(result[new], result.pop(name)):
                result[name] = clashes
                note = f"{config} keeps under the old path what the new one defines differently"
                self.notes += [note] if note not in self.notes else []
        return result

    def _mentions(self, text: str) -> str:
        short = (rebased(path, str(Path.home()), "~") for path in (self.old, self.new))
        rebound = rebased_mentions(text, self.old, self.new)
        return rebased_mentions(text, *short) if rebound == text else rebound

    def _address(self, text: str) -> str:
        """Rebind a text that is a path, perhaps from `~`, after `--option=`, or one of a pair."""
        if text.startswith("~/") and self.holds(path := os.path.expanduser(text)):
            return rebased(self.moved(path), str(Path.home()), "~")
        if self.old not in text:
            return self.moved(text)
        return "".join(map(self.moved, re.split(r"(^!|^--?[\w-]+=|(?<=\S) imports (?=/))", text)))


def _merge_into(ours: Any, theirs: Any) -> dict[str, Any]:
    """Add one folder's settings to another's, and return the definitions that clash."""
    clashes: dict[str, Any] = {}
    for key, value in theirs.items() if isinstance(ours, dict) and isinstance(theirs, dict) else ():
        present = ours.get(key)
        if not present:
            ours[key] = value
        elif isinstance(present, list) and isinstance(value, list):
            ours[key] = present + [item for item in value if item not in present]
        elif isinstance(present, dict) and isinstance(value, dict):
            ours[key] = present | {name: v for name, v in value.items() if name not in present}
            differing = {
                n: v for n, v in value.items() if isinstance(v, dict) and v != ours[key][n]
            }
            clashes |= {key: differing} if differing else {}
    return clashes
