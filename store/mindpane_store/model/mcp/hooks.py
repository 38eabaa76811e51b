"""Add one of our hooks to an agent's settings, or remove it."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import BrokenFileError
from mindpane_store.files.change import Edit
from mindpane_store.text.parsing.config_document import Settings, within

_OURS = re.compile(r" -m mindpane(?: .*\bbrief --for [\w-]+$|_store\.[\w.]+\.guard )")
SECONDS = 10
_REFUSAL = """// Written by `mindpane rules enforce`, and removed with the last guard.
import { execSync } from "node:child_process";

function refusal(event) {
  try {
    const reply = execSync(%s, { input: JSON.stringify(event), encoding: "utf8", timeout: %d });
    return reply && JSON.parse(reply).reason;
  } catch {
    // A fault of the guard must not stop the call.
  }
}
"""


class GuardHook(NamedTuple):
    """How an agent runs a shell command of ours before each tool call.

    Given its home and the command, `edits` installs the hook, or with None removes it. `form` is
    how it wants a refusal printed: "nested", "flat", "decision" or "permission" (`rules/guard.py`).
    `note` is what the user should know before it is installed.
    """

    edits: Callable[[Path, str | None], list[Edit]]
    form: str = "nested"
    note: str = ""


def script_guard(name: str, script: str, note: str = "") -> GuardHook:
    """Return the guard of an agent that loads JavaScript from the file `name` in its home.

    The script may call `refusal(event)`, which gives the reason to refuse a call, if any.
    """

    def edits(home: Path, command: str | None) -> list[Edit]:
        text = command and _REFUSAL % (json.dumps(command), SECONDS * 1000) + script
        return [Edit(home / name, lambda old: text.encode() if text else None)]

    return GuardHook(edits, "decision", note)


def is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))


def handlers(entry: object) -> list[object]:
    """Return the hooks in an entry, which is either a group of hooks or a single one."""
    inner = entry.get("hooks") if isinstance(entry, dict) else None
    return inner if isinstance(inner, list) else [entry]


def session_start(
    path: Path,
    command: Sequence[str] | None,
    event: str = "SessionStart",
    *,
    timeout: int = SECONDS,
    is_flat: bool = False,
) -> Edit:
    line = None if command is None else shlex.join(command)
    return our_hook(path, line, event, timeout=timeout, is_flat=is_flat)


def our_hook(
    path: Path, command: str | None, event: str, *, timeout: int = SECONDS, is_flat: bool = False
) -> Edit:
    """Return the edit that sets our hook for an event, or removes it if `command` is None.

    With `is_flat`, hooks are not in groups, and the file states a version.
    """

    def change(settings: Settings) -> None:
        entries = within(settings, ("hooks",), path).get(event) or []
        if not isinstance(entries, list):
            raise BrokenFileError(f"{event}: expected a list of hooks", path)
        ours = [hook for entry in entries for hook in handlers(entry) if is_ours(hook)]
        if command is None:
            entries[:] = filter(_drop_ours, entries)
            if ours and not entries:
                del settings["hooks"][event]
                if not (settings["hooks"] or is_flat):
                    del settings["hooks"]
        elif ours:
            for hook in ours:
                hook["command"] = command  # type: ignore[index]
        else:
            hook = {"type": "command", "command": command, "timeout": timeout}
            if is_flat:
                settings.setdefault("version", 1)
            entry = hook if is_flat else {"hooks": [hook]}
            within(settings, ("hooks",), path, make=True)[event] = [*entries, entry]

    return Edit.of_settings(path, change)


def _drop_ours(entry: object) -> bool:
    """Remove our hooks from an entry. Return True if anything is left of it."""
    if not any(map(is_ours, hooks := handlers(entry))):
        return True
    hooks[:] = [hook for hook in hooks if not is_ours(hook)]
    return bool(hooks)


def added_context(brief: str) -> Settings:
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": brief}}
