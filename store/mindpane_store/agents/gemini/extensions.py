"""Gemini CLI's skills, subagents, commands, hooks and extensions, which we call plugins."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from mindpane_store.agents.gemini.context_files import ContextFiles, is_enabled, trust_verdict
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
from mindpane_store.model.extensions.switches import by_list, by_value, list_at, list_edit
from mindpane_store.model.loading.entry import PROJECT
from mindpane_store.model.sessions.fields import content_text, text_of
from mindpane_store.text.keys import value_at

_SKILLS, _AGENTS, _COMMANDS = "skills/*/SKILL.md", "agents/*.md", "commands/**/*.toml"


class FamilyFinder(Finder):
    """What Gemini CLI shares with its fork, Qwen Code."""

    arguments, shell = "{{args}}", "!{{{}}}"
    manifest: str

    def read_settings(self, files: ContextFiles) -> None:
        self.untrusted, self.users = files.off, self.home / "settings.json"
        project = self.loading.folder / Path(self.loading.agent.home.default).name / "settings.json"
        self.read_layers(self.users, *([] if files.off else [project]))

    def project_folders(self, kind: str) -> list[Path]:
        return [self.loading.folder]

    def find_plugins(self) -> None:
        switches = self.home / "extensions/extension-enablement.json"
        rules = self.settings(switches)
        for path in self.probe.glob(self.home, f"extensions/*/{self.manifest}"):
            one = self.add_plugin("", path.parent, self.manifest)
            overrides = list_at(rules, keys := (one.name, "overrides"))

            def switch(
                enabled: bool, keys: tuple[str, ...] = keys, old: list[str] = overrides
            ) -> list[Edit]:
                if not enabled:
                    return [list_edit(switches, keys, ["!/*"], ["!/*"])]
                is_enough = is_enabled([rule for rule in old if rule != "!/*"], self.loading.folder)
                here = [] if is_enough else [f"{self.loading.folder}/*"]
                return [list_edit(switches, keys, here, ["!/*", *here])]

            one.switch = switch
            one.off = one.off or (
                "" if is_enabled(overrides, self.loading.folder) else SWITCHED_OFF
            )
            self.add_servers(one)

    def find_others(self) -> None:
        for path, settings in self.layers.items():
            self.add_hooks(path, settings, self.scope_of(path))


class GeminiFinder(FamilyFinder):
    places = (
        *((SKILL, f"{top}/{_SKILLS}") for top in (".agents", ".gemini", "~/.agents", "$")),
        *((SUBAGENT, f"{top}/{_AGENTS}") for top in (".gemini", "$")),
        *((COMMAND, f"{top}/{_COMMANDS}") for top in (".gemini", "$")),
    )
    plugin_places = (
        *((SKILL, _SKILLS), (SUBAGENT, _AGENTS), (COMMAND, _COMMANDS)),
        (HOOK, "hooks/hooks.json"),
    )
    required = {SKILL: ("name", "description"), SUBAGENT: ("name", "description")}
    manifest = "gemini-extension.json"

    def configure(self) -> None:
        verdict = trust_verdict(self.probe)
        self.read_settings(ContextFiles(self.loading, is_gemini=True, verdict=verdict))

    def attach_switch(self, one: Extension) -> None:
        master = {
            SKILL: ("skills", "enabled"),
            SUBAGENT: ("experimental", "enableAgents"),
            HOOK: ("hooksConfig", "enabled"),
        }.get(one.kind)
        if master and self.setting(*master) is False:
            one.off = f"{'.'.join(master)} is false"
        if one.kind == SKILL:
            by_list(one, self.layers, self.users, ("skills", "disabled"), one.name)
        elif one.hook:
            name = text_of(one.hook.handler.get("name")) or one.hook.command
            by_list(one, self.layers, self.users, ("hooksConfig", "disabled"), name)
        elif one.kind == SUBAGENT:
            keys = "agents", "overrides", one.name, "enabled"
            by_value(one, self.layers, self.users, keys, (False, True))
            if one.scope == PROJECT and not one.off and not self._is_acknowledged(one):
                one.off = "you have not approved it in Gemini CLI"

    def _is_acknowledged(self, one: Extension) -> bool:
        approved = self.settings(self.home / "acknowledgments/agents.json")
        digest = sha256(self.probe.read(one.path)).hexdigest()
        return bool(value_at(approved, (str(self.loading.folder), one.name)) == digest)

    def listing(self, one: Extension) -> str:
        return xml_listing(one, one.path) if one.kind == SKILL else super().listing(one)

    def printed(self, record: Record) -> Iterator[tuple[str, str]]:
        text = content_text(record.get("content")) if record.get("type") == "user" else ""
        if found := re.match(r"(?s)<hook_context>(.*?)</hook_context>", text):
            yield "", found[1]
