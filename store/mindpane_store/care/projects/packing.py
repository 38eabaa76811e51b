"""Gather a project's sessions, memory, instructions and servers, and write them as one archive."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mindpane_store import system
from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.sources.sources import Sources
from mindpane_store.agents.registry import require_sessions
from mindpane_store.care.backups import encryption
from mindpane_store.care.backups.snapshot import Snapshot, scratch_file
from mindpane_store.care.leaks.finding import Sighting
from mindpane_store.care.projects.archive import (
    MAX_FILES,
    MAX_TITLE,
    Entry,
    Manifest,
    size_limit,
    write_archive,
)
from mindpane_store.care.projects.arriving_notes import mark_of, standing_versions
from mindpane_store.care.projects.bindings import bindings, count_sessions
from mindpane_store.care.projects.local_files import (
    has_no_link,
    is_instruction_file,
    is_tracked,
    local_servers,
)
from mindpane_store.care.projects.scanning import secrets_by_file
from mindpane_store.errors import ConflictError, NotFoundError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.moves import former_paths
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.projects.addresses import record_in
from mindpane_store.model.projects.item import MEMORY, SESSION, Item
from mindpane_store.steering.instructions.instructions import Instructions
from mindpane_store.steering.mcp.servers import AgentServers
from mindpane_store.text.masking import redact
from mindpane_store.text.plurals import counted


@dataclass
class Packing:
    """A private copy of all that will be packed. `secrets` gives the files that hold each one."""

    manifest: Manifest
    files: Snapshot
    sessions: Counter[str] = field(default_factory=Counter)
    texts: list[Path] = field(default_factory=list)
    secrets: dict[Sighting, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def write(
        self,
        output: Path,
        recipients: Sequence[str] = (),
        passphrase: str | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """Write the archive, whole or not at all, for its owner's eyes only."""
        keys = encryption.parse_recipients(recipients)
        temporary = output.with_name(f".{os.urandom(4).hex()}{disk.TEMPORARY_SUFFIX}")
        with explained("write", output), ExitStack() as stack:
            stack.callback(temporary.unlink, missing_ok=True)
            file = stack.enter_context(open(temporary, "x+b", opener=partial(os.open, mode=0o600)))
            plain = stack.enter_context(scratch_file(output.parent)) if keys or passphrase else file
            write_archive(plain, self.files, self.manifest, progress)
            size = sum(copy.size + 2048 for copy in self.files.files.values())
            if size > size_limit(plain.tell()) or len(self.files.files) > MAX_FILES:
                fix = "Delete the project's largest sessions, and try again."
                raise StoreError("would be past the limits of `projects unpack`", fix, output)
            if plain is not file:
                encryption.encrypt(plain, file, keys, passphrase, output)
            file.flush()
            system.sync(file.fileno())
            require_free(output)
            os.rename(temporary, output)
            disk.sync_dir(output.parent)

    def add(self, agent: str, item: Item, versions: Sequence[str] = ()) -> None:
        member = f"{agent or 'project'}/{len(self.files.files)}/{item.name}"
        self.files.add(member, _whole_lines(item), 0o600, item.modified)
        self.manifest.files[member] = Entry(
            agent=agent,
            folder=os.path.normpath(item.folder),
            name=item.name,
            sha256=self.files.files[member].sha256,
            modified=item.modified,
            versions=[*versions],
            title=redact(item.title)[:MAX_TITLE],
        )


def require_free(output: Path) -> None:
    if os.path.lexists(output):
        raise ConflictError("already exists", "Name another file, or delete it.", output)
    if not output.parent.is_dir():
        raise NotFoundError("there is no such folder", "Check the path.", output.parent)


@contextmanager
def gathered(
    workspace: Workspace,
    sources: Sources,
    catalog: Catalog,
    instructions: Instructions,
    servers: AgentServers,
    progress: Progress = no_progress,
) -> Iterator[Packing]:
    """Copy and scan all that is to be packed. The copy is gone when the block ends."""
    project, agents = instructions.project, bindings(sources)
    folders, found = ProjectFolders(project), dict[tuple[str, ...], tuple[str | None, Item]]()
    for binding in agents:
        for item in binding.items(folders, [*binding.homes, binding.copies]):
            if kind := binding.kind_of(item.name):  # A log comes before our copy of it.
                where = item.folder if kind == MEMORY else ""
                found.setdefault((binding.agent.kind, where, item.name), (kind, item))
    for path in _untracked(instructions):
        found["", "", str(path)] = MEMORY, Item.of(project, path, Path(project))
    with scratch_file(workspace.data_folder.internal) as spool:
        manifest = Manifest(project=project, former_paths=former_paths(project))
        packing = Packing(manifest, Snapshot(spool))
        for done, ((agent, *_), (kind, item)) in enumerate(found.items(), 1):
            text = item.path if kind == MEMORY else None
            packing.add(agent, item, _versions(workspace, text) if text else ())
            packing.texts += [text] if text else []
            packing.sessions.update([agent] if kind == SESSION else [])
            progress(done, 0)
        packing.secrets = secrets_by_file(packing.files, progress)
        manifest.servers = [*local_servers(servers, project, packing.notes)]
        others = {source.kind for source in sources.list()} - {b.agent.kind for b in agents}
        packing.notes += (
            f"it leaves out {counted(number, 'session')} of {require_sessions(kind).title}, "
            "because mindpane cannot lay those out safely"
            for kind, number in count_sessions(catalog, others, folders.__contains__).items()
        )
        if not (manifest.files or manifest.servers):
            fix = " ".join([*(f"Note: {note}." for note in packing.notes), "Run it in a project."])
            raise NotFoundError("there is nothing to pack here", fix, Path(project))
        yield packing


def _untracked(instructions: Instructions) -> Iterator[Path]:
    project = instructions.project
    for path in (Path(file.path) for file in instructions.files()):
        is_own = path.is_relative_to(project) and path.is_file() and has_no_link(path)
        if is_own and is_instruction_file(path.relative_to(project).as_posix()):
            yield from () if is_tracked(project, path) else [path]


def _versions(workspace: Workspace, path: Path) -> list[str]:
    """Keep the file in history, as the base of a later merge, and list what it has been."""
    with workspace.data_folder.warn_on_failure():
        workspace.folder_for(path).observe(path)
    return [*map(mark_of, standing_versions(workspace, path))]


def _whole_lines(item: Item) -> Iterator[bytes]:
    """Yield a file's lines, but for one that an agent is still writing."""
    for line in item.lines():
        if line.endswith(b"\n") or not item.name.endswith(".jsonl"):
            yield line
        elif record_in(line):
            yield line + b"\n"
