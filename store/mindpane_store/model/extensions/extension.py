"""One skill, subagent, command, hook, plugin or style, as one agent sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.files.change import Edit

KINDS = "skill", "subagent", "command", "hook", "plugin", "style"
SKILL, SUBAGENT, COMMAND, HOOK, PLUGIN, STYLE = KINDS
MANAGED, BUILT_IN = "managed", "built-in"  # Scopes, beside the user's and the project's.
SWITCHED_OFF, SHADOWED = "switched off", "shadowed by"
PARKED = ".disabled"  # No agent loads a file whose name has gained this ending.

Switch = Callable[[bool], list[Edit]]  # From whether it is to be on, to the edits that do that.


class Hook(NamedTuple):
    """A hook's entry in a settings file. `group` holds the keys beside its list, if it has one."""

    event: str
    group: dict[str, Any] | None
    handler: dict[str, Any]
    position: tuple[int, int] = (0, 0)

    @property
    def command(self) -> str:
        """What it runs, calls or asks. It may hold a secret."""
        keys = "command", "bash", "powershell", "url", "prompt", "tool"
        first = next((str(self.handler[key]) for key in keys if self.handler.get(key)), "")
        arguments = self.handler.get("args")
        return " ".join([first, *map(str, arguments if isinstance(arguments, list) else ())])

    @property
    def matcher(self) -> str:
        return str((self.group or self.handler).get("matcher") or "")

    @property
    def runs_at_start(self) -> bool:
        is_for_startup = self.matcher in ("", "*", ".*") or "startup" in self.matcher
        return self.event.lower() == "sessionstart" and is_for_startup


@dataclass
class Extension:
    """`sent` is the text that its agent sends for it at the start, and `cut` says if that is less
    than it offers. `off` says why the agent does not load it, and `problem` what is wrong with it.

    With no `switch`, it is switched off by parking. With no `removal`, its files are deleted.
    """

    kind: str
    name: str
    agent: str
    scope: str
    path: Path
    description: str = ""
    body: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    plugin: str = ""
    hook: Hook | None = None
    sent: str = ""
    cut: str = ""
    off: str = ""
    problem: str = ""
    is_parked: bool = False
    is_inline: bool = False  # It is an entry in a settings file, and has no file of its own.
    aliases: list[Path] = field(default_factory=list)  # Other ways to its file, through links.
    switch: Switch | None = None
    removal: Callable[[], list[Edit]] | None = None

    @property
    def file(self) -> Path:
        """The file that holds it now. While it is parked, `path` is where it goes back to."""
        is_renamed = self.is_parked and not self.hook
        return self.path.with_name(self.path.name + PARKED) if is_renamed else self.path

    def has(self, flag: str) -> bool:
        return str(self.fields.get(flag)).lower() == "true"
