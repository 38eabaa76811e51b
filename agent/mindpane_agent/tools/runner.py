"""The path of one tool call: permission, hooks before, the tool, hooks after."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from mindpane_agent.tools.hooks import run_hooks
from mindpane_agent.tools.tool import Arguments, Tool
from mindpane_store import InvalidValueError, Store, StoreError, ToolCall
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.text.parsing.json_parse import json_or
from mindpane_store.text.unicode import well_formed


class Answer(Enum):
    ONCE = "once"
    ALWAYS = "always"
    DENY = "deny"


@dataclass(frozen=True)
class Question:
    """A request for the user's permission. With a `preview`, "always" is not offered."""

    tool: Tool
    arguments: Arguments
    preview: str = ""


Ask = Callable[[Question], Awaitable[Answer]]


class Permissions:
    """Which tools the user has marked "always", for this data folder."""

    def __init__(self, store: Store) -> None:
        self._approvals, self._kind = store.approvals, f"tools of {store.data_dir}"

    def allows(self, tool: Tool) -> bool:
        always = self._approvals.has(self._kind, tool.name, tool.fingerprint)
        return tool.read_only or (always and not tool.preview)

    def allow(self, tool: Tool) -> None:
        if tool.preview:
            raise InvalidValueError(
                f"{tool.name} is confirmed each time", "It cannot be always allowed."
            )
        self._approvals.grant(self._kind, tool.name, tool.fingerprint)

    def revoke(self, name: str) -> None:
        self._approvals.revoke(self._kind, name)


class ToolRunner:
    def __init__(
        self, store: Store, tools: Sequence[Tool], ask: Ask | None, session_id: str
    ) -> None:
        self._store, self._ask, self._session_id = store, ask, session_id
        self._tools = {tool.name: tool for tool in tools}
        self._permissions = Permissions(store)

    async def run(self, call: ToolCall) -> str:
        """Run a tool call, and return its result, refusal or failure as text for the model."""
        try:
            return well_formed(await self._checked_run(call)) or "(The tool returned nothing.)"
        except StoreError as error:
            return f"Error: {error}"

    async def _checked_run(self, call: ToolCall) -> str:
        tool = self._tools.get(call.name)
        if tool is None:
            return f"Error: there is no tool {call.name!r}."
        if not isinstance(arguments := json_or(call.arguments or "{}"), dict):
            return "Error: the arguments must be a JSON object."
        if refusal := await self._refusal(tool, arguments):
            return refusal
        event = {"tool": tool.name, "arguments": arguments, "session_id": self._session_id}
        if reason := await run_hooks(self._store, "before", event):
            return f"Blocked: {reason}"
        try:
            with authored_by(MODEL_AUTHOR):
                result = await tool.run(arguments)
        except StoreError as error:
            result = f"Error: {error}"
        await run_hooks(self._store, "after", event | {"result": result})
        return result

    async def _refusal(self, tool: Tool, arguments: Arguments) -> str:
        if await asyncio.to_thread(self._permissions.allows, tool):
            return ""
        if self._ask is None:
            return "Denied: this tool needs the user's approval, and nobody is here to give it."
        preview = await asyncio.to_thread(tool.preview, arguments) if tool.preview else ""
        answer = await self._ask(Question(tool, arguments, preview))
        if answer is Answer.ALWAYS and not tool.preview:
            await asyncio.to_thread(self._permissions.allow, tool)
        return "Denied: the user declined this call." if answer is Answer.DENY else ""
