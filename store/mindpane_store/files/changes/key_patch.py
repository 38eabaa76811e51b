"""Record a change to a config as the keys that it touched, and take those keys back.

A step holds the old value of its key and only a digest of the new one. So it holds nothing of the
rest of the file, and no secret that the change brought in.
"""

import hashlib
import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, Literal, NotRequired, TypedDict

from mindpane_store.files.json_merge import ABSENT, MergeConflictError
from mindpane_store.text.keys import value_at
from mindpane_store.text.masking import masked
from mindpane_store.text.parsing.config_document import Settings
from mindpane_store.text.parsing.json_tree import same

_OLD = {"before", "removed", "swaps", "to"}  # The fields of a step that put something back.


class Step(TypedDict):
    """One change to a config, at the path `keys`.

    | `kind` | Meaning |
    |---|---|
    | `value` | `before` was replaced by the value whose digest is `after`. Either may be missing |
    | `created`, `dropped` | An object or list that only groups others was added or removed |
    | `items` | A list gained the items with the digests `added`, or lost `removed` |
    | `replaced` | Each of `swaps` is an item's old value, and the digest of its new one |
    | `moved` | A folder's entry was removed. It was the one at `to`, but for `steps` |
    """

    kind: Literal["value", "created", "dropped", "items", "replaced", "moved"]
    keys: list[str]
    before: NotRequired[Any]
    after: NotRequired[str]
    added: NotRequired[list[str]]
    removed: NotRequired[list[tuple[int, Any]]]
    length: NotRequired[int]
    swaps: NotRequired[list[tuple[Any, str]]]
    to: NotRequired[str]
    steps: NotRequired[list["Step"]]


def steps_between(old: Settings, new: Settings, keys: tuple[str, ...] = ()) -> Iterator[Step]:
    """Yield the steps that lead from `old` to `new`."""
    moved = []
    for key in {**old, **new}:
        before, after = old.get(key, ABSENT), new.get(key, ABSENT)
        if after is ABSENT and (step := _moved((*keys, key), old, new)):
            moved.append(step)
        elif before != after or type(before) is not type(after):
            yield from _steps_at((*keys, key), before, after)
    yield from moved  # They are taken back first, while what they moved to is still there.


def _moved(keys: tuple[str, ...], old: Settings, new: Settings) -> Step | None:
    """Describe a folder's entry that may hold a secret by the entry that took it in."""
    entry = old[keys[-1]]
    if not (keys[-1].startswith("/") and isinstance(entry, dict) and masked(entry) != entry):
        return None
    choices = (
        Step(kind="moved", keys=[*keys], to=name, steps=[*steps_between(entry, other)])
        for name, other in new.items()
        if name.startswith("/") and isinstance(other, dict) and other != old.get(name)
    )
    return min(choices, key=_size_of_old_values, default=None)


def _size_of_old_values(step: Step) -> int:
    return sum(len(repr(v)) for inner in step["steps"] for k, v in inner.items() if k in _OLD)


def _steps_at(keys: tuple[str, ...], before: Any, after: Any) -> Iterator[Step]:
    if before is ABSENT and _is_group(after):
        yield Step(kind="created", keys=[*keys])
        yield from _steps_at(keys, type(after)(), after)
    elif after is ABSENT and _is_group(before):
        yield from _steps_at(keys, before, type(before)())
        yield Step(kind="dropped", keys=[*keys], before=type(before)())
    elif isinstance(before, dict) and isinstance(after, dict):
        yield from steps_between(before, after, keys)
    elif isinstance(before, list) and isinstance(after, list) and (step := _items(before, after)):
        yield {**step, "keys": [*keys]}
    elif not same(_plain(before), _plain(after)):
        step = Step(kind="value", keys=[*keys])
        if before is not ABSENT:
            step["before"] = before
        if after is not ABSENT:
            step["after"] = _digest(after)
        yield step


