"""The dialogs that add and edit a row."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field
from textual.dom import DOMNode

from mindpane.presentation.formatting import age, counted
from mindpane.presentation.json_values import editable, from_editable, is_huge
from mindpane.presentation.sanitize import one_line
from mindpane.widgets.dialogs import Choice, choose, confirm
from mindpane.widgets.document import text_blocks
from mindpane.widgets.fields import FormField, of_type, required, typed_field
from mindpane.widgets.form import FormDialog, Values
from mindpane_store import InvalidValueError, Store
from mindpane_store.state.config.known_settings import ARCHIVE_POLICY
from mindpane_store.state.tables.table import Table, TableRow
from mindpane_store.text.masking import is_secret_name
from mindpane_store.text.parsing.records import checked, typed_value

_TEMPLATES: dict[str, dict[str, Any]] = {
    "pinned": {"type": "project", "data": {"name": "", "icon": "", "path": ""}},
    "designs": {"name": "", "content": "", "category": "", "tags": []},
    "project-settings": {
        "settings": {"name": "", "icon": "", "theme": {"color": "", "bg": ""}, "defaultAgent": ""}
    },
    "skill-states": {"enabled": True},
    "hook-states": {"enabled": True},
    "mcp-states": {"name": "", "status": "disconnected"},
    "scheduler": {"prompt": "", "cron": "0 9 * * *"},
    "plugins": {"enabled": True, "setup_completed": False},
    "deployments": {"kind": "", "status": "", "resource_groups": []},
    "conversations": {"channel_id": "", "service_url": ""},
}
_check_seconds = of_type(Annotated[float, Field(gt=0)])
_ANY_VALUE = FormField("value", "Value", "long", "JSON, or plain text", check=from_editable)
_RECORD = FormField(
    "value",
    "Fields",
    "long",
    "A JSON object",
    check=lambda text: of_type(dict)(from_editable(text)),
)
_LIFETIME = (
    FormField(
        "ttl",
        "Expires in",
        help="Seconds from now; empty for never",
        check=lambda text: text.strip() in ("", _AS_IT_IS) or _check_seconds(text),
    ),
    FormField("tags", "Tags", help="Separated by commas"),
)
_AS_IT_IS = "unchanged"
_POLICIES = {"1": "24h", "7": "7d", "3": "30d", "n": "never"}


async def add_row(node: DOMNode, table: Table) -> str | None:
    """Ask for a new row, add it, and return its key, or None on cancel."""

    def check_key(text: str) -> None:
        row = table.find(key := text.strip())
        if (row and row.is_saved) or _is_policy(table, key):
            raise InvalidValueError(f"{key} has a row already", "Edit that, or pick another key.")

    label = "Description" if table.name == "scheduler" else "Id" if table.model else "Key"
    fields = [
        FormField("key", label, check=required(f"the new row's {label.lower()}", check_key)),
        _RECORD if table.model else _ANY_VALUE,
    ]
    template = editable(_TEMPLATES.get(table.name, {})) if table.model else ""

    def save(values: Values) -> None:
        key, text = values["key"].strip(), values["value"]
        value = from_editable(text)
        if not isinstance(value, dict | list | str):
            value = table.parse(key, text)  # Digits stay text where text is wanted.
        table.add(key, value, **_lifetime(values, {"ttl": "", "tags": ""}))

    lifetime = _LIFETIME if table.has_lifetimes else ()
    dialog = FormDialog(
        f"Add to {table.path.name}", [*fields, *lifetime], {"value": template}, save
    )
    return dialog.form.text("key").strip() if await dialog.answer(node) else None


async def edit_row(node: DOMNode, store: Store, table: Table, row: TableRow, reveal: bool) -> None:
    if _is_policy(table, row.key) and not row.scope:
        await _change_policy(node, store, table, row)
        return
    if is_huge(row.value):
        fix = "Change it with `mindpane kv set`, or in the file."
        raise InvalidValueError(f"{row.key} is too large to edit here", fix, table.path)
    field, value = _typed_field(row, reveal) or (
        (_RECORD if table.model else _ANY_VALUE)._replace(help=row.help or _ANY_VALUE.help),
        editable(row.shown(reveal)),
    )
    if field.kind == "long" and row.type:
        field = field._replace(check=lambda text: of_type(row.type)(from_editable(text)))
    opened = {
        "value": value,
        "ttl": _AS_IT_IS if row.expires_at else "",
        "tags": ", ".join(row.tags),
    }

    def save(values: Values) -> None:
        typed = values["value"]
        edited = from_editable(typed) if field.kind == "long" else typed
        table.save(row, edited, **_lifetime(values, opened))

    lifetime = _LIFETIME if table.has_lifetimes else ()
    await FormDialog(f"{row.key} {row.scope}", [field, *lifetime], opened, save).answer(node)


def _typed_field(row: TableRow, reveal: bool) -> tuple[FormField, Any] | None:
    """Return a switch, choice or one-line field for the row, if its type and value suit one."""
    field = typed_field("value", "Value", row.type, row.help)
    if field.kind in ("lines", "map", "json"):
        return None
    with suppress(InvalidValueError):
        if "\n" not in str(value := checked(row.type, row.value, row.key)):
            if reveal or field.kind != "text":
                return field, value
            is_secret = is_secret_name(row.key)
            return (
                (field._replace(kind="secret"), value) if is_secret else (field, row.shown(False))
            )
    return None


def _lifetime(values: Values, opened: Values) -> dict[str, Any]:
    """Return the TTL and tags that the user changed."""
    changed: Values = {name: values[name].strip() for name in ("ttl", "tags") if name in values}
    changed = {name: text for name, text in changed.items() if text != opened[name].strip()}
    if "ttl" in changed:
        changed["ttl"] = typed_value(changed["ttl"]) if changed["ttl"] else None
    if "tags" in changed:
        changed["tags"] = [tag.strip() for tag in changed["tags"].split(",") if tag.strip()]
    return changed


def _is_policy(table: Table, key: str) -> bool:
    return (table.name, key) == ("settings", ARCHIVE_POLICY.key)


async def _change_policy(node: DOMNode, store: Store, table: Table, row: TableRow) -> None:
    about = f"Sessions idle this long move to sessions/archive/. It is now {row.value}."
    choices = (Choice(key, name) for key, name in _POLICIES.items())
    if not (answer := await choose(node, "Archive policy", about, *choices)):
        return
    policy = _POLICIES[answer]
    due = await asyncio.to_thread(store.archive.preview, policy)
    head = f"{counted(len(due), 'session')} would move now. Pinned and open ones stay."
    body = text_blocks(f"{head}\nArchived sessions can still be read and resumed.")
    for session in due:
        body += text_blocks(f"{age(session.updated_at):>5}  {one_line(session.title)}", "muted")
    title = "Never archive?" if policy == "never" else f"Archive after {policy}?"
    if not await confirm(node, title, body, "Save and archive" if due else "Save"):
        return
    await asyncio.to_thread(table.save, row, policy)
    moved = await asyncio.to_thread(store.archive.apply, policy)
    node.app.notify(f"The archive policy is {policy}. Archived {counted(len(moved), 'session')}.")
