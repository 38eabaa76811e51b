"""opencode's skills, subagents, commands and plugins."""

from fnmatch import fnmatchcase
from pathlib import Path

from mindpane_store.model.extensions.extension import COMMAND, PLUGIN, SKILL, SUBAGENT, Extension
from mindpane_store.model.extensions.finder import Finder, Places, xml_listing
from mindpane_store.model.extensions.switches import by_value, list_at, list_edit, setting_edit
from mindpane_store.model.loading.entry import USER
from mindpane_store.model.sessions.fields import object_of, text_of

_CONFIGS = "opencode.json", "opencode.jsonc"
_OWN = (
    *((SKILL, f"{name}/**/SKILL.md") for name in ("skills", "skill")),
    *((SUBAGENT, f"{name}/**/*.md") for name in ("agents", "agent")),
    *((COMMAND, f"{name}/**/*.md") for name in ("commands", "command")),
    *((PLUGIN, f"{name}/*.{end}") for name in ("plugins", "plugin") for end in ("ts", "js")),
)


class OpencodeFinder(Finder):
    places: Places = (
        *(
            (kind, f"{top}/{rest}")
            for top in (".opencode", "$", "~/.opencode")
            for kind, rest in _OWN
        ),
        *((SKILL, f"{top}/skills/**/SKILL.md") for top in (".agents", ".claude")),
        *((SKILL, f"~/{top}/skills/**/SKILL.md") for top in (".agents", ".claude")),
    )
    required = {SKILL: ("name", "description")}
    subagent_fields = {"mode": "subagent"}
    shell = "!`{}`"

    def configure(self) -> None:
        users = [self.home / name for name in ("config.json", *_CONFIGS)]
        self._users = next(filter(self.probe.is_file, users[::-1]), users[1])
        folders = self.project_folders("")[::-1]
        tops = [*folders, *(folder / ".opencode" for folder in folders)]
        self.read_layers(*users, *(top / name for top in tops for name in _CONFIGS))
        ignored = {"EXTERNAL_SKILLS": (".claude", ".agents")}
        ignored |= dict.fromkeys(("CLAUDE_CODE", "CLAUDE_CODE_SKILLS"), (".claude", ".claude"))
        for name, starts in ignored.items():
            if self.probe.is_on(f"OPENCODE_DISABLE_{name}"):
                self.places = [p for p in self.places if not p[1].lstrip("~/").startswith(starts)]

    def find_others(self) -> None:
        for path, layer in self.layers.items():
            scope = self.scope_of(path)
            for name in map(text_of, list_at(layer, ("skills", "paths"))):
                owner = self.loading.user if scope == USER else self.loading.shared
                folder = self.probe.path(name, self.loading.folder)
                self.add_files(SKILL, folder, "**/SKILL.md", owner)
            for kind, key in ((SUBAGENT, "agent"), (COMMAND, "command")):
                self._add_entries(kind, key, path)
            for entry in list_at(layer, ("plugin",)):
                name = text_of(entry[0] if isinstance(entry, list) and entry else entry)
                one = self.add(PLUGIN, name, scope, path, is_inline=True)
                one.removal = [list_edit(path, ("plugin",), [], [entry])].copy

    def _add_entries(self, kind: str, key: str, path: Path) -> None:
        for name, entry in object_of(self.layers[path].get(key)).items():
            fields = object_of(entry)
            if fields.get("description") or fields.get("template"):
                one = self.add(kind, name, self.scope_of(path), path, fields=fields, is_inline=True)
                one.description = text_of(fields.get("description"))
                one.body = text_of(fields.get("template") or fields.get("prompt"))
                one.removal = [setting_edit(path, (key, name), None)].copy

    def name_of(self, one: Extension, inside: str) -> str:
        return text_of(one.fields.get("name")) or inside

    def attach_switch(self, one: Extension) -> None:
        if one.kind == SUBAGENT:
            keys = "agent", one.name, "disable"
            by_value(one, self.layers, self._users, keys, (True, False))
            one.off = "its file says `disable`" if one.has("disable") else one.off
        elif one.kind == SKILL:
            rules = self.setting("permission", "skill")
            if not isinstance(rules, str) and not isinstance(self.setting("permission"), str):
                keys = "permission", "skill", one.name
                by_value(one, self.layers, self._users, keys, ("deny", "allow"))
            patterns = {"*": rules} if isinstance(rules, str) else object_of(rules)
            verdicts = [v for pattern, v in patterns.items() if fnmatchcase(one.name, pattern)]
            if verdicts[-1:] == ["deny"]:
                one.off = one.off or "permission.skill denies it"

    def listing(self, one: Extension) -> str:
        if one.kind == SKILL:
            return xml_listing(one, one.path)
        return "" if one.fields.get("mode") == "primary" else super().listing(one)