def _is_group(value: Any) -> bool:
    """Return True for what others may add to, such as `mcpServers`. A server itself is one unit."""
    if isinstance(value, dict):
        return all(isinstance(inner, dict | list) for inner in value.values())
    return isinstance(value, list)


def _items(before: list[Any], after: list[Any]) -> Step | None:
    """Return the step of a list that only grew at its end, shrank or had words replaced."""
    if len(before) == len(after) and all(isinstance(item, str) for item in before + after):
        swaps = [(old, _digest(new)) for old, new in zip(before, after, strict=True) if old != new]
        is_plain = len({*after}) == len(after) and not {old for old, _ in swaps} & {*after}
        return Step(kind="replaced", keys=[], swaps=swaps) if is_plain else None
    step = Step(kind="items", keys=[], length=len(before))
    if after[: len(before)] == before:
        return {**step, "added": [*map(_digest, after[len(before) :])]}
    removed, kept = [], 0
    for index, item in enumerate(before):
        if kept < len(after) and item == after[kept]:
            kept += 1
        else:
            removed.append((index, item))
    return {**step, "removed": removed} if kept == len(after) else None


def take_back(settings: Settings, steps: list[Step], *, force: bool = False) -> None:
    """Reverse the steps in place, and leave all other keys as they are.

    Raise `MergeConflictError` with the keys of a value that has changed since, unless `force`.
    """
    for step in reversed(steps):
        *path, key = step["keys"]
        if isinstance(holder := value_at(settings, path), dict):
            is_done = _reverse(holder, key, step, force)
        else:
            is_done = not step.keys() & _OLD
        if not (is_done or force):
            raise MergeConflictError(*step["keys"])


def _reverse(holder: Settings, key: str, step: Step, force: bool) -> bool:
    """Reverse one step, and return False if a later change is in the way."""
    if step["kind"] == "created":
        if holder.get(key) in ({}, []):
            del holder[key]
        return True
    if step["kind"] == "dropped":
        group = type(step["before"])
        return isinstance(holder.setdefault(key, group()), group)
    if step["kind"] == "items":
        return _reverse_items(holder, key, step, force)
    if step["kind"] == "replaced":
        return isinstance(items := holder.get(key), list) and _swap_back(items, step)
    if step["kind"] == "moved":
        return _move_back(holder, key, step)
    now, before = holder.get(key, ABSENT), step.get("before", ABSENT)
    if same(_plain(now), _plain(before)):
        return True
    if not force and (None if now is ABSENT else _digest(now)) != step.get("after"):
        return False
    if before is ABSENT:
        del holder[key]
    else:
        holder[key] = before
    return True


def _swap_back(items: list[Any], step: Step) -> bool:
    olds = {digest: old for old, digest in step["swaps"]}
    items[:] = [olds.get(_digest(item), item) for item in items]
    return all(old in items for old in olds.values())


def _move_back(holder: Settings, key: str, step: Step) -> bool:
    if not isinstance(entry := deepcopy(holder.get(step["to"])), dict):
        return key in holder
    take_back(entry, step["steps"], force=True)
    return bool(holder.setdefault(key, entry) == entry)


def _reverse_items(holder: Settings, key: str, step: Step, force: bool) -> bool:
    items = holder.get(key)
    if not isinstance(items, list):
        return items is None and "removed" not in step
    for digest in reversed(step.get("added", [])):
        places = [index for index, item in enumerate(items) if _digest(item) == digest]
        if places:
            del items[places[-1]]
        elif len(items) > step["length"] and not force:
            return False  # Our item may be there still, in an edited form.
    removed = step.get("removed", [])
    is_as_we_left_it = len(items) == step["length"] - len(removed)
    for index, item in removed:
        if is_as_we_left_it or item not in items:
            items.insert(index, item)
    return True


def _plain(value: Any) -> Any:
    """Return the value as it reads back from a record, where a TOML date is text."""
    return [] if value is ABSENT else [json.loads(json.dumps(value, default=str))]


def _digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
