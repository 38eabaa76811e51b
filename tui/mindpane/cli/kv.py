"""`mindpane kv`: the entries of `storage.json`, or of any other collection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from mindpane.cli.base import FREE_TEXT, Function, group, open_store, show, text_argument
from mindpane.cli.printing import note, say_json
from mindpane.presentation.json_values import compact, strict_json
from mindpane_store import InvalidValueError, NotFoundError
from mindpane_store.state.collections.rows import scope_label
from mindpane_store.text.masking import masked
from mindpane_store.text.parsing.dates import iso

if TYPE_CHECKING:
    from mindpane_store.state.collections.collection import Collection


_TTL = click.option("--ttl", type=float, metavar="SECONDS", help="Expire after this long.")
_TAGS = click.option("--tag", "tags", multiple=True, metavar="T", help="A tag; may be repeated.")


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta["mindpane.collection"] = value


_COLLECTION = click.option(
    "--collection",
    metavar="NAME",
    expose_value=False,
    callback=_remember,
    help="Use this file instead of storage.json, such as kv, settings, pinned or designs.",
)


def _scoped(function: Function) -> Function:
    for flag, what in (("user-id", "user"), ("project-id", "project"), ("category", "category")):
        function = click.option(f"--{flag}", help=f"Scope: entries of this {what}.")(function)
    return _COLLECTION(function)


def _open() -> Collection[Any]:
    name = click.get_current_context().meta.get("mindpane.collection", "storage")
    return open_store().collection(name)


def _missing(collection: Collection[Any], key: str) -> NotFoundError:
    elsewhere = any(entry.key == key for entry in collection.by_prefix(key))
    hint = "It exists in another scope; see" if elsewhere else "See"
    return NotFoundError(f"there is no {key!r}", f"{hint} `mindpane kv list`.", collection.path)


@group()
@_COLLECTION
def kv() -> None:
    """Keep values by key, with tags and a time to live.

    One key can have an entry in each scope. With no scope option, a command means the entry
    that has no scope.
    """


@kv.command("get")
@click.argument("key")
@_scoped
def get_value(key: str, **scope: str | None) -> None:
    """Print a value as JSON. Exits 1 if it is missing or has expired."""
    collection = _open()
    if (entry := collection.get(key, **scope)) is None:
        raise _missing(collection, key)
    say_json(entry.value)


@kv.command("set", context_settings=FREE_TEXT)
@click.argument("key")
@click.argument("value")
@_TTL
@_TAGS
@_scoped
def set_value(
    key: str, value: str, ttl: float | None, tags: tuple[str, ...], **scope: str | None
) -> None:
    """Store VALUE: JSON where it is JSON, otherwise text. `-` reads standard input.

    Tags stay unless new ones are given. Without --ttl, the value does not expire.
    """
    collection = _open()
    collection.set(key, collection.parse(key, text_argument(value)), ttl, tags or None, **scope)


@kv.command()
@click.argument("values", default="-")
@click.option("--delete", multiple=True, metavar="KEY", help="Also delete; may be repeated.")
@_TTL
@_TAGS
@_scoped
def batch(
    values: str,
    delete: tuple[str, ...],
    ttl: float | None,
    tags: tuple[str, ...],
    **scope: str | None,
) -> None:
    """Set several keys in one write: all of them, or none.

    VALUES is a JSON object, as in '{"a": 1, "b": 2}'. It defaults to standard input.
    """
    _open().batch_write(
        strict_json(text_argument(values)), ttl, tags or None, delete=delete, **scope
    )


@kv.command()
@click.argument("key", required=False)
@click.option("--prefix", metavar="P", help="Delete every key that starts with this.")
@_scoped
def delete(key: str | None, prefix: str | None, **scope: str | None) -> None:
    """Delete one key, or all that have a prefix. `mindpane undo` takes it back."""
    if (key is None) == (prefix is None):
        raise click.UsageError("Give either KEY or --prefix.")
    if prefix == "":
        raise InvalidValueError("the prefix is empty", "To delete everything, use `kv clear`.")
    collection = _open()
    if prefix:
        count = collection.delete_by_prefix(prefix, **scope)
        left = len(collection.by_prefix(prefix))
        note(f"Deleted {count}." + (f" Left {left} in other scopes." if left else ""))
    elif not collection.delete(key or "", **scope):
        raise _missing(collection, key or "")


@kv.command()
@_COLLECTION
def clear() -> None:
    """Delete the entries of every scope. `mindpane undo` takes it back."""
    collection = _open()
    count = collection.clear()
    note(f"Deleted {count}." + (f" To undo: mindpane undo {collection.path}" if count else ""))


@kv.command("list")
@click.option("--prefix", default="", metavar="P", help="Only keys that start with this.")
@click.option("--tag", "tags", multiple=True, metavar="T", help="Only entries with this tag.")
@click.option("--reveal", is_flag=True, help="Show secrets in the table. JSON is never masked.")
@_scoped
def list_entries(prefix: str, tags: tuple[str, ...], reveal: bool, **scope: str | None) -> None:
    """List entries. Without a scope option, those of every scope."""
    found = _open().by_prefix(prefix, **scope)
    entries = [entry for entry in found if set(tags) <= set(entry.tags)]
    rows = (
        (
            entry.key,
            scope_label((entry.category, entry.project_id, entry.user_id)),
            ",".join(entry.tags),
            iso(entry.expires_at) if entry.expires_at else "",
            compact(entry.value if reveal else masked(entry.value, entry.key)),
        )
        for entry in entries
    )
    show([e.model_dump() for e in entries], rows, ("key", "scope", "tags", "expires", "value"))
