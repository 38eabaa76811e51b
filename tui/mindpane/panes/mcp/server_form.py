"""The form that adds or edits a server. It never holds a saved secret, only its mask."""

import shlex
from functools import partial
from typing import Any, get_args

from mindpane.widgets.fields import FormField, required
from mindpane.widgets.form import Form, FormDialog, Values
from mindpane_agent.mcp_client.approval import ServerApprovals
from mindpane_store import InvalidValueError, Store, StoreError
from mindpane_store.files.names import checked_name
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.mcp.servers import (
    McpServer,
    ServerType,
    anchored,
    complete_server,
    is_url,
)
from mindpane_store.steering.mcp.definitions import Definition
from mindpane_store.text.masking import MASK

_SECRETS_HELP = "One a line. ${NAME} is read from the environment. Dots keep a saved value."
_FIELDS = [
    FormField("name", "Name"),
    FormField("type", "Type", "choice", "local and stdio run a program.", get_args(ServerType)),
    FormField("command", "Command", help="The program and its arguments, quoted as in a shell."),
    FormField("env", "Variables", "pairs", f"NAME = value. {_SECRETS_HELP}"),
    FormField("cwd", "Folder", help="Where it starts. If empty, your home folder."),
    FormField("url", "URL", help="As in https://example.com/mcp"),
    FormField("headers", "Headers", "pairs", f"Name = value. {_SECRETS_HELP}"),
    FormField("description", "Description"),
    FormField("tools", "Tools", "lines", "The tools that the model gets, one a line; * for all."),
    FormField("enabled", "Enabled", "flag"),
]
_PROGRAM_KEYS, _REMOTE_KEYS = ("command", "args", "env", "cwd"), ("url", "headers")


class ServerForm(FormDialog):
    """The form for a server, or with no `found` for a new one of ours, which saving approves."""

    def __init__(self, store: Store, found: Definition | None = None) -> None:
        self._found, server = found, found and found.server
        place = found.config if found and found.agent != OWN_SOURCE else None
        self._store, self.is_new, self.server = store, server is None, server or McpServer()
        super().__init__(
            f"Edit {server.name}{f' in {place.tool}' if place else ''}"
            if server
            else "New MCP server",
            [field._replace(check=partial(self._check, field.key)) for field in _FIELDS],
            _masked_values(self.server),
            self._save,
            describe=self._fit_to_type,
            draft=store.draft(place.path if place else store.mcp.path, self.server.name),
        )

    def follow(self, definitions: list[Definition]) -> None:
        """Merge an outside edit, field by field."""
        place = self._found and (self._found.config, self.server.name)
        for found in (d for d in definitions if (d.config, d.server.name) == place):
            if found.server != self.server and self.form.is_mounted:
                self._found, self.server = found, found.server
                self.form.load(_masked_values(found.server))

    def _fit_to_type(self, form: Form) -> str:
        hidden = _PROGRAM_KEYS if form.text("type") in ("http", "sse") else _REMOTE_KEYS
        keys = [field.key for field in _FIELDS if field.key not in hidden]
        form.show_only(keys if self.is_new else keys[1:])
        return ""

    def _check(self, key: str, value: Any) -> None:
        if key == "name":
            name = value.strip()
            required("a name for the server")(name)
            checked_name(name, "a server's name")
            if any(server.name == name for server in self._store.mcp.list()):
                raise InvalidValueError("there is already a server of that name", "Pick another.")
        elif key == "url" and not (is_url(value.strip()) or value.strip().startswith("${")):
            raise InvalidValueError("takes an address that starts with http:// or https://")
        elif key == "command":
            required("the program that runs the server")(value)
        _changes(self.server, {key: value})

    def _save(self, values: Values) -> None:
        store, old, approvals = self._store, self.server, ServerApprovals(self._store)
        name = values.pop("name", "").strip() if self.is_new else old.name
        changes = _changes(old, values)
        if self._found and self._found.agent != OWN_SOURCE:
            plan = store.agent_servers.edit(
                self._found, complete_server(name, old.model_dump() | changes)
            )
            plan.apply()
            for note in plan.notes:
                store.warn(StoreError(note))
            return
        if "command" in changes:
            folder = anchored(name, old.model_dump() | changes, store.project_dir)["cwd"]
            changes |= {"cwd": folder} if folder else {}
        if self.is_new:
            self.server = store.mcp.add(name, {"type": values["type"]} | changes)
            approvals.grant(self.server)
            return
        if values["type"] != old.type:
            unused = _PROGRAM_KEYS if "url" in values else _REMOTE_KEYS
            changes |= dict.fromkeys(unused)
        store.mcp.update(name, changes)
        if changes.keys() & {"type", *_PROGRAM_KEYS, *_REMOTE_KEYS}:
            approvals.grant(complete_server(name, old.model_dump() | changes))


def _masked_values(server: McpServer) -> Values:
    command = server.target() if server.command and not server.is_remote else ""
    return server.shown() | {"command": command, "description": server.description}


def _changes(old: McpServer, values: Values) -> dict[str, Any]:
    """Return the edited fields, with saved secrets back in place of their masks."""
    shown = _masked_values(old)
    changes = {
        field.key: values[field.key]
        for field in _FIELDS
        if field.key in values
        and field.text_of(values[field.key]) != field.text_of(shown.get(field.key))
    }
    if "command" in changes:
        command, *args = _words(changes["command"], old) or [""]
        changes |= {"command": command, "args": args}
    for key in changes.keys() & {"env", "headers"}:
        saved = getattr(old, key)
        kept = {
            name: saved[name]
            for name, mask in shown.get(key, {}).items()
            if mask == changes[key].get(name)
        }
        changes[key] = changes[key] | kept
    for field in _FIELDS:
        typed = [changes.get(field.key), changes.get("args") if field.key == "command" else ""]
        if field.key != "description" and MASK[0] in str(typed):
            fix = "Type the secret in full in place of the dots."
            raise InvalidValueError("a hidden value was moved or partly changed", fix)
    return changes


def _words(text: str, old: McpServer) -> list[str]:
    """Split typed arguments, restoring each masked word by the flag before it, as `--api-key`."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InvalidValueError(str(error), "Check its quotes.") from None
    if old.is_remote:
        return words
    shown = [old.shown()["command"], *old.shown()["args"]]
    saved = list(zip(["", *shown], shown, [old.command, *old.args], strict=False))
    restored = []
    for before, word in zip(["", *words], words, strict=False):
        same = [entry for entry in saved if entry[1] == word]
        same = same if len(same) == 1 and word != MASK else [e for e in same if e[0] == before]
        restored.append(saved.pop(saved.index(same[0]))[2] if same else word)
    return restored
