"""Read an agent's server definitions, and tell which of them it really runs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.mcp.dialect import Config, Dialect
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.mcp.servers import McpServer, complete_server, switches
from mindpane_store.steering.mcp.parking import parking_places
from mindpane_store.steering.mcp.translation import essence, read_fields, runnable
from mindpane_store.text.keys import in_texts
from mindpane_store.text.parsing.config_document import Settings, parsed, within

Definitions = list["Definition"]

_PLUGIN_ROOT = re.compile(r"\$\{(?:\w*PLUGIN_ROOT|extensionPath)\}")


class Definition(NamedTuple):
    """One agent's definition of a server. With a `problem`, `server` has only its name.

    `overridden_by` is the config that the agent uses instead, and `parked_from` the one from
    which the definition was moved to switch it off. `forbidden_by` holds a policy against it.
    """

    config: Config
    server: McpServer
    raw: Settings
    problem: str = ""
    overridden_by: Config | None = None
    parked_from: Config | None = None
    forbidden_by: Path | None = None

    @property
    def agent(self) -> str:
        return self.config.tool

    @property
    def runs(self) -> bool:
        return self.server.enabled and not (self.overridden_by or self.forbidden_by or self.problem)

    def as_json(self) -> dict[str, Any]:
        place = {"agent": self.agent, "scope": self.config.scope, "path": self.config.path}
        winner = self.overridden_by and self.overridden_by.path
        state = {"problem": self.problem or None, "runs": self.runs, "overridden_by": winner}
        return self.server.shown() | place | state | {"forbidden_by": self.forbidden_by}

    def runnable(self) -> McpServer:
        """Return the server for our client, named by its place so that it has its own approval."""
        if self.agent == OWN_SOURCE or self.problem:
            return self.server
        name = f"{self.server.name} of {self.agent}"
        name += f" in {self.config.project}" if self.config.project else ""
        fields = self.server.model_dump()
        if self.config.plugin:
            folder = self.config.path.parent
            top = str(folder.parent if folder.name.endswith("-plugin") else folder)
            fields = in_texts(fields, lambda text: _PLUGIN_ROOT.sub(lambda _: top, text))
        return complete_server(name, runnable(fields, self.config))


def differing(definitions: Definitions) -> Definitions:
    """Return the definitions of a server that differ from the commonest; in a tie, all of them."""
    sound = [(one, essence(one.server)) for one in definitions if not one.problem]
    counts = [sum(other == own for _, other in sound) for _, own in sound]
    most = max(counts, default=0)
    is_tie = counts.count(most) > most
    return [one for (one, _), count in zip(sound, counts, strict=True) if is_tie or count < most]


def read_definitions(
    workspace: Workspace, dialect: Dialect, config: Config, files: dict[Path, Settings]
) -> Iterator[Definition]:
    """Yield a config's definitions, then those parked from it. `files` saves a second parse."""
    for place in (config, *parking_places(workspace, dialect, config)):
        if place.path not in files:
            files[place.path] = parsed(workspace.foreign.read(place.path), place.path)
        servers = within(files[place.path], place.keys, place.path)
        entries = {name: raw for name, raw in servers.items() if isinstance(raw, dict)}
        off = dialect.switched_off(config, entries) if entries and place is config else entries
        for name, raw in entries.items():
            found = _definition(place, name, raw, dialect, enabled=name not in off)
            yield found._replace(parked_from=None if place is config else config)


def ranked(definitions: Definitions, dialect: Dialect) -> Definitions:
    """Mark the definitions that the agent overrides. They are given in order of precedence."""
    result = []
    for one in definitions:
        name = one.server.name
        rivals = [other for other in definitions if other.server.name == name]
        if dialect.merges_scopes and len(rivals) > 1:
            raw: Settings = {}
            for lower in reversed(rivals[rivals.index(one) :]):
                raw = _merged(raw, lower.raw)
            one = _definition(one.config, name, raw, dialect, enabled=True)
        winner = dialect.replacement_of(one.config)
        if not winner and len(rivals) > 1:
            loaded = (other.config for other in rivals if _is_loaded(other, dialect))
            winner = next(loaded, None)
        result.append(one._replace(overridden_by=None if winner == one.config else winner))
    return sorted(result, key=lambda one: bool(one.overridden_by))


def _is_loaded(found: Definition, dialect: Dialect) -> bool:
    config, name = found.config, found.server.name
    return not (found.parked_from or dialect.replacement_of(config) or dialect.skips(config, name))


def _merged(lower: Any, upper: Any) -> Any:
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: _merged(lower.get(key), value) for key, value in upper.items()}


def _definition(
    config: Config, name: str, raw: Settings, dialect: Dialect, *, enabled: bool
) -> Definition:
    policy = dialect.forbidding_file(config, name, raw)
    own_switches = {key: raw[key] for key in (*switches(raw), "enabled") if key in raw}
    try:
        server = complete_server(name, read_fields(raw, type(dialect)) | own_switches)
    except StoreError as error:
        return Definition(config, McpServer(name=name, enabled=enabled), raw, error.cause)
    server = server.model_copy(update={"enabled": enabled and server.enabled})
    return Definition(config, server, raw, forbidden_by=policy)
