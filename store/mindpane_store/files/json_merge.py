"""Three-way merge of JSON values, field by field and item by item."""

import json
from typing import Any

from mindpane_store.files.merge import merge
from mindpane_store.text.keys import folded
from mindpane_store.text.parsing.json_tree import same

ABSENT: Any = object()


class MergeConflictError(Exception):
    """Both sides changed the same line or value. `args` are the keys that lead to it."""


def merge_values(base: Any, mine: Any, theirs: Any) -> Any:
    if same(base, mine) or same(mine, theirs):
        return theirs
    if same(base, theirs):
        return mine
    if mine is ABSENT and isinstance(base, dict | list):
        mine = type(base)()
    if all(isinstance(value, dict) for value in (base, mine, theirs)):
        return _merge_fields(base, mine, theirs)
    if all(isinstance(value, list) for value in (base, mine, theirs)):
        return _merge_items(base, mine, theirs)
    raise MergeConflictError


def _merge_fields(base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any]) -> Any:
    fields = {}
    for key in theirs | mine:
        old, ours, other = (side.get(key, ABSENT) for side in (base, mine, theirs))
        # Every change touches the time, so it cannot be what two changes disagree about.
        is_stamp = folded(key) == "updatedat" and not same(old, other)
        try:
            fields[key] = other if is_stamp else merge_values(old, ours, other)
        except MergeConflictError as conflict:
            raise MergeConflictError(key, *conflict.args) from None
    return {key: value for key, value in fields.items() if value is not ABSENT}


def _merge_items(*sides: list[Any]) -> list[Any]:
    base, mine, theirs = by_name = [{_name(item): item for item in side} for side in sides]
    is_unique = all(len(named) == len(side) for named, side in zip(by_name, sides, strict=True))
    if is_unique and [n for n in mine if n in base] == [n for n in base if n in mine]:
        return list(_merge_fields(base, mine, theirs).values())
    # With repeats or a new order, only position tells the items apart.
    old, ours, other = ("".join(json.dumps(item) + "\n" for item in side) for side in sides)
    merged = merge(old, other, ours)
    if merged.conflicts:
        raise MergeConflictError
    return [json.loads(line) for line in merged.text().splitlines()]


def _name(item: Any) -> str:
    """Identify a list item across edits, by its key or id if it has one."""
    if isinstance(item, dict) and (names := [item[f] for f in ("key", "id") if f in item]):
        return json.dumps([names[0], *map(item.get, ("category", "project_id", "user_id"))])
    return json.dumps(item)
