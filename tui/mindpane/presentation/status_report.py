"""The facts behind `/status` and `mindpane status`."""

from collections.abc import Callable

from mindpane.presentation.formatting import counted, short_path
from mindpane_agent.background.status import summary
from mindpane_agent.chat.formation_queue import FormationQueue
from mindpane_agent.models.config import ModelConfig
from mindpane_store import Store, StoreError
from mindpane_store.files.locations import user_cache_dir
from mindpane_store.state.config.known_settings import ARCHIVE_POLICY
from mindpane_store.text.masking import MASK, redact


def facts(
    store: Store, model: ModelConfig | None, connected: tuple[int, int] | None = None
) -> dict[str, str]:
    """Return the status lines by label. A broken file spoils only its own line."""
    owner = store.conventions.owner
    readers: dict[str, Callable[[], str]] = {
        "Data folder": lambda: short_path(store.data_dir) + (f" ({owner}'s)" if owner else ""),
        "Project": lambda: short_path(store.project_dir),
        "Index": lambda: short_path(user_cache_dir()),
        "Approvals": lambda: short_path(store.state_folder.root),
        "Time zone": lambda: str(store.profile.zone()),
        "Model": lambda: _model(model),
        "Sessions": lambda: (
            f"{store.sessions.count():,}; archive policy {store.settings.value(ARCHIVE_POLICY)}"
        ),
        "Sources": lambda: (
            ", ".join(dict.fromkeys(s.kind for s in store.sources.list())) or "none added"
        ),
        "MCP servers": lambda: _servers(store, connected),
        "Memory": lambda: _memory(store),
        "Background": lambda: "\n".join(summary(store)),
    }
    return {label: _or_problem(read) for label, read in readers.items()}


def health(store: Store) -> str:
    findings = store.health()
    return f"{counted(len(findings), 'problem')}; doctor lists them" if findings else "no problems"


def _or_problem(read: Callable[[], str]) -> str:
    try:
        return read()
    except StoreError as problem:
        return str(problem)


def _model(model: ModelConfig | None) -> str:
    if model is None:
        return "none; /model sets one up"
    return f"{model.name} at {redact(model.base_url, MASK)}" if model.base_url else model.name


def _servers(store: Store, connected: tuple[int, int] | None) -> str:
    servers = store.mcp.list()
    text = f"{len(servers)} defined, {sum(server.enabled for server in servers)} enabled"
    return (f"{text}, {connected[0]} connected" if connected else text) if servers else "none"


def _memory(store: Store) -> str:
    waiting = counted(len(FormationQueue(store).waiting()), "session")
    return f"{waiting} waiting to be formed; {store.inbox.count()} in the inbox"
