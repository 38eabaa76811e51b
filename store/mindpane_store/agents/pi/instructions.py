"""What pi loads: its system prompt's files, then one file from each folder, from the top down."""

from mindpane_store.model.loading.entry import State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import setting
from mindpane_store.model.loading.rules import Rules

_NAMES = "AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"
_SYSTEM = {"SYSTEM.md": "in place of pi's own instructions", "APPEND_SYSTEM.md": "after pi's own"}


def _load(loading: Loading) -> None:
    probe, home = loading.probe, loading.home
    for name, why in _SYSTEM.items():
        ours, users = loading.folder / ".pi" / name, home / name
        if probe.is_file(ours) and is_trusted(loading):
            loading.add(ours, loading.shared, why)
            loading.skip(users, loading.user, State.SHADOWED, "shadowed by the project's")
        else:
            loading.skip(ours, loading.shared, State.OFF, "you have not trusted this folder in pi")
            loading.add(users, loading.user, why)
    if path := loading.first((home / name for name in _NAMES), loading.user):
        loading.add(path, loading.user, "yours, for every project")
    root, main = loading.root(), loading.main_checkout()
    own = next((name for name in _NAMES if root and probe.is_file(root / name)), None)
    for folder in loading.down_from():
        owner = loading.owner_of(folder)
        if not (path := loading.first((folder / name for name in _NAMES), owner)):
            continue
        if folder == main != root and path.name == own:
            loading.skip(path, owner, State.SHADOWED, "shadowed by this worktree's")
        else:
            loading.add(path, owner, loading.why_here(folder))
    loading.below(_NAMES, "when pi starts in that folder")


def is_trusted(loading: Loading) -> bool:
    decisions = loading.probe.settings(loading.home / "trust.json")
    for folder in reversed(loading.down_from()):
        if isinstance(decision := decisions.get(str(folder)), bool):
            return decision
    settings = loading.probe.settings(loading.home / "settings.json")
    return bool(setting([settings], "defaultProjectTrust", "") == "always")


RULES = Rules(("AGENTS.md", "$/AGENTS.md"), load=_load)
