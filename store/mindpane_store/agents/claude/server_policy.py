"""Claude Code's lists of the MCP servers that it may start, and of those that it may not."""

import re
from pathlib import Path
from typing import Any

from mindpane_store.model.mcp.dialect import Config, readable_settings
from mindpane_store.model.mcp.tool_limits import strings_at
from mindpane_store.text.parsing.config_document import Settings

PROVIDED = "managedMcpServers"
_ALLOWED, _DENIED = "allowedMcpServers", "deniedMcpServers"
_NAME, _COMMAND, _URL = "serverName", "serverCommand", "serverUrl"


class ServerPolicy:
    def __init__(self, managed: list[Path], user: Path, project: list[Path]) -> None:
        self._managed, self._user, self._project = managed, user, project
        self._settings = {path: readable_settings(path) for path in (*managed, user, *project)}

    def forbidding_file(self, config: Config, name: str, fields: Settings) -> Path | None:
        if config.keys == (PROVIDED,):
            is_remote = "type" in fields and str(fields.get("url")).startswith("https://")
            if not is_remote or "${" in str(fields):
                return config.path
        # A project cannot keep out a server that the organisation provides.
        files = [*self._managed, self._user, *([] if config.is_managed else self._project)]
        for path, entries in self._lists(_DENIED, files).items():
            if any(_matches(entry, name, fields) for entry in entries):
                return path
        if config.is_managed and "${" not in str(fields | {"env": None}):
            return None
        for path in self._managed:
            locked = self._settings[path].get("strictPluginOnlyCustomization")
            is_locked = locked is True or (isinstance(locked, list) and "mcp" in locked)
            if is_locked and not (config.plugin or config.is_managed):
                return path
            if self._settings[path].get("allowManagedMcpServersOnly") is True:
                files = self._managed
        lists = self._lists(_ALLOWED, files)
        entries = [entry for entries in lists.values() for entry in entries]
        # Once any entry gives a command or an address, a name admits no server of that kind.
        exact = [one for one in entries if (_URL if "url" in fields else _COMMAND) in one]
        is_allowed = any(_matches(entry, name, fields) for entry in exact or entries)
        return None if is_allowed else next(iter(lists), None)

    def _lists(self, key: str, files: list[Path]) -> dict[Path, list[dict[str, Any]]]:
        return {
            path: [entry for entry in entries if isinstance(entry, dict)]
            for path in files
            if isinstance(entries := self._settings[path].get(key), list)
        }


def _matches(entry: dict[str, Any], name: str, fields: Settings) -> bool:
    if isinstance(pattern := entry.get(_URL), str):
        if pattern.count("/") == 2:  # With no path, it covers all of its host.
            pattern += "*" if pattern.endswith("*") else "/*"
        url = str(fields.get("url", ""))
        wanted = ".*".join(map(re.escape, pattern.split("*")))
        return any(re.fullmatch(wanted, form) for form in (url, f"{url}/", url.partition("?")[0]))
    command = [fields.get("command"), *strings_at(fields, "args")]
    return entry.get(_NAME) == name or entry.get(_COMMAND) == command
