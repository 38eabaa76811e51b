"""The commands in `settings.json` run as the user, so each needs approval on this machine."""

import hashlib
import json
import os
from typing import Any, NamedTuple

from mindpane_store.files.workspace import Workspace
from mindpane_store.text.keys import pick


class UserCommand(NamedTuple):
    """A shell command from the settings. `occasion` says when it runs."""

    name: str
    occasion: str
    command: str

    @classmethod
    def hook(cls, name: str, when: str, tool: str, command: str) -> "UserCommand":
        occasion = f"{when.strip().lower()} {'any tool' if tool == '*' else tool}"
        return cls(f"the hook {name!r}", occasion, command)

    @classmethod
    def notify(cls, command: str) -> "UserCommand":
        return cls("the notify command", "for each proactive message", command.strip())


class CommandApprovals:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def has(self, command: UserCommand) -> bool:
        return self._workspace.approvals.has(self._kind, _fingerprint(command))

    def grant(self, command: UserCommand) -> None:
        """Approve a command.

        Pass the one that the user saw, not one that is read again afterwards.
        """
        self._workspace.approvals.grant(self._kind, _fingerprint(command))

    @property
    def _kind(self) -> str:
        return f"commands of {os.path.realpath(self._workspace.data_dir)}"


def commands_in(hooks: Any, notify: Any) -> set[UserCommand]:
    """Return the commands in the stored values of the hooks and notify settings."""
    found = {UserCommand.notify(notify)} if isinstance(notify, str) and notify.strip() else set()
    for raw in hooks if isinstance(hooks, list) else ():
        if isinstance(raw, dict):
            defaults = {"id": "", "when": "before", "tool": "*", "command": ""}
            found.add(UserCommand.hook(*(str(pick(raw, k) or v) for k, v in defaults.items())))
    return found


def _fingerprint(command: UserCommand) -> str:
    return hashlib.sha256(json.dumps(command[1:]).encode()).hexdigest()
