"""Take the tokens that earlier imports stored out of `mcp_servers.json` and its history."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.folder import Transform
from mindpane_store.files.history.undo import TOKENS_NOTE
from mindpane_store.files.journal import Journal, Version
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.mcp.dialect import Config
from mindpane_store.state.mcp.origin import ORIGIN_KEY, Origin, swapped
from mindpane_store.state.mcp.servers import REACH_FIELDS, ROOT_KEYS, McpServer, McpServers
from mindpane_store.steering.mcp.importing import entries_in, known_configs
from mindpane_store.steering.mcp.origins import source_server
from mindpane_store.steering.mcp.withholding import Withheld, withhold
from mindpane_store.text.keys import folded, pick
from mindpane_store.text.parsing.config_document import Settings, edited, parsed
from mindpane_store.text.parsing.shapes import ShapeError

_SHORTEST_TOKEN = 8  # In a version that does not parse, a shorter text could be anything.
Source = tuple[Config, str, dict[str, str]]


def clean_imported_tokens(
    workspace: Workspace, clean_copies: Callable[[Transform], None] = lambda clean: None
) -> list[str]:
    """Replace stored tokens with references, and return the names of the servers changed.

    A value that an agent's config still has is read from there. An imported one that no config
    has any longer moves to a private file in the state folder, so that its server still runs.
    A value that only the user typed stays. It is safe to run again, also after a kill.
    If there are tokens, `clean_copies` first gets the function that cleans a version of the file.
    """
    folder = workspace.data_folder
    path = McpServers(folder).path
    if not (disk.signature(path) or folder.journal(path).versions()):
        return []
    with folder.lock():
        journal = folder.journal(path)
        cleaner = _Cleaner(workspace, path, _imported_names(_readable(journal), path))
        before = _servers_in(data := folder.read(path), path)
        cleaner.rescue(before)
        # This also collects the values, which a version that does not parse needs.
        versions = [data, *(content for _, content in _readable(journal))]
        if [*map(cleaner.cleaned, versions)] != versions:
            clean_copies(cleaner.cleaned)
        if before:
            data = folder.update(path, cleaner.cleaned, note=TOKENS_NOTE)
        old = [*_readable(journal)]
        new = [(version, cleaner.cleaned(content)) for version, content in old]
        if new != old:
            disk.replace_file(journal.log, b"".join(journal.packed(new)))
    return [name for name, record in _servers_in(data, path).items() if record != before.get(name)]


class _Cleaner:
    def __init__(self, workspace: Workspace, path: Path, imported: set[str]) -> None:
        self._path, self._imported = path, imported
        self._rescued = Config("file", workspace.state_folder.root / "imported-servers.json")
        self._sources = [*_sources([*known_configs(workspace.project_dir), self._rescued])]
        self._removed: dict[str, str] = {}

    def rescue(self, servers: Settings) -> None:
        """Save the imported servers whose values no agent's config has any longer."""
        orphans = Settings()
        for name in self._imported & servers.keys():
            withheld = _withheld(name, servers[name])
            if len(self._best_origin(withheld)[1]) < len(withheld):
                fields = McpServer.interpret(servers[name]).model_dump(exclude_defaults=True)
                orphans[f"{name} {len(self._sources) + len(orphans)}"] = fields
        if orphans:
            path = self._rescued.path

            def add(settings: Settings) -> None:
                settings.setdefault(ROOT_KEYS[0], {}).update(orphans)

            disk.replace_file(path, edited(disk.read_bytes(path), path, add) or b"")
            self._sources += _sources([self._rescued])

    def cleaned(self, data: bytes | None) -> bytes | None:
        try:
            return data and edited(data, self._path, self._clean)
        except StoreError:
            for value in sorted(self._removed, key=len, reverse=True):
                if data and len(value) >= _SHORTEST_TOKEN:
                    data = data.replace(value.encode(), self._removed[value].encode())
            return data

    def _clean(self, settings: Settings) -> None:
        for name, record in _servers_of(settings).items():
            withheld = _withheld(name, record)
            origin, found = self._best_origin(withheld)
            gone = {
                one.value: one.stand_in for one in (withheld if name in self._imported else found)
            }
            for key in [key for key in record if folded(key) in REACH_FIELDS]:
                record[key] = swapped(record[key], gone)
            if origin:
                record[ORIGIN_KEY] = origin.as_json()
            self._removed |= gone

    def _best_origin(self, withheld: list[Withheld]) -> tuple[Origin | None, list[Withheld]]:
        """Return the entry that has most of these values in the same places, and its values."""
        best: tuple[Origin | None, list[Withheld]] = None, []
        for config, name, texts in self._sources:
            found = [one for one in withheld if texts.get(one.location) == one.value]
            if len(found) > len(best[1]):
                values = {one.stand_in: one.location for one in found}
                keys = (*config.keys, name)
                best = Origin(config.tool, config.path, keys, values, config.project), found
        return best


def _withheld(name: str, record: Any) -> list[Withheld]:
    if ORIGIN_KEY not in record:
        with suppress(ShapeError):
            return withhold(McpServer.interpret(record).model_copy(update={"name": name}))[1]
    return []


def _sources(configs: Iterable[Config]) -> Iterator[Source]:
    for file in configs:
        with suppress(StoreError):
            for name, raw, config in entries_in(file):
                with suppress(StoreError):
                    yield config, name, source_server(name, raw, config).texts()


def _readable(journal: Journal) -> Iterator[tuple[Version, bytes | None]]:
    return ((version, journal.content(version.number)) for version in journal.intact()[0])


def _imported_names(versions: Iterable[tuple[Version, bytes | None]], path: Path) -> set[str]:
    """Find the servers that an import added disabled, or a copy added without `builtin`."""
    imported, before = set[str](), Settings()
    for version, content in versions:
        servers = _servers_in(content, path)
        for name in servers.keys() - before.keys() if version.note.startswith("add ") else ():
            if servers[name].get("enabled") is False or "builtin" not in servers[name]:
                imported.add(name)
        before = servers
    return imported


def _servers_in(data: bytes | None, path: Path) -> Settings:
    try:
        return _servers_of(parsed(data, path))
    except StoreError:
        return {}


def _servers_of(settings: Settings) -> Settings:
    servers = pick(settings, *ROOT_KEYS)
    entries = servers.items() if isinstance(servers, dict) else ()
    return {name: record for name, record in entries if isinstance(record, dict)}
