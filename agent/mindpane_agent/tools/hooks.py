"""The user's own commands, run before and after tool calls. A project can supply none."""

import asyncio
import json
import time
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import Field

from mindpane_agent.tools.shell import CommandResult, run_command
from mindpane_store import InvalidValueError, Store, StoreError
from mindpane_store.state.collections.entry import HookState
from mindpane_store.state.config.commands import UserCommand
from mindpane_store.state.config.known_settings import HOOKS, NOTIFY_COMMAND
from mindpane_store.text.parsing.dates import iso
from mindpane_store.text.parsing.records import ANY_CASE, Number, Record
from mindpane_store.text.parsing.shapes import ShapeError


class Hook(Record):
    id: str = Field(min_length=1, title="Name")
    command: str = Field(min_length=1, description="A shell command; the call is JSON on its stdin")
    when: Annotated[Literal["before", "after"], ANY_CASE] = "before"
    tool: str = Field("*", description="A tool's name; * matches anything")
    timeout: Annotated[Number, Field(gt=0)] = Field(10, title="Time-out", description="Seconds")

    @property
    def as_command(self) -> UserCommand:
        return UserCommand.hook(self.id, self.when, self.tool, self.command)


def configured_hooks(store: Store) -> list[Hook]:
    """Return the hooks. Raise if they are unreadable, so that a typo cannot disable a guard."""
    entry = store.settings.get(HOOKS.key)
    listed = (entry.value if entry else None) or []
    try:
        if not isinstance(listed, list):
            raise ShapeError("expected a list")
        return [Hook.interpret(raw, (index,)) for index, raw in enumerate(listed)]
    except ShapeError as error:
        fix = "Each hook needs an id and a command. No tool runs until this is corrected."
        raise InvalidValueError(f"hooks: {error}", fix, store.settings.path) from None


def save_hook(store: Store, hook_id: str, fields: dict[str, Any] | None) -> None:
    """Change the hook with this id, or add one if the id is "". With no `fields`, remove it."""
    with store.data_folder.lock():
        ids = [hook.id for hook in configured_hooks(store)]
        entry = store.settings.get(HOOKS.key)
        listed: list[Any] = (entry.value if entry else None) or []
        index = ids.index(hook_id) if hook_id in ids else len(ids)
        changed = [] if fields is None else [(listed[index] if hook_id in ids else {}) | fields]
        try:
            new_ids = [Hook.interpret(raw).id for raw in changed]
        except ShapeError as error:
            raise InvalidValueError(str(error), "Nothing was saved.") from None
        if set(new_ids) & (set(ids) - {hook_id}):
            raise InvalidValueError(f"there is already a hook {new_ids[0]!r}", "Pick another name.")
        store.settings.set(HOOKS.key, [*listed[:index], *changed, *listed[index + 1 :]])


def awaiting_approval(store: Store) -> list[UserCommand]:
    """List the enabled hooks and the notify command that are not approved on this machine."""
    hooks = (hook for hook in configured_hooks(store) if hook_figures(store, hook).enabled)
    notify = UserCommand.notify(store.settings.value(NOTIFY_COMMAND))
    commands = (*(hook.as_command for hook in hooks), notify)
    return [c for c in commands if c.command and not store.settings.approvals.has(c)]


def hook_figures(store: Store, hook: Hook) -> HookState:
    return store.hook_states.get(hook.id) or HookState(key=hook.id)


async def run_hooks(store: Store, when: str, event: dict[str, Any]) -> str:
    """Run the hooks, and return why the call is blocked, or "". A failing `before` hook blocks."""
    for hook in await asyncio.to_thread(_matching, store, when, event["tool"]):
        if not await asyncio.to_thread(store.settings.approvals.has, hook.as_command):
            waiting = unapproved(hook.as_command)
            if when == "before":  # The hook may be a guard.
                return f"{waiting.cause}, and stopped this call. {waiting.fix}"
            store.warn(waiting)
            continue
        started = time.perf_counter()
        payload = json.dumps({"event": when, "project": str(store.project_dir), **event})
        outcome = await run_command(hook.command, payload, hook.timeout, store.data_dir)
        with store.warn_on_failure():
            await asyncio.to_thread(_count, store, hook, outcome, time.perf_counter() - started)
        if outcome.failure and when == "before":
            return f"the hook {hook.id!r} stopped this call: {outcome.failure}"
    return ""


def unapproved(command: UserCommand) -> StoreError:
    fix = "Approve it in /hooks, or with `mindpane trust`."
    return StoreError(f"{command.name} is new or changed, so it waits for approval", fix)


def _matching(store: Store, when: str, tool: str) -> list[Hook]:
    hooks = (h for h in configured_hooks(store) if h.when == when and fnmatchcase(tool, h.tool))
    return [hook for hook in hooks if hook_figures(store, hook).enabled]


def _count(store: Store, hook: Hook, outcome: CommandResult, seconds: float) -> None:
    blocked = bool(outcome.failure) and hook.when == "before"
    # Exit 1 or 2 before a call is the hook doing its job. Anything else is a fault in it.
    faulty = bool(outcome.failure) and not (blocked and outcome.status in (1, 2))
    with store.data_folder.lock():
        old = hook_figures(store, hook)
        runs = old.total_runs + 1
        figures = {
            "enabled": old.enabled,
            "lastExecuted": iso(datetime.now(UTC)),
            "totalRuns": runs,
            "blockedCount": old.blocked_count + blocked,
            "errorCount": old.error_count + faulty,
            "avgExecutionMs": round(
                (old.avg_execution_ms * old.total_runs + seconds * 1000) / runs, 1
            ),
            "lastError": outcome.failure if faulty else old.last_error,
        }
        store.hook_states.set(hook.id, figures)
