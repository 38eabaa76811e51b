"""A state file as it was when last read, and how its rows are drawn."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from mindpane.presentation.formatting import counted, dotted, duration, size
from mindpane.presentation.fuzzy import has_words
from mindpane.presentation.json_values import clipped, compact, editable, is_huge
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import MUTED, line
from mindpane_store import StoreError
from mindpane_store.files import disk
from mindpane_store.state.tables.table import Table, TableRow

_WIDTH_FOR_HELP = 96
_PURPOSES = {
    "storage": "values that programs keep by key, with tags and a time to live",
    "kv": "plain values by key",
    "pinned": "what comes first in the lists; p pins a session or a note in its own pane",
    "designs": "saved designs",
    "project-settings": "each project's name, icon, colours and agent, by its folder's name",
    "skill-states": "which skills are on",
    "hook-states": "which hooks are on, and how they have fared",
    "mcp-states": "what was last seen of each MCP server",
    "scheduler": "scheduled tasks, which /schedule also shows",
    "plugins": "which plugins are on",
    "deployments": "records of deployments",
    "conversations": "where a bot can reach each conversation",
}


class Snapshot(NamedTuple):
    table: Table
    rows: Sequence[TableRow]
    problem: StoreError | None
    signature: disk.Signature | None

    @classmethod
    def read(cls, table: Table) -> Snapshot:
        signature, problem = disk.signature(table.path), table.problem()
        try:
            return cls(table, table.rows(), problem, signature)
        except StoreError as error:
            return cls(table, (), problem or error, signature)

    @property
    def name(self) -> str:
        return self.table.name

    def summary(self) -> str:
        if not self.signature:
            return "no file yet"
        saved = counted(sum(row.is_saved for row in self.rows), "entry", "entries")
        return f"{saved} · {size(self.signature[2])} · {'damaged' if self.problem else 'ok'}"

    def advice(self) -> str:
        if self.problem:
            return "/doctor can repair this file, and h shows its earlier versions."
        purpose = _PURPOSES.get(self.name, "entries")
        return f"Nothing yet. This file holds {purpose}. Tab here and press n to add one."


def matching(rows: Sequence[TableRow], query: str, reveal: bool) -> list[TableRow]:
    """Return the rows that show every word of `query`. Masked values are not searched."""
    now = time.time()

    def shows(row: TableRow, reveal: bool) -> bool:
        value = json.dumps(row.shown(reveal), ensure_ascii=False)
        text = " ".join((row.key, row.scope, row.note, row.help, *row.tags, value))
        return has_words(text, query)

    # Masking is the slow part, so it is done only for rows that match without it.
    return [
        row
        for row in rows
        if (not row.expires_at or row.expires_at.timestamp() > now)
        and (not query or (shows(row, True) and (reveal or shows(row, False))))
    ]


def draw_file(snapshot: Snapshot) -> ListRow:
    if snapshot.problem:
        return ListRow(line(snapshot.name, "$text-error"), line("! damaged", "$text-error"))
    if not snapshot.signature:
        return ListRow(line(snapshot.name, MUTED))
    return ListRow(snapshot.name, size(snapshot.signature[2]))


def draw_row(row: TableRow, width: int, longest_key: int, reveal: bool) -> ListRow:
    room = max(4, min(longest_key, width // 2))
    # Dotted keys differ at their ends, and ids at their starts.
    name = (
        row.key
        if len(row.key) <= room
        else f"{row.key[: room // 4]}…{row.key[room // 4 + 1 - room :]}"
    )
    key = line(name).truncate(room, ellipsis=True, pad=True)
    start = row._replace(value=clipped(row.value, 1000)).shown(reveal)
    value = line(compact(start), "$text-primary" if row.is_saved else MUTED)
    if row.help and width >= _WIDTH_FOR_HELP:
        value = value.truncate(18, ellipsis=True, pad=True) + "  " + line(row.help, MUTED)
    left = row.expires_at and countdown(row.expires_at.timestamp() - time.time())
    marks = dotted(row.scope, row.note, row.locked and "read-only", left)
    return ListRow(Content.assemble(key, "  ", value), marks)


def countdown(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes}:{rest:02} left" if minutes < 60 else f"{duration(seconds)} left"


def row_blocks(row: TableRow, reveal: bool) -> list[Block]:
    expiry = row.expires_at and f"expires {row.expires_at.astimezone():%Y-%m-%d %H:%M:%S}"
    tags = (f"#{tag}" for tag in row.tags)
    facts = dotted(row.scope, row.note, *tags, row.locked and "read-only", expiry)
    blocks = [block for note in (row.help, facts) if note for block in text_blocks(note, "muted")]
    if is_huge(row.value):
        blocks += text_blocks(
            "Only the start is shown; `mindpane kv get` prints it all.", "warning"
        )
    shown = row._replace(value=clipped(row.value)).shown(reveal)
    return [*blocks, *text_blocks(editable(shown) or '""')]
