"""Qwen Code's skills, subagents, commands, hooks, extensions and output styles."""

from mindpane_store.agents.gemini.context_files import ContextFiles
from mindpane_store.agents.gemini.extensions import FamilyFinder
from mindpane_store.model.extensions.extension import (
    COMMAND,
    HOOK,
    SKILL,
    STYLE,
    SUBAGENT,
    SWITCHED_OFF,
    Extension,
)
from mindpane_store.model.extensions.finder import xml_listing
from mindpane_store.model.extensions.switches import by_list, setting_edit
from mindpane_store.model.sessions.fields import text_of

_SKILLS = "skills/*/SKILL.md"
_OTHERS = (SUBAGENT, "agents/*.md"), (COMMAND, "commands/**/*.md"), (COMMAND, "commands/**/*.toml")
_STYLES = STYLE, "output-styles/*.md"
_BUDGET, _BUNDLED_CHARACTERS = 8000, 6000


class QwenFinder(FamilyFinder):
    places = (
        *((SKILL, f"{top}/{_SKILLS}") for top in (".qwen", ".agents", "$", "~/.agents")),
        *((kind, f"{top}/{rest}") for kind, rest in (*_OTHERS, _STYLES) for top in (".qwen", "$")),
    )
    plugin_places = ((SKILL, _SKILLS), *_OTHERS, (HOOK, "hooks/hooks.json"))
    prefixed = (SKILL,)
    required = {SKILL: ("name", "description"), SUBAGENT: ("name", "description")}
    skill_fields = "disable-model-invocation", "when_to_use", "argument-hint", "hooks", "paths"
    tool_preview = 40
    manifest = "qwen-extension.json"

    def configure(self) -> None:
        self.read_settings(ContextFiles(self.loading, is_gemini=False))

    def attach_switch(self, one: Extension) -> None:
        if one.kind == SKILL:
            names = one.name, one.name.rpartition(":")[2]
            by_list(one, self.layers, self.users, ("skills", "disabled"), *names)
        elif one.kind == COMMAND:
            by_list(one, self.layers, self.users, ("slashCommands", "disabled"), one.name)
        elif one.kind == STYLE:
            keys = "general", "outputStyle"
            one.switch = lambda on: [setting_edit(self.users, keys, one.name if on else None)]
            is_chosen = text_of(self.setting(*keys)).lower() == one.name.lower()
            one.off = one.off or ("" if is_chosen else SWITCHED_OFF)
        elif one.hook and self.setting("disableAllHooks") is True:
            one.off = "disableAllHooks is set"

    def listing(self, one: Extension) -> str:
        if one.kind not in (SKILL, COMMAND):
            return one.body.strip() if one.kind == STYLE else super().listing(one)
        is_hidden = one.has("disable-model-invocation") or one.fields.get("paths")
        if is_hidden or not one.description:
            return ""
        return xml_listing(one, one.scope) + text_of(one.fields.get("when_to_use"))

    def fit(self, listed: list[Extension]) -> None:
        """Keep only the first line of each description, once the list is over its budget."""
        skills = [one for one in listed if one.kind in (SKILL, COMMAND)]
        if sum(len(one.sent) for one in skills) + _BUNDLED_CHARACTERS > _BUDGET:
            for one in skills:
                first = one.description.partition("\n")[0]
                short = xml_listing(one, one.scope).replace(one.description, first)
                if short != one.sent:
                    one.sent = short
                    one.cut = (
                        f"only its first line is sent: the list is over {_BUDGET:,} characters"
                    )
