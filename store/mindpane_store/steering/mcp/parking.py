"""Switch a server off in an agent whose config has no switch, by moving its definition out.

It waits in our state folder, because such an agent may drop the keys that it does not know.
"""

from pathlib import Path

from mindpane_store.errors import ConflictError
from mindpane_store.files.change import Edit
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.mcp.dialect import Config, Dialect
from mindpane_store.text.parsing.config_document import Settings, within

# Format version 1 parked definitions under this key, in the agent's own file.
OLD_PARKING_KEY = "disabledServers"


def parking_file(workspace: Workspace) -> Path:
    return workspace.state_folder.root / "parked-servers.json"


def parking_places(workspace: Workspace, dialect: Dialect, config: Config) -> list[Config]:
    """Return where this config's parked definitions may be. New ones go to the first."""
    if dialect.has_switch or dialect.off_lists(config):
        return []
    ours = config._replace(path=parking_file(workspace), keys=(str(config.path),))
    return [ours, config._replace(keys=(OLD_PARKING_KEY,))]


def move(name: str, seen: Settings, raw: Settings, source: Config, target: Config) -> list[Edit]:
    """Write `raw` into `target`, and take the definition, last `seen` so, out of `source`."""

    def add(settings: Settings) -> None:
        if within(settings, target.keys, target.path, make=True).setdefault(name, raw) != raw:
            cause = f"there are two servers named {name!r}, one on and one off"
            raise ConflictError(cause, "Remove the one that is on, and try again.", target.path)

    def take_out(settings: Settings) -> None:
        servers = within(settings, source.keys, source.path)
        if servers.pop(name, seen) != seen:
            raise ConflictError(f"{name!r} was changed meanwhile", "Try again.", source.path)
        if not servers and source.keys[0] in (OLD_PARKING_KEY, str(target.path)):
            settings.pop(source.keys[0], None)

    return [Edit.of_settings(target.path, add), Edit.of_settings(source.path, take_out)]
