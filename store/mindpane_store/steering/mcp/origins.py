"""Leave an imported server's secret values in its source config, and read them from there."""

from functools import lru_cache
from pathlib import Path

from mindpane_store.agents.registry import require_mcp, with_mcp
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.mcp.dialect import Config, Dialect, settings_in
from mindpane_store.state.mcp.origin import ORIGIN_KEY, Origin
from mindpane_store.state.mcp.servers import McpServer, complete_server
from mindpane_store.steering.mcp.parking import OLD_PARKING_KEY, parking_file
from mindpane_store.steering.mcp.translation import read_fields, runnable
from mindpane_store.steering.mcp.withholding import withhold
from mindpane_store.text.parsing.config_document import Settings


def by_reference(server: McpServer, config: Config, name: str) -> tuple[McpServer, Settings]:
    """Return the server without its secrets, and the keys that lead to them in entry `name`."""
    public, withheld = withhold(server)
    values = {one.stand_in: one.location for one in withheld}
    origin = Origin(config.tool, config.path, (*config.keys, name), values, config.project)
    return public, {ORIGIN_KEY: origin.as_json()} if values else {}


def read_origin(workspace: Workspace, origin: Origin) -> McpServer | None:
    """Return the server that an origin names, even if it is parked. None if it is gone."""
    name = origin.keys[-1:]
    places = (
        (origin.path, origin.keys),
        (parking_file(workspace), (str(origin.path), *name)),
        (origin.path, (OLD_PARKING_KEY, *name)),
    )
    for path, keys in places:
        try:
            if raw := _entry(path, keys, disk.signature(path)):
                return source_server(
                    "".join(name), raw, Config(origin.agent, origin.path, origin.project)
                )
        except StoreError:
            continue  # The stand-ins stay, and starting the server names them as unset.
    return None


def source_server(name: str, raw: Settings, config: Config) -> McpServer:
    """Translate another agent's entry into a server that mindpane can start from anywhere."""
    dialect = require_mcp(config.tool).dialect if config.tool in with_mcp() else Dialect
    return complete_server(name, runnable(read_fields(raw, dialect), config))


@lru_cache(maxsize=256)
def _entry(path: Path, keys: tuple[str, ...], signature: object) -> Settings:
    """Read one entry of a config. `signature` makes the cache miss when the file changes."""
    return settings_in(path, *keys) if signature else {}
