"""Copilot CLI's skills, custom agents, hooks and plugins."""

from collections.abc import Iterator

from mindpane_store.files.change import Edit
from mindpane_store.files.jsonl import Record
from mindpane_store.model.extensions.extension import (
    COMMAND,
    HOOK,
    SKILL,
    SUBAGENT,
    SWITCHED_OFF,
    Extension,
)
from mindpane_store.model.extensions.finder import Finder, xml_listing
from mindpane_store.model.extensions.switches import by_list, list_at, list_edit, setting_edit
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.text.keys import value_at

_SKILLS, _AGENTS, _INSTALLED = "skills/**/SKILL.md", "agents/**/*.md", ("installedPlugins",)
_MANIFESTS = "plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json"
_BUDGET, _LONGEST_DESCRIPTION = 15_000, 1024


class CopilotFinder(Finder):
    places = (
        *((SKILL, f"{top}/{_SKILLS}") for top in (".github", ".agents", ".claude")),
        *((SKILL, f"{top}/{_SKILLS}") for top in ("$", "~/.agents")),
        *((SUBAGENT, f"{top}/{_AGENTS}") for top in ("$", ".github", ".claude")),
    )
    plugin_places = (
        *((SKILL, _SKILLS), (SUBAGENT, _AGENTS)),
        *((HOOK, "hooks.json"), (HOOK, "hooks/hooks.json")),
    )
    prefixed = (SUBAGENT,)
    required = {SKILL: ("description",), SUBAGENT: ("description",)}
    skill_fields = "allowed-tools", "disable-model-invocation", "user-invocable"
    sends_server_instructions = False

    def configure(self) -> None:
        self._users, self._top = self.home / "settings.json", self.project_folders("")[-1]
        own = (self._top / f".github/copilot/settings{end}.json" for end in ("", ".local"))
        self.read_layers(self._users, *own)

    def find_plugins(self) -> None:
        index = self.home / "config.json"
        for entry in map(object_of, list_at(self.settings(index), _INSTALLED)):
            if not (place := text_of(entry.get("cache_path"))):
                continue
            folder = self.probe.path(place)
            found = (name for name in _MANIFESTS if self.probe.is_file(folder / name))
            name = "@".join(filter(None, (text_of(entry.get(k)) for k in ("name", "marketplace"))))
            one = self.add_plugin(name, folder, next(found, _MANIFESTS[0]))
            is_chosen = self.setting("enabledPlugins", name)

            def switch(on: bool, entry: Record = entry, name: str = name) -> list[Edit]:
                keys = "enabledPlugins", name
                chosen = [
                    p for p, layer in self.layers.items() if value_at(layer, keys) is not None
                ]
                edits = [setting_edit(path, keys, on) for path in chosen[-1:]]
                return [*edits, list_edit(index, _INSTALLED, [entry | {"enabled": on}], [entry])]

            if (entry.get("enabled") if is_chosen is None else is_chosen) is False:
                one.off = one.off or SWITCHED_OFF
            one.switch, one.removal = switch, [list_edit(index, _INSTALLED, [], [entry])].copy
            self.add_servers(one, ".mcp.json", ".github/mcp.json")

    def find_others(self) -> None:
        for folder in self.project_folders(COMMAND):
            self.add_files(COMMAND, folder, ".claude/commands/*.md", self.loading.owner_of(folder))
        for top in (self.home, self._top / ".github"):
            for path in self.probe.glob(top, "hooks/*.json"):
                self.add_hooks(path, self.settings(path), self.scope_of(path))
        for path, settings in self.layers.items():
            self.add_hooks(path, settings, self.scope_of(path))

    def name_of(self, one: Extension, inside: str) -> str:
        return super().name_of(one, inside.removesuffix(".agent"))

    def rivals(self, one: Extension) -> object:
        return SKILL if one.kind == COMMAND else one.kind, one.name

    def attach_switch(self, one: Extension) -> None:
        if one.kind in (SKILL, COMMAND):
            if len(one.description) > _LONGEST_DESCRIPTION:
                one.problem = f"its description is over {_LONGEST_DESCRIPTION:,} characters"
                one.off = one.problem
            by_list(one, self.layers, self._users, ("disabledSkills",), one.name)
        elif one.hook and self.setting("disableAllHooks") is True:
            one.off = "disableAllHooks is set"

    def listing(self, one: Extension) -> str:
        if one.has("disable-model-invocation"):
            return ""
        is_skill = one.kind in (SKILL, COMMAND)
        return xml_listing(one, one.scope).replace("  <", "<") if is_skill else super().listing(one)

    def fit(self, listed: list[Extension]) -> None:
        """Once the list is full, send only the names of the rest."""
        used = 0
        for one in (one for one in listed if one.kind in (SKILL, COMMAND)):
            if (used := used + len(one.sent)) > _BUDGET:
                one.sent = f"{one.name}, "
                one.cut = f"only its name is sent: the list is over {_BUDGET:,} characters"

    def printed(self, record: Record) -> Iterator[tuple[str, str]]:
        data = object_of(record.get("data"))
        if (record.get("type"), data.get("hookType")) == ("hook.end", "sessionStart"):
            yield "", text_of(value_at(data, ("output", "additionalContext")))
