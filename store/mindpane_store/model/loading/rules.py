"""Describe which instruction files an agent loads, and when."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.model.loading.probe import Probe

INSTRUCTIONS, RULE, MEMORY, SKILL, COMMAND = "instructions", "rule", "memory", "skill", "command"

# Given a file's front matter, says when the file is loaded; "" means at the start.
When = Callable[[dict[str, Any]], str]


class FileRule(NamedTuple):
    """A glob pattern of instruction files, and when the agent loads them.

    `pattern` starts in the project, or with `~/` in the user's home, or with `$/` in the agent's.
    Of patterns joined by `|`, the first that matches wins. With `is_nested`, a file of that name in
    a subfolder is read when the agent works there. `limit` is in characters.
    """

    pattern: str
    role: str = INSTRUCTIONS
    when: When = lambda fields: ""
    limit: int | None = None
    is_nested: bool = False


class Rules(NamedTuple):
    """Which instruction files an agent loads: a table of patterns, code, or both."""

    # The files that get a new line, for one project and for all; "" if there is no such file.
    remembers: tuple[str, str]
    places: tuple[FileRule, ...] = ()
    # Given a `Loading`, adds files exactly as the agent does. A table alone follows its manual.
    load: Callable[[Any], None] | None = None
    # Given the agent's home, yields the projects for which it keeps memory.
    projects: Callable[[Probe, Path], Iterable[Path]] = lambda probe, home: ()
    # How the names of files start that a new file in `remembers` could shadow.
    alternatives: tuple[str, ...] = ("AGENTS", "CLAUDE", "CONTEXT")


NO_RULES = Rules(("", ""))


def on_demand(reason: str) -> When:
    return lambda fields: reason


def for_paths(field: str, always: str = "**") -> When:
    """Return a `When` for a rule that waits until a file named in this field is touched."""

    def when(fields: dict[str, Any]) -> str:
        value = fields.get(field) or []
        named = [str(one) for one in (value if isinstance(value, list) else [value])]
        return f"for files that match {', '.join(named)}" if set(named) - {always, ""} else ""

    return when


def skills(*folders: str) -> Iterable[FileRule]:
    when = on_demand("a skill, of which only the description is given at the start")
    return (FileRule(f"{folder}/*/SKILL.md", SKILL, when) for folder in folders)


def commands(*patterns: str) -> Iterable[FileRule]:
    return (
        FileRule(pattern, COMMAND, on_demand("when you run the command")) for pattern in patterns
    )


WHEN_RECALLED = on_demand("when the agent looks it up")
