"""Adapt a server to the agent that it is copied to, and say what does not carry over."""

import os
import re
from pathlib import Path

from mindpane_store.model.mcp.dialect import PROJECT, USER, Config, Dialect
from mindpane_store.model.mcp.tool_limits import ToolLimit, strings_at
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.mcp.servers import EVERY_TOOL, complete_server
from mindpane_store.steering.mcp.definitions import Definition
from mindpane_store.steering.mcp.harmless import looks_secret
from mindpane_store.steering.mcp.translation import (
    DENY_LISTS,
    PLACEHOLDER,
    declares_transport,
    left_out,
    runnable,
)
from mindpane_store.steering.mcp.withholding import withhold
from mindpane_store.text.keys import texts_of

_REFERENCE = re.compile(r"\$\{[^{}]*\}|\{file:[^{}]*\}")


class Copy:
    """A server translated for another agent. `denied` lists the tools that its entry must deny."""

    def __init__(
        self, found: Definition, source: Dialect, target: Dialect | None, scope: str = USER
    ) -> None:
        """Translate a definition for `target`, or for mindpane itself if there is none."""
        self._found, self._source, self._target = found, source, target
        self._title = target.title if target else OWN_SOURCE
        self.server, self.denied = found.server, list[str]()
        self.notes = left_out(found.raw)
        self._carry_tool_limits()
        self._check_references()
        if target:
            self._choose_name(target)
            self._check_transport(target)
            self._anchor(target, scope)
        if scope == PROJECT:
            self._withhold_values()

    def _update(self, **fields: object) -> None:
        self.server = self.server.model_copy(update=fields)

    def _choose_name(self, target: Dialect) -> None:
        name = self.server.name
        if (accepted := target.accepted_name(name)) != name:
            self.notes.append(f"{self._title} refuses the name {name!r}, so it is {accepted!r}")
            self._update(name=accepted)

    def _carry_tool_limits(self) -> None:
        found = self._found
        listed = (tool for key in DENY_LISTS for tool in strings_at(found.raw, key))
        limits = [ToolLimit(tool, found.config.path) for tool in listed]
        for limit in dict.fromkeys([*limits, *self._source.tool_limits(self.server.name)]):
            if not (limit.denies_one_tool and self._deny(limit.tool)):
                verb = "denies" if limit.is_denial else "restricts"
                tools = "every tool" if limit.tool == EVERY_TOOL else f"the tool {limit.tool}"
                self.notes.append(
                    f"{self._source.title} {verb} {tools} in {limit.path}, "
                    f"and {self._title} will not until you say so there"
                )
        if self._source.has_hidden_tool_switches and self._target:
            self.notes.append(f"tools switched off in {self._source.title}'s window will be on")

    def _deny(self, tool: str) -> bool:
        """Keep a tool denied in the target's entry. Return False if that cannot say so."""
        target, tools = self._target, self.server.tools
        if target and target.deny_key:
            self.denied += [] if tool in self.denied else [tool]
        elif EVERY_TOOL not in tools and not (target and target.keys.get("tools") == ""):
            self._update(tools=[other for other in tools if other != tool])
        else:
            return False
        return True

    def _check_references(self) -> None:
        source, target = self._source, self._target
        if target and target.kind == source.kind:
            return
        texts = texts_of(self._found.raw or self.server.model_dump())
        for reference in dict.fromkeys(r for text in texts for r in _REFERENCE.findall(text)):
            known = PLACEHOLDER.fullmatch(reference)
            shown = re.sub(r":-.*\}", "}", reference)  # A default may be a secret.
            if not known or re.fullmatch(source.own_variables, known[2]):
                note = f"{self._title} does not understand {shown}, so put its value there"
            elif not source.variable.startswith("$"):
                note = f"{source.title} passes {shown} on as text, but it is copied as a variable"
            else:
                continue
            self.notes.append(note)

    def _check_transport(self, target: Dialect) -> None:
        server, source = self.server, self._source
        if not server.is_remote or "http" not in target.types:
            return
        path = server.url.partition("?")[0].rstrip("/")
        is_guess = not declares_transport(self._found.raw) and not path.endswith("/mcp")
        may_be_sse = source.detects_transport and (is_guess or path.endswith("/sse"))
        if target.types.get("sse") == target.types["http"]:
            if server.type == "sse":
                self.notes.append(f"{self._title} cannot be told to use SSE, and tries HTTP first")
        elif server.type == "http" and may_be_sse:
            self.notes.append(f"{source.title} falls back to SSE, but the copy is set to HTTP")

    def _anchor(self, target: Dialect, scope: str) -> None:
        """Make relative paths mean the same where the copy starts."""
        server, config = self.server, self._found.config
        if config.tool == OWN_SOURCE:  # No other agent expands `~/`.
            words = [_expanded(word) for word in (server.command, server.cwd, *server.args)]
            self._update(command=words[0], cwd=words[1], args=words[2:])
        if config.project and scope == USER:
            if config.scope == PROJECT:
                self.notes.append(f"it comes from {config.path}, and will run in every project")
            if server.names_a_file_in(config.project) or "${workspaceFolder" in str(server):
                self.server = complete_server(server.name, runnable(server.model_dump(), config))
        if target.keys.get("cwd") == "" and os.path.isabs(folder := self.server.cwd):
            words = [_absolute(word, folder) for word in (self.server.command, *self.server.args)]
            self._update(command=words[0] if "/" in server.command else server.command)
            self._update(args=words[1:])

    def _withhold_values(self) -> None:
        self.server, withheld = withhold(self.server)
        for one in withheld:
            field, _, key = one.location.partition(".")
            what = f"argument {int(key) + 1}" if field == "args" else key or f"the {field}"
            what = "a secret" if looks_secret(key) else f"{what} could be a secret and"
            self.notes.append(f"{what} is kept out of the project, so export {one.variable}")


def shared_file_notes(dialect: Dialect, config: Config) -> list[str]:
    """Warn that a change to a file that belongs to another agent affects that agent too."""
    if not dialect.borrows(config):
        return []
    return [f"{config.path} is also read by other agents, so this holds for them too"]


def _expanded(word: str) -> str:
    return os.path.expanduser(word) if word.startswith("~/") else word


def _absolute(word: str, folder: str) -> str:
    path = Path(folder, word)
    is_path = os.path.isfile(path) or (("/" in word or word == ".") and os.path.exists(path))
    return str(path) if is_path else word
