"""Where an imported server's secret values stay: in the config that it came from."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import urlsplit

from mindpane_store.files.locations import absolute

if TYPE_CHECKING:
    from mindpane_store.mcp.servers import McpServer

ORIGIN_KEY = "importedFrom"


class Origin(NamedTuple):
    """The entry under `keys` in an agent's file. `values` maps a stand-in to a place in it."""

    agent: str
    path: Path
    keys: tuple[str, ...]
    values: dict[str, str]
    project: Path | None = None

    @classmethod
    def of_record(cls, record: object) -> Self | None:
        """Read the origin in a server's record. One that is malformed counts as none."""
        raw: Any = record.get(ORIGIN_KEY) if isinstance(record, dict) else None
        match raw:
            case {"agent": str(agent), "path": str(path), "keys": [*keys], "values": dict(values)}:
                project = absolute(str(raw["project"])) if raw.get("project") else None
                places = {stand_in: str(place) for stand_in, place in values.items()}
                return cls(agent, absolute(path), tuple(map(str, keys)), places, project)
        return None

    def as_json(self) -> dict[str, Any]:
        fields = {"agent": self.agent, "path": _portable(self.path), "keys": [*self.keys]}
        project = {"project": _portable(self.project)} if self.project else {}
        return fields | project | {"values": self.values}

    def values_in(self, source: "McpServer", server: "McpServer") -> dict[str, str]:
        """Return the value that `source` now has for each stand-in of `server`."""
        texts = texts_by_location(source)
        values = {key: texts[place] for key, place in self.values.items() if place in texts}
        # An edited or synced definition must not send the source's token to another host.
        is_elsewhere = _host(values.get(server.url, server.url)) != _host(source.url)
        return {} if server.is_remote and is_elsewhere else values


def texts_by_location(server: "McpServer") -> dict[str, str]:
    """Return each text of a server under a name such as `url`, `args.0` or `env.KEY`."""
    texts = {"command": server.command, "url": server.url}
    texts |= {f"args.{index}": word for index, word in enumerate(server.args)}
    texts |= {f"env.{name}": value for name, value in server.env.items()}
    return texts | {f"headers.{name}": value for name, value in server.headers.items()}


def swapped(value: Any, replacements: dict[str, str]) -> Any:
    """Return a copy of a JSON value, with each whole text looked up in `replacements`."""
    if isinstance(value, dict):
        return {key: swapped(item, replacements) for key, item in value.items()}
    if isinstance(value, list):
        return [swapped(item, replacements) for item in value]
    return replacements.get(value, value) if isinstance(value, str) else value


def _host(url: str) -> object:
    try:
        return urlsplit(url)[:2]
    except ValueError:
        return url


def _portable(path: Path) -> str:
    home = Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
