"""Find one agent's extensions. An agent's subclass says where they are and how it lists them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from zlib import crc32

from mindpane_store.errors import BrokenFileError, StoreError
from mindpane_store.files.change import Edit
from mindpane_store.files.jsonl import Record
from mindpane_store.model.extensions.extension import (
    COMMAND,
    HOOK,
    MANAGED,
    PARKED,
    PLUGIN,
    SHADOWED,
    SKILL,
    SUBAGENT,
    SWITCHED_OFF,
    Extension,
    Hook,
)
from mindpane_store.model.extensions.switches import Keys
from mindpane_store.model.loading.entry import PROJECT, USER, Owner, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.mcp.dialect import Config
from mindpane_store.model.mcp.hooks import handlers
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.text.keys import value_at
from mindpane_store.text.masking import MASK, redact
from mindpane_store.text.parsing.config_document import Settings, parsed
from mindpane_store.text.parsing.front_matter import front_matter, without_front_matter
from mindpane_store.text.unicode import well_formed

Places = Sequence[tuple[str, str]]  # Each is a kind of extension, and a glob pattern.
SKILL_FILE = "SKILL.md"
_SCRIPT = re.compile(r"[\w-]+\.(?:sh|py|js|mjs|ts|rb|go|cmd|ps1)\b")


class Finder:
    """Reads files and runs nothing. This base class goes by the table in an agent's `Rules`."""

    # As in a `FileRule`. Of two with one name the first wins. A copy goes to the first of its kind.
    places: Places = ()
    plugin_places: Places = ()  # These start in a plugin's folder.
    prefixed: Sequence[str] = ()  # The kinds whose names start with that of their plugin.
    required: Mapping[str, Sequence[str]] = {}  # The fields without which it skips a file.
    # The fields beyond `name` and `description` that a copied skill may use here.
    skill_fields: Sequence[str] = ()
    subagent_fields: Mapping[str, str] = {}  # What a copied subagent must also say.
    # How a command's text spells its arguments, and a shell command's output.
    arguments, shell = "$ARGUMENTS", ""
    logs_commands = False  # Whether its logs show that a command was used.
    # If it defers MCP tools until one is needed, the tokens that it sends beside each name.
    tool_preview: int | None = None
    sends_server_instructions = True
    instructions_key = ""  # The setting whose own text is sent as instructions.

    def __init__(self, loading: Loading) -> None:
        self.loading, self.probe, self.home = loading, loading.probe, loading.home
        self.found: list[Extension] = []
        self.servers: list[Config] = []  # Where its enabled plugins define MCP servers.
        self.problems: list[StoreError] = []
        self.layers: dict[Path, Settings] = {}
        self.untrusted = ""  # Why the agent loads nothing of the project's, if so.
        self._seen: dict[tuple[str, str], Extension] = {}
        self._defaults, self._overrides = self.probe.managed(loading.agent)
        self.managed = [*self._defaults, *self._overrides]  # An organisation's settings files.
        self.configure()

    def configure(self) -> None:
        """Read the settings into `layers`, and decide whether the project is trusted."""

    def project_folders(self, kind: str) -> list[Path]:
        """Return the folders in which a project's patterns start, in order of precedence."""
        return self.loading.down_from(self.loading.root() or self.loading.project)[::-1]

    def find_plugins(self) -> None:
        """Call `add_plugin` for each, and `add_servers` for those that are on."""

    def find_others(self) -> None:
        """Add the hooks, and whatever else `places` cannot name."""

    def name_of(self, one: Extension, inside: str) -> str:
        """Name it as the agent does. `inside` is its path in its place, without the ending."""
        if one.kind == COMMAND:
            return inside.replace("/", ":")
        return text_of(one.fields.get("name")).strip() or inside.rpartition("/")[2]

    def attach_switch(self, one: Extension) -> None:
        """Give it the agent's own switch, if there is one, and say if the agent leaves it off."""

    def listing(self, one: Extension) -> str:
        """Return the text that the agent sends at the start for one that is on."""
        return f"- {one.name}: {one.description}\n" if one.kind in (SKILL, SUBAGENT) else ""

    def fit(self, listed: list[Extension]) -> None:
        """Shorten what is sent as the agent does to fit its budget, and set `cut`."""

    def rivals(self, one: Extension) -> object:
        """Return a value that is equal for those of which only the first is loaded."""
        return one.kind, one.name

    def inline_instructions(self) -> Iterator[tuple[Path, str]]:
        """Yield each settings file that holds `instructions_key`, and the text, the winner last."""
        for path, layer in self.layers.items() if self.instructions_key else ():
            if text := text_of(layer.get(self.instructions_key)):
                yield path, well_formed(text)

    def printed(self, record: Record) -> Iterable[tuple[str, str]]:
        """Yield a start hook's command, or "" if unnamed, and its output, from a log's record."""
        return ()

    def after_hook_removal(self, one: Extension) -> list[Edit]:
        """Return the edits that must go with taking a hook out of its file."""
        return []

    def find(self) -> list[Extension]:
        self.find_plugins()
        plugins = [*self.found]
        for kind, pattern in self.places:
            for base, rest, owner in self.starts(kind, pattern):
                self.add_files(kind, base, rest, owner)
        if not self.places:
            self._add_by_rules()
        self.find_others()
        for plugin in plugins:
            self.add_plugin_parts(plugin)
        self._settle({plugin.name: plugin for plugin in plugins})
        return self.found

    def _add_by_rules(self) -> None:
        for entry in self.loading.entries:
            if entry.role in (SKILL, COMMAND):
                self.add_file(entry.role, entry.path, entry.path.parent, entry.owner)
        for rule in (rule for rule in self.loading.rules.places if rule.role in (SKILL, COMMAND)):
            for base, rest, owner in self.starts(rule.role, rule.pattern):
                for path in self.probe.glob(base, rest + PARKED):
                    self.add_file(rule.role, path, path.parent, owner)

    def starts(self, kind: str, pattern: str) -> list[tuple[Path, str, Owner]]:
        """Return each folder in which a pattern starts, with the pattern's rest and its owner."""
        if base := {"~/": self.probe.home, "$/": self.home}.get(pattern[:2]):
            return [(base, pattern[2:], self.loading.user)]
        return [(f, pattern, self.loading.owner_of(f)) for f in self.project_folders(kind)]

    def settings(self, path: Path) -> Settings:
        """Parse a settings file or a manifest. A broken one is reported, and counts as empty."""
        try:
            return parsed(self.probe.read(path), path) if self.probe.is_file(path) else {}
        except StoreError as problem:
            self.problems.append(problem)
            return {}

    def read_layers(self, *paths: Path) -> None:
        """Add settings files, each over the last, and keep the organisation's round them all."""
        known = self.layers
        own = (path for path in (*known, *paths) if path not in self.managed)
        order = dict.fromkeys((*self._defaults, *own, *self._overrides))
        self.layers = {p: known[p] if p in known else self.settings(p) for p in order}

    def setting(self, *keys: str) -> Any:
        values = (value_at(layer, keys) for layer in reversed(self.layers.values()))
        return next((value for value in values if value is not None), None)

    def scope_of(self, path: Path) -> str:
        if path in self.managed:
            return MANAGED
        return USER if path.is_relative_to(self.home) else PROJECT

    def add(self, kind: str, name: str, scope: str, path: Path, **more: Any) -> Extension:
        self.found.append(
            one := Extension(kind, name, self.loading.agent.kind, scope, path, **more)
        )
        return one

    def add_files(
        self, kind: str, base: Path, pattern: str, owner: Owner, plugin: Extension | None = None
    ) -> None:
        top = base / pattern.partition("*")[0] if "*" in pattern else (base / pattern).parent
        for path in self.probe.glob(base, f"{pattern}*"):
            if path.name.removesuffix(PARKED).endswith(pattern.rpartition("*")[2].split("/")[-1]):
                self.add_file(kind, path, top, owner, plugin)

    def add_file(
        self, kind: str, file: Path, top: Path, owner: Owner, plugin: Extension | None = None
    ) -> None:
        if same := self._seen.get(identity := (kind, os.path.realpath(file))):
            same.aliases += [] if file in (same.file, *same.aliases) else [file]
            return
        is_parked = file.name.endswith(PARKED)
        path = file.with_suffix("") if is_parked else file
        one = self._seen[identity] = self.add(kind, "", owner.scope, path, is_parked=is_parked)
        read = self.loading.read(file, owner)
        if read.state is not State.LOADED:
            one.off = one.problem = read.why
        elif kind != PLUGIN:
            one.fields, one.body, one.problem = _fields_and_body(read.text, path.suffix)
            one.description = well_formed(text_of(one.fields.get("description"))).strip()
        else:
            one.body = read.text
        named = path.parent if path.name == SKILL_FILE else path.with_suffix("")
        inside = str(named).removeprefix(f"{top}/") if named != top else top.name
        one.name = well_formed(self.name_of(one, inside))
        if plugin:
            one.plugin = plugin.name
            if kind in self.prefixed:
                one.name = f"{plugin.name.partition('@')[0]}:{one.name}"
        if missing := [key for key in self.required.get(kind, ()) if not one.fields.get(key)]:
            one.problem = one.problem or f"it has no {' and no '.join(missing)}"
            one.off = one.off or one.problem

    def add_hooks(
        self, path: Path, settings: Settings, scope: str, plugin: Extension | None = None
    ) -> None:
        for event, entries in object_of(settings.get("hooks")).items():
            for first, entry in enumerate(entries if isinstance(entries, list) else ()):
                group = {k: v for k, v in object_of(entry).items() if k != "hooks"}
                for second, handler in enumerate(handlers(entry)):
                    if isinstance(handler, dict):
                        beside = None if handler is entry else group
                        hook = Hook(event, beside, handler, (first, second))
                        self.add_hook(hook, scope, path, plugin.name if plugin else "")

    def add_hook(self, hook: Hook, scope: str, path: Path, plugin: str = "") -> Extension:
        name = text_of(hook.handler.get("name"))
        if not name:
            shown = redact(hook.command, MASK)
            programs = _SCRIPT.findall(shown) or re.findall(r"([\w.-]+)(?:[\s\"']|$)", shown)
            name = f"{hook.event}:{next(iter(programs), 'hook')}"
        return self.add(HOOK, name, scope, path, hook=hook, plugin=plugin, is_inline=True)

    def add_plugin(self, name: str, folder: Path, manifest: str, scope: str = USER) -> Extension:
        known, path = len(self.problems), folder / manifest
        fields = self.settings(path)
        one = self.add(PLUGIN, name or text_of(fields.get("name")) or folder.name, scope, path)
        one.fields = fields | {"folder": folder}
        one.description = text_of(fields.get("description"))
        if self.problems[known:]:
            one.off = one.problem = self.problems.pop().cause
        elif not self.probe.is_dir(folder):
            one.off = one.problem = "its folder is missing"
        return one

    def add_plugin_parts(self, plugin: Extension) -> None:
        folder, owner = plugin.fields["folder"], Owner(plugin.scope)
        for kind, pattern in self.plugin_patterns(plugin):
            if kind == HOOK:
                for path in self.probe.glob(folder, pattern):
                    self.add_hooks(path, self.settings(path), plugin.scope, plugin)
            else:
                self.add_files(kind, folder, pattern, owner, plugin)
        if isinstance(inline := plugin.fields.get("hooks"), dict):
            hooks = inline if "hooks" in inline else plugin.fields
            self.add_hooks(plugin.path, hooks, plugin.scope, plugin)

    def plugin_patterns(self, plugin: Extension) -> Iterator[tuple[str, str]]:
        """Yield the usual places in a plugin, and those that its manifest names."""
        for kind, pattern in self.plugin_places:
            usual, _, rest = pattern.partition("/")
            key = re.sub(r"-(.)", lambda match: match[1].upper(), usual)
            named = _paths(plugin.fields.get(key))
            if not named or kind in (SKILL, HOOK):  # For other kinds, they replace the usual one.
                yield kind, pattern
            for name in named:
                is_file = self.probe.is_file(plugin.fields["folder"] / name)
                yield kind, name if is_file else f"{name}/{rest}"
                yield from [(kind, f"{name}/{SKILL_FILE}")] if kind == SKILL else ()

    def add_servers(self, plugin: Extension, *usual: str) -> None:
        """Note where a plugin that is on defines MCP servers: in its manifest, or in files."""
        named = plugin.fields.get("mcpServers")
        places: dict[Path, Keys] = {plugin.path: ("mcpServers",)} if isinstance(named, dict) else {}
        for path in (plugin.fields["folder"] / name for name in (*usual, *_paths(named))):
            if servers := self.settings(path):
                places[path] = ("mcpServers",) if "mcpServers" in servers else ()
        for path, keys in () if plugin.off else places.items():
            self.servers.append(Config(plugin.agent, path, None, keys, plugin=plugin.name))

    def _settle(self, plugins: Mapping[str, Extension]) -> None:
        """Decide which are on, and what is sent for each."""
        first: dict[object, Extension] = {}
        for one in self.found:
            if one.is_parked:
                one.off = SWITCHED_OFF
                continue
            if one.name not in plugins or one.kind != PLUGIN:
                self.attach_switch(one)
            if one.plugin and plugins[one.plugin].off:
                one.off = f"its plugin {one.plugin} is off"
            elif one.scope == PROJECT and self.untrusted:
                one.off = self.untrusted
            elif not one.hook and one.off in ("", SWITCHED_OFF):
                winner = first.setdefault(self.rivals(one), one)
                one.off = one.off if winner is one else f"{SHADOWED} {winner.path}"
            one.sent = "" if one.off else self.listing(one)
        self.fit([one for one in self.found if one.sent])

    def name_hooks_apart(self) -> None:
        """Give each hook that shares its name an ending that does not depend on their order."""
        hooks = [(one, one.hook) for one in self.found if one.hook]
        names = [one.name for one, _ in hooks]
        for one, hook in hooks:
            if names.count(one.name) > 1:
                identity = ascii((str(one.path), hook.matcher, redact(hook.command, MASK)))
                one.name += f"-{crc32(identity.encode()) % 0x10000:04x}"


