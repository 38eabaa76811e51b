"""Find each agent's extensions, with the hooks that we parked and our own assistant's."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindpane_store.files.workspace import Workspace
from mindpane_store.model.agent import Agent
from mindpane_store.model.extensions.extension import HOOK, SKILL, SWITCHED_OFF, Extension, Hook
from mindpane_store.model.extensions.finder import Finder
from mindpane_store.model.extensions.switches import list_at
from mindpane_store.model.identity import Home
from mindpane_store.model.loading.entry import USER
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import NO_RULES
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.summary import OWN_SOURCE

if TYPE_CHECKING:
    from mindpane_store.state.collections.collection import Collection


class OwnFinder(Finder):
    places = ((SKILL, "$/skills/*/SKILL.md"),)
    required = {SKILL: ("description",)}
    workspace: Workspace

    def find_others(self) -> None:
        from mindpane_store.state.config.known_settings import HOOKS
        from mindpane_store.state.config.settings import Settings

        settings = Settings(self.workspace)
        self.probe.depend_on(settings.path)
        entry = settings.get(HOOKS.key)
        for raw in map(object_of, entry.value if entry and isinstance(entry.value, list) else ()):
            tool = text_of(raw.get("tool")).removeprefix("*") or "any tool"
            hook = Hook(f"{raw.get('when', 'before')} {tool}", None, raw)
            self.add(HOOK, text_of(raw.get("id")), USER, settings.path, hook=hook, is_inline=True)

    def attach_switch(self, one: Extension) -> None:
        states, key = own_state(self.workspace, one)
        self.probe.depend_on(states.path)
        if (state := states.get(key)) and not state.enabled:
            one.off = one.off or SWITCHED_OFF


def own_state(workspace: Workspace, one: Extension) -> tuple[Collection[Any], str]:
    """Return the collection and the key that hold the switch of one of our assistant's."""
    from mindpane_store.state.collections.catalog import open_collection

    key = one.name if one.hook else one.path.parent.name
    return open_collection(workspace, f"{one.kind}-states"), key


def own_agent(workspace: Workspace) -> Agent:
    home = Home(str(workspace.data_dir))
    return Agent(OWN_SOURCE, OWN_SOURCE, home, instructions=NO_RULES, extensions=OwnFinder)


def parking_file(workspace: Workspace) -> Path:
    return workspace.state_folder.root / "parked-hooks.json"


def finder_for(
    workspace: Workspace, agent: Agent, folder: Path, project: Path, probe: Probe
) -> Finder:
    """Return a finder that has found all of the agent's extensions for a start in `folder`."""
    rules = NO_RULES if agent.extensions else agent.rules._replace(load=None)
    finder = agent.finder(Loading(agent, rules, folder, project, probe, workspace.approvals))
    if isinstance(finder, OwnFinder):
        finder.workspace = workspace
    finder.find()
    parked = object_of(finder.settings(parking_file(workspace)).get(agent.kind))
    for name in parked:
        for entry in map(object_of, list_at(parked, (name,))):
            if entry.get("scope") == USER or Path(name).is_relative_to(project):
                event, handler = text_of(entry.get("event")), object_of(entry.get("hook"))
                hook = Hook(event, entry.get("group"), handler)
                one = finder.add_hook(hook, text_of(entry.get("scope")), Path(name))
                one.is_parked, one.off = True, SWITCHED_OFF
    finder.name_hooks_apart()
    return finder
