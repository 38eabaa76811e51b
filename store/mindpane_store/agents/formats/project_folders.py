"""Agents that keep each project's sessions in a folder named after its path."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from mindpane_store.files.moves import rebased
from mindpane_store.files.project_roots import ProjectFolders, is_marked
from mindpane_store.model.projects.addresses import lines_of, record_in
from mindpane_store.model.projects.arrival import Arrival
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.item import (
    Item,
    files_in,
)
from mindpane_store.model.projects.relocation import Relocation

_LONGEST_PREFIX = 200
_FIRST_RECORDS = 200


class FolderPerProject(Binding):
    """The binding of an agent that keeps each project's logs in a folder named after its path.

    `shop/api` and `shop-api` get the same name, so a log's own records decide where it belongs.
    """

    parent = "projects"  # The folder, in a home, that holds those of the projects.
    session_folders: tuple[str, ...] = ("",)  # Where, in a project's, names hold a session's id.

    @abstractmethod
    def name_of(self, folder: str) -> str:
        """Return the name under which the agent files a folder."""

    def id_in(self, name: str) -> str:
        """Return the id of the session whose log has this name."""
        return name.partition(".")[0]

    def move_sessions(self, plan: Relocation) -> bool:
        logs: list[Path] = []
        for root in (home / self.parent for home in (*self.homes, self.copies)):
            for directory in self.candidates(root, plan.old):
                logs += self._move_folder(plan, directory)
        for log in logs:
            plan.readdress(log, self.addresses)
        return True

    def _move_folder(self, plan: Relocation, directory: Path) -> list[Path]:
        """Plan the renames for one folder, and return the logs that belong to the project."""
        root, owners = directory.parent, self.owners(directory)
        ours = {log: folder for log, folder in owners.items() if plan.holds(folder)}
        targets = {self.name_of(plan.moved(folder)) for folder in ours.values()}
        if not owners:  # It may hold memory alone.
            targets = {self.name_of(plan.moved(f)) for f in self._unlogged(directory.name, plan)}
        is_shared = len(ours) < len(owners) or not all(map(plan.holds, self.named(directory.name)))
        if len(targets) == 1 and not is_shared:
            plan.merge(directory, root / targets.pop(), root)
            return [*logs_in(directory)]
        logs: list[Path] = []
        for log, folder in ours.items():
            target = root / self.name_of(plan.moved(folder))
            for part in self.parts_of(log, directory):
                plan.merge(part, target / part.relative_to(directory), root)
                logs += logs_in(part)
        if targets and (directory / "memory").is_dir():
            plan.notes.append(f"{directory}/memory stays, because another folder shares it")
        return logs

    def items(self, folders: ProjectFolders, homes: Sequence[Path]) -> Iterator[Item]:
        for root in (home / self.parent for home in homes):
            for directory in (root / name for name in names_in(root)):
                owners = self.owners(directory)
                for log, folder in owners.items():
                    for part in self.parts_of(log, directory) if folder in folders else ():
                        yield from files_in(folder, part, directory)
                if (directory / "memory").is_dir():
                    users = [*owners.values(), *self.named(directory.name)]
                    folder = next(filter(folders.__contains__, users), "")
                    # Agents file memory by repository, so if another project shares a subfolder's
                    # name, the memory is that project's.
                    if folder and (
                        is_marked(Path(folder)) or all(map(folders.__contains__, users))
                    ):
                        yield from files_in(folder, directory / "memory", directory)

    def directory_for(self, folder: str, plan: Arrival) -> Path:
        return self.homes[0] / self.parent / self.name_of(folder)

    def candidates(self, root: Path, folder: str) -> list[Path]:
        """Return the directories whose names fit a folder, or one below it."""
        start = self.name_of(folder).rstrip("-")
        found = (root / name for name in names_in(root) if name.startswith(start[:_LONGEST_PREFIX]))
        return [directory for directory in found if directory.is_dir()]

    def owners(self, directory: Path) -> dict[Path, str]:
        """Return the folder that each log of a session was started in, if it names one."""
        logs = (
            directory / within / name
            for within in self.session_folders
            for name in names_in(directory / within)
            if is_log(name)
        )
        return {log: folder for log in logs if (folder := self._owner(log, directory.name))}

    def _owner(self, log: Path, name: str) -> str:
        records = map(record_in, islice(lines_of(log), _FIRST_RECORDS))
        folders = (r["cwd"] for r in records if isinstance(r.get("cwd"), str))
        first: str = next(folders, "")
        # A session may have begun in a subfolder, or have gone on in a worktree.
        above = map(str, Path(first).parents)
        fitting = (f for f in chain([first], above, folders) if self.name_of(f) == name)
        return next(fitting, first)

    def parts_of(self, log: Path, directory: Path) -> Iterator[Path]:
        """Yield a session's log, and the files and folders that go with it."""
        session = self.id_in(log.name)
        for folder in (directory / within for within in self.session_folders):
            yield from (folder / name for name in names_in(folder) if self.id_in(name) == session)

    def named(self, name: str) -> Iterator[str]:
        """Yield the existing folders that are filed under this name."""
        return _folders_named("", name, self.name_of)

    def _unlogged(self, name: str, plan: Relocation) -> set[str]:
        def before(folder: str) -> str:
            return rebased(folder, plan.new, plan.old)

        renamed = _folders_named(plan.new, name, lambda folder: self.name_of(before(folder)))
        known = {plan.old, *map(before, renamed), *self.named(name)}
        return {folder for folder in known if plan.holds(folder) and self.name_of(folder) == name}


def _folders_named(folder: str, name: str, name_of: Callable[[str], str]) -> Iterator[str]:
    for child in (f"{folder}/{entry}" for entry in names_in(Path(folder or "/"))):
        if name.startswith(name_of(child).rstrip("-")) and os.path.isdir(child):
            if name_of(child) == name:
                yield os.path.realpath(child)
            elif len(name_of(child)) < len(name):
                yield from _folders_named(child, name, name_of)


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def is_log(name: str) -> bool:
    return name.endswith((".jsonl", ".jsonl.zst")) and not name.startswith(".")


def logs_in(path: Path) -> Iterator[Path]:
    """Yield a log itself, or the logs at any depth of a folder."""
    return (p for p in (path, *sorted(path.rglob("*.jsonl*"))) if is_log(p.name) and p.is_file())
