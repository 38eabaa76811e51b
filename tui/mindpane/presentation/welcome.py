"""What is said once, at the first start on a data folder, and what is said on leaving."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from mindpane_store import Store, StoreError
from mindpane_store.agents.registry import installed

_SEEN = "notice seen"
_POLYCLAW = (
    "This is Polyclaw's folder, and Polyclaw deletes sessions after 7 days. mindpane keeps a "
    "copy of each that you write or pin: `mindpane sessions restore ID` brings it back."
)


class Offer(NamedTuple):
    text: str
    command: str
    label: str
    holds: Callable[[], object]


def polyclaw_warning(store: Store) -> str:
    return _POLYCLAW if store.conventions.owner and _is_first_time(store, "polyclaw") else ""


def first_pane(store: Store) -> str:
    """Return the command that opens Sessions if any agent's history is added, or else ""."""
    with suppress(StoreError):  # The file's own pane reports that.
        return "/sessions" if store.sources.list() else ""
    return ""


def opens_on_agents(store: Store, model: Callable[[], object]) -> bool:
    """Return True if the app should open on other agents: it has no model, and finds some."""
    try:
        return not model() and bool(store.sources.detected() or installed())
    except StoreError:  # The file's own pane reports that.
        return False


def first_start_offers(store: Store) -> list[Offer]:
    """Return offers to add sources and to start a project memory, where those are missing."""
    offers = {}
    if names := ", ".join(dict.fromkeys(s.agent.title for s in store.sources.detected())):
        offers[f"sources {names}"] = Offer(
            f"Found history from {names}.", "/sources add", "Add", store.sources.detected
        )
    if not (store.memory.exists() or store.sources.list()):  # Other agents have their own.
        text = "This project has no memory yet."
        offer = Offer(text, "/memory", "Start one", lambda: not store.memory.exists())
        offers[f"memory of {store.project_dir}"] = offer
    return [offer for subject, offer in offers.items() if _is_first_time(store, subject)]


def exit_notice(store: Store) -> str:
    """Return the warning to print on exit if work is due and nothing will run it."""
    from mindpane_agent.background.status import runs_unattended
    from mindpane_store.state.config.known_settings import BACKGROUND

    waiting = store.proactive.read().enabled or any(t.enabled for t in store.scheduler.tasks())
    if not waiting or not store.settings.value(BACKGROUND) or runs_unattended(store):
        return ""
    return "Scheduled tasks and proactive messages now stop. To keep them going: mindpane daemon"


def _is_first_time(store: Store, name: str) -> bool:
    subject = f"{store.data_dir}: {name}"
    if store.approvals.has(_SEEN, subject):
        return False
    with store.warn_on_failure():
        store.approvals.grant(_SEEN, subject)
    return True
