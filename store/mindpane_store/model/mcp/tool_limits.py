"""Rules by which an agent denies a server's tools, or asks before it calls them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mindpane_store.text.keys import value_at
from mindpane_store.text.parsing.config_document import Settings


class ToolLimit(NamedTuple):
    """A denial of the tools that match `tool`; or, unless `is_denial`, a condition on them."""

    tool: str
    path: Path
    is_denial: bool = True

    @property
    def denies_one_tool(self) -> bool:
        return self.is_denial and not re.search(r"[*?(\[]", self.tool)


def strings_at(settings: Settings, *keys: str) -> list[str]:
    """Return the strings in the list under these keys, or none if there is no such list."""
    value = value_at(settings, keys)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def matching_limits(
    rules: Iterable[str], server: str, form: str, path: Path, *, is_denial: bool = True
) -> list[ToolLimit]:
    """Return the limits that `rules` put on a server whose tools are named `form` + tool."""
    # Agents replace the characters that a model does not take in a tool's name.
    prefixes = {form.format(server), form.format(re.sub(r"[^a-zA-Z0-9_-]", "_", server))}
    tools = (_tool_named(rule, prefix) for rule in rules for prefix in prefixes)
    return [ToolLimit(tool, path, is_denial) for tool in dict.fromkeys(tools) if tool]


def permission_limits(settings: Settings, server: str, path: Path) -> list[ToolLimit]:
    """Return the limits in `permissions.deny` and `.ask`, which name `mcp__SERVER__TOOL`."""
    limits = []
    for verdict in ("deny", "ask"):
        rules = strings_at(settings, "permissions", verdict)
        rules = [f"{rule}__*" if rule.count("__") == 1 else rule for rule in rules]
        limits += matching_limits(rules, server, "mcp__{}__", path, is_denial=verdict == "deny")
    return limits


def _tool_named(rule: str, prefix: str) -> str:
    if rule.startswith(prefix):
        return rule.removeprefix(prefix)
    # A wildcard may cover the server's name, as in `mcp__*` or `*_drop`.
    for end in range(1, len(rule) + 1):
        if "*" in rule[:end] and fnmatchcase(prefix, rule[:end]):
            rest = rule[end:]
            return f"*{rest}" if rule[end - 1] == "*" else rest
    return ""
