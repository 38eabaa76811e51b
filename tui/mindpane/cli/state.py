"""`mindpane state`: every keyed state file, by one set of commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from mindpane.cli.base import FREE_TEXT, group, open_store, show, text_argument
from mindpane.cli.printing import say_json
from mindpane.presentation.formatting import size
from mindpane.presentation.json_values import compact
from mindpane_store import StoreError

if TYPE_CHECKING:
    from mindpane_store.state.tables.table import Table


def _table(name: str) -> Table:
    return open_store().tables().named(name)


@group()
def state() -> None:
    """Show and edit plugins, deployments, infrastructure and the other state files.

    FILE is a name from `state list`, or the file's own name.
    """


@state.command("list")
def list_files() -> None:
    """List the files, with their sizes and health."""
    files = [_described(table) for table in open_store().tables().values()]
    rows = (
        (f["name"], f["file"], f["entries"], size(f["size"]), f["problem"] or "ok")
        if f["size"] is not None
        else (f["name"], f["file"], "", "", "no file")
        for f in files
    )
    show(files, rows, ("name", "file", "entries", "size", "health"))


def _described(table: Table) -> dict[str, Any]:
    problem = table.problem()
    try:
        entries = sum(row.is_saved for row in table.rows())
    except StoreError:
        entries = 0
    return {
        "name": table.name,
        "file": table.path.name,
        "path": table.path,
        "size": table.size(),
        "entries": entries,
        "problem": problem.cause if problem else None,
    }


@state.command("show")
@click.argument("file")
@click.argument("key", required=False)
@click.option("--reveal", is_flag=True, help="Show secrets.")
def show_file(file: str, key: str | None, reveal: bool) -> None:
    """Show a file's entries, or the value of one as JSON. Secrets are masked."""
    table = _table(file)
    if key is not None:
        say_json(table.require(key).shown(reveal))
        return
    found = [
        {"key": row.key, "value": row.shown(reveal), "scope": row.scope, "note": row.note}
        for row in table.rows()
    ]
    rows = ((f["key"], f["scope"] or f["note"], compact(f["value"])) for f in found)
    show(found, rows, ("key", "note", "value"))


@state.command("set", context_settings=FREE_TEXT)
@click.argument("file")
@click.argument("key")
@click.argument("value")
def set_entry(file: str, key: str, value: str) -> None:
    """Set an entry, or one field of it. `-` for VALUE keeps a secret off the command line.

    \b
    mindpane state set infra bot.location westeurope
    mindpane state set deployments 8cca8fe1.status stopped
    """
    _table(file).assign(key, text_argument(value).removesuffix("\n") if value == "-" else value)


@state.command()
@click.argument("file")
@click.argument("key")
def delete(file: str, key: str) -> None:
    """Delete an entry. `mindpane undo` takes it back."""
    table = _table(file)
    table.delete(table.require(key))


@state.command()
@click.argument("plugin")
def enable(plugin: str) -> None:
    """Switch a plugin on."""
    open_store().state.plugins.enable(plugin)


@state.command()
@click.argument("plugin")
def disable(plugin: str) -> None:
    """Switch a plugin off."""
    open_store().state.plugins.disable(plugin)
