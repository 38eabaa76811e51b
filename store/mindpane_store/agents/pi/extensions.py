"""pi's skills and prompt templates, and its extensions and packages, which we call plugins."""

import re
from pathlib import Path

from mindpane_store.agents.pi.instructions import is_trusted
from mindpane_store.files.change import Edit
from mindpane_store.model.extensions.extension import (
    COMMAND,
    PLUGIN,
    SKILL,
    SWITCHED_OFF,
    Extension,
)
from mindpane_store.model.extensions.finder import Finder, xml_listing
from mindpane_store.model.extensions.switches import by_list, list_at, list_edit
from mindpane_store.model.loading.entry import PROJECT, Owner
from mindpane_store.model.sessions.fields import object_of, text_of

_SKILLS, _PROMPTS = "skills/**/SKILL.md", "prompts/*.md"
_KEYS = {SKILL: "skills", COMMAND: "prompts", PLUGIN: "extensions"}
_NOTHING = {key: list[str]() for key in ("extensions", "skills", "prompts", "themes")}


class PiFinder(Finder):
    places = (
        *((SKILL, f"{top}/{_SKILLS}") for top in (".pi", ".agents", "$", "~/.agents")),
        *((SKILL, f"{top}/skills/*.md") for top in (".pi", "$")),
        *((COMMAND, f"{top}/{_PROMPTS}") for top in (".pi", "$")),
        *((PLUGIN, f"{top}/extensions/*.{end}") for top in (".pi", "$") for end in ("ts", "js")),
    )
    plugin_places = (SKILL, _SKILLS), (COMMAND, _PROMPTS)
    required = {SKILL: ("description",)}
    skill_fields = ("disable-model-invocation",)

    def configure(self) -> None:
        self._users = self.home / "settings.json"
        self._projects = self.loading.folder / ".pi/settings.json"
        self.read_layers(self._users, self._projects)
        self.untrusted = (
            "" if is_trusted(self.loading) else "you have not trusted this folder in pi"
        )

    def starts(self, kind: str, pattern: str) -> list[tuple[Path, str, Owner]]:
        found = super().starts(kind, pattern)
        return found[:1] if pattern.startswith(".pi/") else found

    def find_plugins(self) -> None:
        for path, layer in self.layers.items():
            for entry in list_at(layer, ("packages",)):
                if source := text_of(object_of(entry).get("source") or entry):
                    self._add_package(path, entry, source)

    def _add_package(self, path: Path, entry: object, source: str) -> None:
        name = re.sub(r"(?<=\w)@[^/:]*$|\.git$", "", source)
        if name.startswith("npm:"):
            folder = path.parent / "npm/node_modules" / name[4:]
        elif remote := re.match(r"(?:git:(?:\w+://)?|\w+://)(?:git@)?(?:[^/@]*@)?(.+)", name):
            folder = path.parent / "git" / remote[1].replace(":", "/")
        else:
            folder = self.probe.path(source, path.parent)
        one = self.add_plugin("", folder, "package.json", self.scope_of(path))
        one.fields |= object_of(one.fields.get("pi"))
        is_off = all(object_of(entry).get(key) == [] for key in _NOTHING)
        one.off = one.off or (SWITCHED_OFF if is_off else "")

        def switch(enabled: bool) -> list[Edit]:
            new = source if enabled else {"source": source, **_NOTHING}
            return [list_edit(path, ("packages",), [new], [entry])]

        one.switch, one.removal = switch, [list_edit(path, ("packages",), [], [entry])].copy

    def find_others(self) -> None:
        for path, layer in self.layers.items():
            owner = self.loading.user if path == self._users else self.loading.shared
            for name in map(text_of, list_at(layer, ("skills",))):
                if name[:1] not in "!+-":
                    self.add_files(SKILL, self.probe.path(name, path.parent), "**/SKILL.md", owner)

    def attach_switch(self, one: Extension) -> None:
        if not one.plugin:
            path = self._projects if one.scope == PROJECT else self._users
            inside = str(one.path).removeprefix(f"{path.parent}/")
            layer = {path: self.layers[path]}
            by_list(one, layer, path, (_KEYS[one.kind],), f"-{inside}", f"-{one.path}")

    def listing(self, one: Extension) -> str:
        is_listed = one.kind == SKILL and not one.has("disable-model-invocation")
        return xml_listing(one, one.path) if is_listed else ""
