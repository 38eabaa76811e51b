"""Keep each result small enough for a model's context, with all of it still reachable."""

from collections.abc import Iterable
from typing import Any

from mcp.types import CallToolResult, TextContent

from mindpane_store import InvalidValueError
from mindpane_store.text.masking import redact, redacted_value
from mindpane_store.text.quoting import is_structure, json_line

PAGE_CHARACTERS = 20_000
_FIELD_CHARACTERS = 1000


def page(text: str, offset: int, tool: str, *, is_quoted: bool = False) -> str:
    """Return a page of text from `offset`. If more follows, a last line says how to get it."""
    text = redact(text)  # Before it is cut, since half a key no longer looks like one.
    if offset and offset >= len(text):
        raise InvalidValueError(f"the text has only {len(text)} characters", "Start at offset 0.")
    end = offset + PAGE_CHARACTERS
    # A page that starts within a line of a quotation must not look like the start of a turn.
    is_cut = is_quoted and offset and text[offset - 1] != "\n"
    mark = "> " if is_cut and is_structure(text[offset:end].partition("\n")[0]) else ""
    if end >= len(text):
        return mark + text[offset:]
    end = text.rfind("\n", end - PAGE_CHARACTERS // 4, end) + 1 or end
    more = f"[{len(text) - end} more characters. To go on, call {tool} with offset={end}.]"
    return f"{mark}{text[offset:end]}\n{more}"


def table(rows: Iterable[dict[str, Any]]) -> CallToolResult:
    """Return as many rows as fit on a page."""
    kept: list[dict[str, Any]] = []
    room = PAGE_CHARACTERS
    for row in map(redacted_value, rows):
        short = {k: v[:_FIELD_CHARACTERS] if isinstance(v, str) else v for k, v in row.items()}
        room -= len(json_line(short)) + len(", ")
        if room < 0:
            break
        kept.append(short)
    return whole_table(kept)


def whole_table(rows: list[dict[str, Any]]) -> CallToolResult:
    """Return rows both as JSON text and as structured content."""
    rows = redacted_value(rows)
    return CallToolResult(
        content=[TextContent(type="text", text=json_line(rows))],
        structured_content={"result": rows},
    )
