"""Codex's skills, roles, prompts, hooks and plugins."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mindpane_store.agents.codex.instructions import trust_level
from mindpane_store.files.change import Edit
from mindpane_store.files.jsonl import Record
from mindpane_store.model.extensions.extension import (
    BUILT_IN,
    COMMAND,
    HOOK,
    MANAGED,
    SKILL,
    SUBAGENT,
    SWITCHED_OFF,
    Extension,
    Hook,
)
from mindpane_store.model.extensions.finder import Finder
from mindpane_store.model.extensions.switches import (
    by_value,
    list_at,
    list_edit,
    put_value,
    setting_edit,
)
from mindpane_store.model.loading.entry import PROJECT, Owner
from mindpane_store.model.sessions.fields import content_text, object_of, text_of
from mindpane_store.text.keys import value_at
from mindpane_store.text.parsing.config_document import Settings

_SKILLS, _RULES, _STATE = "skills/**/SKILL.md", ("skills", "config"), ("hooks", "state")
_LONGEST_DESCRIPTION = 1024
_BUDGET = 272_000 * 4 // 50  # In characters: a fiftieth of its usual context window.


class CodexFinder(Finder):
    places = (
        *((SKILL, f"{top}/{_SKILLS}") for top in (".codex", ".agents", "$", "~/.agents")),
        (SUBAGENT, ".codex/agents/**/*.toml"),
        (SUBAGENT, "$/agents/**/*.toml"),
    )
    plugin_places = (SKILL, _SKILLS), (HOOK, "hooks/hooks.json")
    prefixed = (SKILL,)
    instructions_key = "developer_instructions"
    required = {SKILL: ("description",), SUBAGENT: ("name", "description")}

    def configure(self) -> None:
        self._config = self.home / "config.toml"
        self.read_layers(self._config)
        self._is_trusted = trust_level(self.loading, self.layers[self._config]) == "trusted"
        self._tops = [folder / ".codex" for folder in self.project_folders("")[::-1]]
        self.read_layers(*(top / "config.toml" for top in self._tops if self._is_trusted))
        self._omits = self.setting("features", "omit_skill_descriptions") is not False

    def find_plugins(self) -> None:
        for name in object_of(self.layers[self._config].get("plugins")):
            plugin, _, market = name.partition("@")
            cache = self.home / "plugins/cache" / Path(market).name / Path(plugin).name
            versions = sorted(self.probe.names(cache), key=lambda v: (v == "local", _numbers(v)))
            folder = cache / (versions or ["local"])[-1]
            is_own = self.probe.is_dir(folder / ".codex-plugin")
            manifest = f".{'codex' if is_own else 'claude'}-plugin/plugin.json"
            one = self.add_plugin(name, folder, manifest)
            layer = {self._config: self.layers[self._config]}
            by_value(
                one,
                layer,
                self._config,
                ("plugins", name, "enabled"),
                (False, True),
                is_on_by_default=False,
            )
            one.removal = [setting_edit(self._config, ("plugins", name), None)].copy
            self.add_servers(one, ".mcp.json")

    def find_others(self) -> None:
        self.add_files(SKILL, self.home, "skills/.system/*/SKILL.md", Owner(BUILT_IN))
        self.add_files(
            SKILL, Path(self.loading.agent.managed.folder.locate()), _SKILLS, Owner(MANAGED)
        )
        self.add_files(COMMAND, self.home, "prompts/*.md", self.loading.user)
        for top in dict.fromkeys([self.home, *self._tops]):
            for path in (top / "hooks.json", top / "config.toml"):
                self.add_hooks(
                    path, self.layers.get(path) or self.settings(path), self.scope_of(path)
                )
        for path, layer in self.layers.items():
            if path in self.managed:
                self.add_hooks(path, layer, MANAGED)
            for name, role in object_of(layer.get("agents")).items():
                if description := text_of(object_of(role).get("description")):
                    one = self.add(SUBAGENT, name, self.scope_of(path), path, is_inline=True)
                    one.description = description
                    one.removal = [setting_edit(path, ("agents", name), None)].copy

    def rivals(self, one: Extension) -> object:
        return one.path if one.kind == SKILL else super().rivals(one)

    def attach_switch(self, one: Extension) -> None:
        if one.kind == SKILL:
            self._attach_rule(one)
        elif one.scope == PROJECT and not self._is_trusted:
            one.off = "you have not trusted this project in Codex"
        elif one.hook and not one.plugin and one.scope != MANAGED:
            keys = (*_STATE, _key(one.path, one.hook))
            by_value(one, self.layers, self._config, (*keys, "enabled"), (False, True))
            if not (one.off or self.setting(*keys, "trusted_hash")):
                one.off = "you have not approved it in Codex"

    def _attach_rule(self, one: Extension) -> None:
        names = str(one.path), os.path.realpath(one.path)
        rules = [
            rule
            for rule in map(object_of, list_at(self.layers[self._config], _RULES))
            if rule.get("path") in names or rule.get("name") == one.name
        ]
        # A plugin's path changes with each of its versions.
        selector = {"name": one.name} if one.plugin else {"path": names[1]}

        def switch(enabled: bool) -> list[Edit]:
            added = [] if enabled else [selector | {"enabled": False}]
            return [list_edit(self._config, _RULES, added, rules)]

        one.switch = switch
        if rules and rules[-1].get("enabled") is False:
            one.off = one.off or SWITCHED_OFF

    def listing(self, one: Extension) -> str:
        if one.kind == SUBAGENT:
            return f"{one.name}: {{\n{one.description}\n}}\n"
        policy = (
            self.probe.text(one.path.parent / "agents/openai.yaml") if one.kind == SKILL else ""
        )
        if one.kind != SKILL or re.search(r"allow_implicit_invocation: *false", policy):
            return ""
        return self._line(one, 0 if self._omits else _LONGEST_DESCRIPTION)

    def _line(self, one: Extension, most: int) -> str:
        if self._omits:
            one.cut = "only its name is sent: Codex leaves out descriptions by default"
        elif len(one.description) > most:
            one.cut = f"its description is cut at {most:,} characters"
        return (
            f"- {one.name}: {one.description[:most]} (file: r0/{one.path.parent.name}/SKILL.md)\n"
        )

    def fit(self, listed: list[Extension]) -> None:
        """Shorten all descriptions alike until the list fits."""
        skills, most = [one for one in listed if one.kind == SKILL], _LONGEST_DESCRIPTION
        while most and not self._omits and sum(len(one.sent) for one in skills) > _BUDGET:
            most = most * 9 // 10
            for one in skills:
                one.sent = self._line(one, most)

    def printed(self, record: Record) -> Iterator[tuple[str, str]]:
        payload = object_of(record.get("payload"))
        if payload.get("role") == "developer" and "hooks.additional_context" in str(payload):
            yield "", content_text(payload.get("content"))

    def after_hook_removal(self, one: Extension) -> list[Edit]:
        """Move up the approvals of the hooks after it, which Codex files by their positions."""
        if not (hook := one.hook):
            return []
        group, first = hook.position

        def renumber(settings: Settings) -> None:
            for place in range(first, first + len(self.found)):
                here, after = (
                    (*_STATE, _key(one.path, hook._replace(position=(group, number))))
                    for number in (place, place + 1)
                )
                put_value(settings, here, value_at(settings, after), self._config)

        return [Edit.of_settings(self._config, renumber)]


def _key(path: Path, hook: Hook) -> str:
    event = re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()
    return ":".join(
        [f"{os.path.realpath(path.parent)}/{path.name}", event, *map(str, hook.position)]
    )


def _numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d{1,9}", version))]
