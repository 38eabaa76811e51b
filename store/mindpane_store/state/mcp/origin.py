"""Where an imported server's secret values stay: in the config that it came from."""

from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from mindpane_store.files.locations import absolute
from mindpane_store.text.keys import in_texts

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

    def values_in(self, texts: dict[str, str], url: str) -> dict[str, str]:
        """Return each stand-in's value among the source's `texts`, for a server at `url`."""
        values = {key: texts[place] for key, place in self.values.items() if place in texts}
        # An edited or synced definition must not send the source's token to another host.
        return values if _host(values.get(url, url)) == _host(texts["url"]) else {}


def swapped(value: Any, replacements: dict[str, str]) -> Any:
    """Return a copy of a JSON value, with each whole text looked up in `replacements`."""
    return in_texts(value, lambda text: replacements.get(text, text))


def _host(url: str) -> object:
    try:
        return urlsplit(url)[:2]
    except ValueError:
        return url


def _portable(path: Path) -> str:
    home = Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
