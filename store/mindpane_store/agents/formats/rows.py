"""Plan changes to the rows of an agent's database."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.sqlite import Database, querying
from mindpane_store.files.changes.row_step import RowChange, Rows, Values, is_in_use
from mindpane_store.model.identity import Identity


def is_writable(path: Path, agent: Identity, notes: list[str]) -> bool:
    """Return False, and add a note that says why, if another process has the database open."""
    if is_live := is_in_use(str(path)):
        notes.append(
            f"{path} is in use or read-only, so {agent.title}'s sessions are left as they are. "
            f"Close {agent.title}, and run this command again"
        )
    return not is_live


def changed_rows(
    path: Path, columns: Mapping[str, Sequence[str]], change: Callable[[Values, Any], Any]
) -> list[Rows]:
    """Return the step, if any, that passes these columns of each table through `change`."""

    def changes(database: Database) -> Iterator[RowChange]:
        for table, wanted in columns.items():
            layout = database.rows("SELECT name, pk FROM pragma_table_info(?)", table)
            keys = [column["name"] for column in layout if column["pk"]] or ["rowid"]
            names = [column["name"] for column in layout if column["name"] in wanted]
            selected = ", ".join(f'"{name}" AS "{name}"' for name in (*keys, *names))
            for row in database.rows(f'SELECT {selected} FROM "{table}"') if names else ():
                before = {name: row[name] for name in names}
                if (after := {name: change(row, row[name]) for name in names}) != before:
                    yield RowChange(table, {key: row[key] for key in keys}, before, after)

    rows = querying(str(path), lambda database: [*changes(database)])
    return [Rows(str(path), rows)] if rows else []
