"""Claude Code's skills, subagents, commands, hooks, plugins and output styles."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mindpane_store.errors import StoreError
from mindpane_store.files.change import Edit
from mindpane_store.files.jsonl import Record
from mindpane_store.model.extensions.extension import (
    COMMAND,
    HOOK,
    MANAGED,
    SKILL,
    STYLE,
    SUBAGENT,
    SWITCHED_OFF,
    Extension,
)
from mindpane_store.model.extensions.finder import Finder
from mindpane_store.model.extensions.switches import by_list, by_value, list_edit, setting_edit
from mindpane_store.model.loading.entry import PROJECT, USER, Owner
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.text.keys import value_at
from mindpane_store.text.parsing.json_parse import loads

_PATTERNS = (
    (SKILL, "skills/*/SKILL.md"),
    (COMMAND, "commands/**/*.md"),
    (SUBAGENT, "agents/**/*.md"),
    (STYLE, "output-styles/*.md"),
)
_LONGEST_DESCRIPTION = 1536
_BUNDLED_CHARACTERS = 6350  # Its own skills are listed within the same budget.
_OLDER_MODEL = re.compile(r"haiku|claude-3|-4(-[015]\b|-\d{8}|$)")
_LONGEST_OUTPUT, _PREVIEW = 10_000, 2000  # Longer output goes to a file, and a preview is sent.


class ClaudeFinder(Finder):
    # The user's skills and commands win over a project's. With the other kinds, the project wins.
    places = (
        *((kind, f"{top}/{rest}") for kind, rest in _PATTERNS[:2] for top in ("$", ".claude")),
        *((kind, f"{top}/{rest}") for kind, rest in _PATTERNS[2:] for top in (".claude", "$")),
    )
    plugin_places = (*_PATTERNS, (HOOK, "hooks/hooks.json"))
    prefixed = SKILL, COMMAND, SUBAGENT, STYLE
    required = {SUBAGENT: ("name", "description")}
    skill_fields = (
        *("allowed-tools", "disable-model-invocation", "user-invocable", "when_to_use", "model"),
        *("argument-hint", "context", "agent", "hooks", "paths"),
    )
    shell = "!`{}`"
    logs_commands = True
    instructions_key = "claudeMd"

    def configure(self) -> None:
        project = self.loading.folder / ".claude"
        self._users, self._local = self.home / "settings.json", project / "settings.local.json"
        self._shared = project / "settings.json"
        self.read_layers(self._users, self._shared, self._local)
        self.tool_preview = None if self._variable("ENABLE_TOOL_SEARCH") in ("false", "0") else 0

    def _variable(self, name: str) -> str:
        return str(self.setting("env", name) or self.probe.variable(name))

    def inline_instructions(self) -> Iterator[tuple[Path, str]]:
        return (found for found in super().inline_instructions() if found[0] in self.managed)

    def find(self) -> list[Extension]:
        self.places = (*((k, f"managed/{rest}") for k, rest in _PATTERNS), *type(self).places)
        return super().find()

    def starts(self, kind: str, pattern: str) -> list[tuple[Path, str, Owner]]:
        if pattern.startswith("managed/"):
            top = Path(self.loading.agent.managed.folder.locate(), ".claude")
            return [(top, pattern.partition("/")[2], Owner(MANAGED))]
        return super().starts(kind, pattern)

    def find_plugins(self) -> None:
        index = self.home / "plugins/installed_plugins.json"
        for name, entries in object_of(self.settings(index).get("plugins")).items():
            installs = [*map(object_of, entries if isinstance(entries, list) else [entries])]
            here = str(self.loading.folder), str(self.loading.main_checkout()), None
            install = next((one for one in installs if one.get("projectPath") in here), None)
            if not (install and (folder := text_of(install.get("installPath")))):
                continue
            scope = PROJECT if install.get("projectPath") else USER
            one = self.add_plugin(
                name, self.probe.path(folder), ".claude-plugin/plugin.json", scope
            )
            keys = "enabledPlugins", name
            is_teams = value_at(self.layers[self._shared], keys) is not None
            target = self._local if scope == PROJECT or is_teams else self._users
            by_value(one, self.layers, target, keys, (False, True), is_on_by_default=False)
            edits = [list_edit(index, ("plugins", name), [], [install])]
            one.removal = [*edits, setting_edit(target, keys, None)].copy
            self.add_servers(one, ".mcp.json")

    def find_others(self) -> None:
        for path, settings in self.layers.items():
            self.add_hooks(path, settings, self.scope_of(path))

    def name_of(self, one: Extension, inside: str) -> str:
        return inside if one.kind == SKILL else super().name_of(one, inside)

    def rivals(self, one: Extension) -> object:
        return SKILL if one.kind == COMMAND else one.kind, one.name

    def attach_switch(self, one: Extension) -> None:
        target = self._local if one.scope == PROJECT else self._users
        if one.kind in (SKILL, COMMAND) and not one.plugin:
            by_value(one, self.layers, target, ("skillOverrides", one.name), ("off", "on"))
        elif one.kind == SUBAGENT:
            rules = f"Agent({one.name})", f"Task({one.name})"
            by_list(one, self.layers, target, ("permissions", "deny"), *rules)
        elif one.kind == STYLE:
            self._attach_choice(one)
        elif one.hook:
            for key in ("disableAllHooks", "allowManagedHooksOnly"):
                if self.setting(key) is True and one.scope != MANAGED:
                    one.off = f"{key} is set"

    def _attach_choice(self, style: Extension) -> None:
        def switch(enabled: bool) -> list[Edit]:
            is_projects = any("outputStyle" in self.layers[p] for p in (self._shared, self._local))
            path = self._local if is_projects or style.scope == PROJECT else self._users
            return [setting_edit(path, ("outputStyle",), style.name if enabled else "default")]

        style.switch = switch
        style.off = style.off or ("" if self.setting("outputStyle") == style.name else SWITCHED_OFF)

    def listing(self, one: Extension) -> str:
        if one.kind == STYLE:
            return one.body.strip()
        if one.kind == SUBAGENT:
            tools = one.fields.get("tools") or "All tools"
            tools = ", ".join(map(str, tools)) if isinstance(tools, list) else tools
            return f"- {one.name}: {one.description} (Tools: {tools})\n"
        mode = None if one.plugin else self.setting("skillOverrides", one.name)
        is_hidden = one.has("disable-model-invocation") or mode == "user-invocable-only"
        if one.kind not in (SKILL, COMMAND) or is_hidden or one.fields.get("paths"):
            return ""
        if mode == "name-only":
            return f"- {one.name}\n"
        first_line = one.body.strip().partition("\n")[0].lstrip("# ")[:100]
        parts = one.description or first_line, text_of(one.fields.get("when_to_use"))
        if len(text := " - ".join(filter(None, parts))) > _LONGEST_DESCRIPTION:
            one.cut = f"its description is cut at {_LONGEST_DESCRIPTION:,} characters"
        return f"- {one.name}: {text[:_LONGEST_DESCRIPTION]}\n"

    def fit(self, listed: list[Extension]) -> None:
        """Keep each description that still fits, starting with the skills that are most used."""
        skills = [one for one in listed if one.kind in (SKILL, COMMAND)]
        budget = self._budget()
        left = budget - _BUNDLED_CHARACTERS - sum(len(one.name) + 3 for one in skills)
        if sum(len(one.sent) - len(one.name) - 3 for one in skills) <= left:
            return
        beside = self.home if self.probe.variable("CLAUDE_CONFIG_DIR") else self.probe.home
        with suppress(StoreError, OSError, TypeError):  # It changes too often to depend on.
            usage = value_at(loads((beside / ".claude.json").read_bytes()), ("skillUsage",))
            skills = sorted(skills, key=lambda s: -(value_at(usage, (s.name, "usageCount")) or 0))
        for one in skills:
            if (extra := len(one.sent) - len(one.name) - 3) <= max(0, left):
                left -= extra
            else:
                one.sent = f"- {one.name}\n"
                one.cut = f"only its name is sent: the list is over {budget:,} characters"

    def _budget(self) -> int:
        if (named := self._variable("SLASH_COMMAND_TOOL_CHAR_BUDGET")).isdecimal():
            return int(named)
        model = self._variable("ANTHROPIC_MODEL") or text_of(self.setting("model"))
        # Its context window in characters. It takes a newer model's token for three, not four.
        window = 800_000 if _OLDER_MODEL.search(model) else 3_000_000
        window = 4_000_000 if window == 800_000 and "[1m]" in model else window
        share = self.setting("skillListingBudgetFraction")
        return int(window * (share if isinstance(share, float) and 0 < share < 1 else 0.01))

    def printed(self, record: Record) -> Iterator[tuple[str, str]]:
        note = object_of(record.get("attachment"))
        if (note.get("type"), note.get("hookEvent")) == ("hook_success", "SessionStart"):
            text = text_of(note.get("content"))
            with suppress(StoreError):
                output = loads(text_of(note.get("stdout")).encode(errors="replace"))
                text = text_of(value_at(output, ("hookSpecificOutput", "additionalContext")))
            is_long = len(text) > _LONGEST_OUTPUT
            yield text_of(note.get("command")), text[:_PREVIEW] if is_long else text
