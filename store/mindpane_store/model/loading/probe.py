"""The disk and the environment as an agent's rules see them.

It notes all that it was asked, so a result can be kept until one of the answers changes.
"""

import os
import stat
import time
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import is_settled
from mindpane_store.files.project_roots import real
from mindpane_store.limits import MAX_DEPTH, MAX_FOLDERS, MAX_INSTRUCTION_BYTES, MEBIBYTE
from mindpane_store.model.identity import Identity
from mindpane_store.text.keys import value_at
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.parsing.json_parse import loads

# A path's mark is one of these if only its presence mattered, and otherwise a hash of its status.
ABSENT, PRESENT = 0, 1
NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", "site-packages"})


def mark_of(path: str) -> int:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ABSENT
    now = time.time_ns()
    return hash(disk.signature_of(status)) if is_settled(status.st_ctime_ns, now) else now


def still_hold(marks: Mapping[str, int]) -> bool:
    return all(
        os.access(path, os.F_OK) == mark if mark in (ABSENT, PRESENT) else mark_of(path) == mark
        for path, mark in marks.items()
    )


class Probe:
    """Reads files and variables, noting each. Files in `planned` are seen as given there."""

    def __init__(self, planned: Mapping[Path, bytes | None] | None = None) -> None:
        self.marks: dict[str, int] = {}
        self.variables: dict[str, str] = {}
        self.home = Path(os.path.realpath(Path.home()))
        self.variable("HOME")
        self._modes: dict[str, int] = {}
        self._names: dict[Path, list[str]] = {}
        self._bytes = {path: data for path, data in (planned or {}).items() if data is not None}
        self._modes |= dict.fromkeys(map(str, planned or ()), 0)
        for path in self._bytes:
            self._modes |= dict.fromkeys(map(str, path.parents), stat.S_IFDIR)
            self._modes[str(path)] = stat.S_IFREG

    def variable(self, name: str) -> str:
        return self.variables.setdefault(name, os.environ.get(name, ""))

    def is_on(self, name: str) -> bool:
        return self.variable(name).lower() in ("1", "true", "yes", "on")

    def path(self, name: str, base: Path | None = None) -> Path:
        """Make a name absolute. `~/` is the user's home, and a relative name starts at `base`."""
        start = self.home if name.startswith("~/") else base or self.home
        return Path(os.path.normpath(start / name.removeprefix("~/")))

    def home_of(self, agent: Identity) -> Path:
        return self.path(agent.home.locate(self.variable))

    def managed(self, agent: Identity) -> tuple[list[Path], list[Path]]:
        """Return an organisation's settings files: those under the user's, and those over all."""
        folder, defaults, overrides, variable = agent.managed
        under, over = (
            [path for pattern in patterns for path in self.glob(Path(folder.locate()), pattern)]
            for patterns in (defaults, overrides)
        )
        named = variable and self.variable(variable)
        return under, [self.path(named)] if named else over

    def layers(self, agent: Identity, *paths: Path) -> list[dict[str, Any]]:
        """Parse these settings files, with the organisation's before and after them."""
        under, over = self.managed(agent)
        return [*map(self.settings, (*under, *paths, *over))]

    def exists(self, path: Path) -> bool:
        return bool(self._mode(str(path)))

    def is_file(self, path: Path) -> bool:
        return stat.S_ISREG(self._mode(str(path)))

    def is_dir(self, path: Path) -> bool:
        return stat.S_ISDIR(self._mode(str(path)))

    def depend_on(self, path: Path) -> None:
        self.marks[str(path)] = mark_of(str(path))

    def read(self, path: Path) -> bytes:
        if path not in self._bytes and os.path.islink(path) and real(path) in self._bytes:
            self.depend_on(path)
            return self._bytes[real(path)]
        if path not in self._bytes:
            self.depend_on(path)
            with disk.opened(path) as file:
                data = file.read(MAX_INSTRUCTION_BYTES + 1) if file else b""
            if len(data) > MAX_INSTRUCTION_BYTES:
                cause = f"is larger than the limit of {MAX_INSTRUCTION_BYTES // MEBIBYTE} MiB"
                raise StoreError(cause, "Split it.", path)
            self._bytes[path] = data
        return self._bytes[path]

    def text(self, path: Path) -> str:
        """Return a file's text, or "" if it cannot be read."""
        with suppress(StoreError):
            return decode_text(self.read(path)) if self.is_file(path) else ""
        return ""

    def settings(self, path: Path) -> dict[str, Any]:
        """Parse a JSON or TOML file. Return no settings if it is missing or broken."""
        found = None
        if self.is_file(path):
            self.depend_on(path)
            with suppress(StoreError, ValueError, RecursionError):
                data = disk.read_bytes(path) or b""
                found = tomllib.loads(decode_text(data)) if path.suffix == ".toml" else loads(data)
        return found if isinstance(found, dict) else {}

    def main_checkout(self, folder: Path) -> Path | None:
        """Return the repository's top folder; from a linked worktree, that of the main checkout."""
        root = next((f for f in (folder, *folder.parents) if self.exists(f / ".git")), None)
        if root and (link := self.text(root / ".git").strip()):
            inside = self.path(link.removeprefix("gitdir:").strip(), root)
            if common := self.text(inside / "commondir").strip():
                shared = self.path(common, inside)
                return shared.parent if shared.name == ".git" else shared
        return root

    def names(self, folder: Path) -> list[str]:
        """List a folder, in the order that the system gives."""
        if folder not in self._names:
            self._names[folder] = []
            if self.is_dir(folder):
                self.depend_on(folder)
                with suppress(OSError):
                    self._names[folder] = os.listdir(folder)
        return self._names[folder]

    def glob(self, base: Path, pattern: str) -> list[Path]:
        """Return the matching files, sorted by path. A wildcard does not match hidden names."""
        return sorted(set(self._matches(base, pattern.split("/"), ())), key=str)

    def tree(self, folder: Path, above: tuple[str, ...] = ()) -> Iterator[Path]:
        """Yield the Markdown files under a folder, hidden ones too, in the system's order."""
        if (real := os.path.realpath(folder)) not in above and self._may_enter(folder, above):
            for path in (folder / name for name in self.names(folder) if name != ".git"):
                is_wanted = path.suffix == ".md" and self.is_file(path)
                yield from [path] if is_wanted else self.tree(path, (*above, real))

    def _may_enter(self, folder: Path, above: tuple[str, ...]) -> bool:
        return self.is_dir(folder) and len(above) < MAX_DEPTH and len(self._names) < MAX_FOLDERS

    def _matches(self, at: Path, parts: list[str], above: tuple[str, ...]) -> Iterator[Path]:
        if not parts:
            yield from filter(self.is_file, [at])
        elif not set(parts[0]) & set("*?["):
            yield from self._matches(self.path(parts[0], at), parts[1:], above)
        elif self._may_enter(at, above):
            if (real := os.path.realpath(at)) in above:
                return  # A link leads back up.
            is_deep = parts[0] == "**"
            if is_deep:
                yield from self._matches(at, parts[1:] or ["*"], above)
            for name in self.names(at):
                if name[0] != "." and name not in NEVER_ENTERED and fnmatchcase(name, parts[0]):
                    yield from self._matches(at / name, parts[1 - is_deep :], (*above, real))

    def _mode(self, path: str) -> int:
        """Return a path's mode, or 0 if it is missing. Only its first missing part is noted."""
        if path not in self._modes:
            parent, self._modes[path] = os.path.dirname(path), 0
            if parent == path or stat.S_ISDIR(self._mode(parent)):
                with suppress(OSError, ValueError):
                    self._modes[path] = os.stat(path).st_mode
                if "\0" not in path:
                    self.marks.setdefault(path, PRESENT if self._modes[path] else ABSENT)
        return self._modes[path]


def setting(layers: Sequence[object], name: str, default: Any) -> Any:
    """Look up a dotted name in layers of settings. The last value of the default's type wins."""
    for layer in reversed(layers):
        value = value_at(layer, name.split("."))
        if isinstance(default, list) and isinstance(value, str | list):
            return [v for v in ([value] if isinstance(value, str) else value) if isinstance(v, str)]
        if type(value) is type(default):
            return value
    return default