def xml_listing(one: Extension, location: object) -> str:
    """Return a skill's entry in the form that the Agent Skills standard suggests."""
    parts = {"name": one.name, "description": one.description, "location": location}
    inner = "".join(f"    <{tag}>{text}</{tag}>\n" for tag, text in parts.items())
    return f"  <skill>\n{inner}  </skill>\n"


def _paths(value: object) -> list[str]:
    """Return the paths that a manifest names, less those that lead out of its plugin."""
    named = value if isinstance(value, list) else [value]
    paths = (os.path.normpath(name) for name in named if isinstance(name, str))
    return [path for path in paths if not path.startswith(("/", ".."))]


@lru_cache(maxsize=2048)  # Several agents read the same folders.
def _fields_and_body(text: str, suffix: str) -> tuple[dict[str, Any], str, str]:
    """Return a file's fields, its instructions, and what is wrong with it."""
    try:
        if suffix != ".toml":
            body = without_front_matter(text)
            is_open = body == text and text.startswith("---\n")
            return front_matter(text), body, "its front matter has no end" if is_open else ""
        fields = parsed(text.encode(errors="replace"), Path(f"file{suffix}"))
        return fields, text_of(fields.get("prompt") or fields.get("developer_instructions")), ""
    except BrokenFileError as error:
        return {}, without_front_matter(text), f"line {error.line}: {error.problem}"
