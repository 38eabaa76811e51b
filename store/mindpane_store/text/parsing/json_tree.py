"""Change a JSON text only where its value changes.

The text is split into members lazily, and only along the path of a change. Everything else,
comments and the spelling of numbers included, stays as the bytes that it was.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from operator import is_not
from typing import Any, NamedTuple

from mindpane_store.text.keys import renamed_paths
from mindpane_store.text.parsing.json_parse import DECODER, blank_extras
from mindpane_store.text.unicode import well_formed

_SPACE = re.compile(r"[ \t\r\n]*")
_LAYOUT = re.compile(rb"(\r\n|\n|\r)([ \t]*)\Z")
_END = re.compile(rb"(,?)(.*)", re.DOTALL)
_LAST_OBJECT = re.compile(rb"(\r?\n([ \t]*))\}(\s*\])\Z")


class Style(NamedTuple):
    """How new values are written. With no `indent`, everything goes on one line."""

    indent: str | None = "  "
    newline: str = "\n"
    colon: str = ": "
    ascii_only: bool = False


class Member(NamedTuple):
    before: bytes  # Space and comments since the last comma.
    key: str | None
    label: bytes  # The key as written, with its colon.
    node: Node
    after: bytes  # Space and comments up to the next comma.


class Branch(NamedTuple):
    """An object or array that has been split. `texts` caches each member's bytes."""

    brackets: bytes
    members: list[Member]
    texts: list[bytes]
    end: bytes  # What stands between the last member and the closing bracket.


Node = bytes | Branch


def detect_style(text: bytes) -> Style:
    start = text[:4096]
    indented = re.search(rb'(\r\n|\n|\r)([ \t]*)["\[{]', start.lstrip())
    colon = ":" if re.search(rb'":[^\s]', start) and b'": ' not in start else ": "
    ascii_only = b"\\u" in start and start.isascii()
    if indented:
        return Style(indented[2].decode(), indented[1].decode(), colon, ascii_only)
    if b'"' not in start:
        return Style(newline="\r\n" if b"\r\n" in start else "\n")
    return Style(None, "\n", colon, ascii_only)


def dump(value: Any, style: Style, margin: str = "") -> bytes:
    comma = ", " if style.indent is None and style.colon != ":" else ","
    text = json.dumps(
        value, indent=style.indent, separators=(comma, style.colon), ensure_ascii=style.ascii_only
    )
    return text.replace("\n", style.newline + margin).encode()


def pieces(node: Node) -> list[bytes]:
    if isinstance(node, bytes):
        return [node]
    return [node.brackets[:1], *_members_pieces(node), node.end, node.brackets[1:]]


def _members_pieces(branch: Branch) -> list[bytes]:
    if len(branch.members) > 64:
        return [b",".join(_filled(branch))]
    # Near the root, members are few and large: pass their pieces on instead of joining them.
    parts: list[bytes] = []
    for member in branch.members:
        parts += (b",", member.before, member.label, *pieces(member.node), member.after)
    return parts[1:]


def _filled(branch: Branch) -> list[bytes]:
    index = -1
    try:
        while True:
            index = branch.texts.index(b"", index + 1)
            before, _, label, node, after = branch.members[index]
            branch.texts[index] = b"".join((before, label, *pieces(node), after))
    except ValueError:
        return branch.texts


def same(old: Any, new: Any) -> bool:
    """Compare two JSON values, treating `true` and `1` as different."""
    return old is new or (old == new and _fingerprint(old) == _fingerprint(new))


def _fingerprint(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def patched(node: Node, old: Any, new: Any, style: Style, margin: str = "") -> Node:
    """Edit `node`, which holds `old`, as little as possible so that it holds `new`."""
    if old is new:
        return node
    if old and new and isinstance(old, dict | list) and type(old) is type(new):
        if isinstance(node, bytes) and same(old, new):
            return node
        if isinstance(node, bytes) and (longer := _extended(node, old, new, style)):
            return longer
        branch = node if isinstance(node, Branch) else split(node)
        editor = _Editor(branch, style, margin)
        edit: Callable[[Any, Any], Branch] = (
            editor.object if isinstance(old, dict) else editor.array
        )
        return edit(old, new)
    if isinstance(old, dict | list) and type(old) is type(new) and bool(old) != bool(new):
        return _filled_or_emptied(b"".join(pieces(node)), new, style, margin)
    both_nan = old != old and new != new
    return node if both_nan or same(old, new) else dump(new, style, margin)


def _filled_or_emptied(text: bytes, new: Any, style: Style, margin: str) -> bytes:
    """Fill an empty object or array, or empty a full one, and keep the comments inside it."""
    fresh = dump(new, style, margin)
    if b"/" not in text:
        return fresh
    branch = split(text)
    kept = b"".join([*map(_comments, branch.members), branch.end.lstrip(b",").rstrip()])
    if kept and fresh[1:2] not in b"\r\n":
        kept += (style.newline + margin).encode()
    return fresh[:1] + kept + fresh[1:]


def _comments(member: Member) -> bytes:
    """Return the comments around a member. The caller must add a line end after them."""
    return member.before.rstrip() + (member.after.strip() and b"\n" + member.after.rstrip())


def _after(comments: bytes, space: bytes, gap: bytes) -> bytes:
    return comments + (space if not comments or space[:1] in (b"\r", b"\n") else gap + space)


def _extended(text: bytes, old: Any, new: Any, style: Style) -> bytes | None:
    """Add to the end of an indented array of objects without splitting it, as a chat does."""
    ending = _LAST_OBJECT.search(text[-256:]) if isinstance(old, list) else None
    if not ending or len(new) <= len(old) or _shared_run(old, new, len(old)) < len(old):
        return None
    gap, margin, closing = ending[1], ending[2].decode(), ending[3]
    added = (b"," + gap + dump(value, style, margin) for value in new[len(old) :])
    return b"".join((memoryview(text)[: -len(closing)], *added, closing))


def split(text: bytes) -> Branch:
    # Latin-1 makes string positions equal byte positions; JSON's own syntax is all ASCII.
    view = text.decode("latin-1")
    try:
        return _split(text, view, view)
    except (json.JSONDecodeError, IndexError):
        return _split(text, blank_extras(view), blank_extras(view, commas=False))


def _split(text: bytes, view: str, with_commas: str) -> Branch:
    def skip(position: int) -> int:
        return _SPACE.match(view, position).end()  # type: ignore[union-attr]

    members: list[Member] = []
    start, last = 1, len(text) - 1
    while (first := skip(start)) < last:
        key, value_start = None, first
        if view[0] == "{":
            key_end = DECODER.raw_decode(view, first)[1]
            key = DECODER.decode(text[first:key_end].decode(errors="replace"))
            value_start = skip(_expect(view, skip(key_end), ":"))
        value_end = DECODER.raw_decode(view, value_start)[1]
        following = skip(value_end)
        stop = value_end if following == last else following
        label, value = text[first:value_start], text[value_start:value_end]
        members.append(Member(text[start:first], key, label, value, text[value_end:stop]))
        start = stop if following == last else _expect(view, following, ",")
    if members and view[start - 1] == ",":
        raise json.JSONDecodeError("trailing comma", view, start)
    end = text[start:last]
    if (comma := with_commas.find(",", start, last)) >= 0:
        end = b"," + text[start:comma] + text[comma + 1 : last]
    return Branch(text[:1] + text[last:], members, [b""] * len(members), end)


def _expect(view: str, position: int, mark: str) -> int:
    if view[position] != mark:
        raise json.JSONDecodeError(f"expecting {mark}", view, position)
    return position + 1


class _Editor:
    def __init__(self, branch: Branch, style: Style, margin: str) -> None:
        self.branch = branch
        layout = _LAYOUT.search(branch.members[-1].before)
        self.style = style if layout else style._replace(indent=None)
        self.margin = layout[2].decode() if layout else margin
        self.gap = layout[0] if layout else b"" if style.colon == ":" else b" "

    def object(self, old: dict[str, Any], new: dict[str, Any]) -> Branch:
        members = self.branch.members
        if renamed := renamed_paths(old, new):
            old = {renamed.get(key, key): value for key, value in old.items()}
            labels = {k: self._fresh(n, None) for k, n in renamed.items()}
            members = [
                m._replace(key=to.key, label=to.label) if (to := labels.get(m.key or "")) else m
                for m in members
            ]
        # Of repeated keys the last one counts, as it does for the parser.
        effective = {_well_formed_key(member): member for member in members}
        kept: list[Member] = []
        comments, newline = b"", (self.style.newline + self.margin).encode()
        for member in members:
            key = _well_formed_key(member)
            if key not in new:
                comments = _after(comments, _comments(member), newline)
                continue
            if effective[key] is member:
                member = self._changed(member, old[key], new[key])
            kept.append(member._replace(before=_after(comments, member.before, newline)))
            comments = b""
        comma, end = _END.fullmatch(self.branch.end).groups()  # type: ignore[union-attr]
        end = _after(comments, end, newline)
        if fresh := [self._fresh(key, value) for key, value in new.items() if key not in old]:
            # A comment after the last member stays beside it.
            comments, end = end.rstrip(), end[len(end.rstrip()) :]
            fresh[0] = fresh[0]._replace(before=_after(comments, fresh[0].before, newline))
        kept += fresh
        return self._rebuilt(kept, [b""] * len(kept))._replace(end=comma + end)

    def array(self, old: list[Any], new: list[Any]) -> Branch:
        members, texts = self.branch.members.copy(), self.branch.texts.copy()
        shorter = min(len(old), len(new))
        head = _shared_run(old, new, shorter)
        tail = _shared_run(reversed(old), reversed(new), shorter - head)
        span, new_stop = slice(head, len(old) - tail), len(new) - tail
        members[span] = middle = self._matched(members[span], old[span], new[head:new_stop])
        texts[span] = [b""] * len(middle)
        return self._rebuilt(members, texts)

    def _matched(self, members: list[Member], old: list[Any], new: list[Any]) -> list[Member]:
        """Build an array's members. Moved items keep their text; the rest are edited in order."""
        # Shared objects are matched first, which spares serialising them.
        shared = {id(v): index for index, v in enumerate(old) if isinstance(v, dict | list)}
        moved = [shared.pop(id(value), None) for value in new]
        unused: defaultdict[str, deque[int]] = defaultdict(deque)
        for index in sorted(set(range(len(old))).difference(moved)):
            unused[_fingerprint(old[index])].append(index)
        for place, value in enumerate(new):
            if moved[place] is None and (queue := unused.get(_fingerprint(value))):
                moved[place] = queue.popleft()
        spare = deque(sorted(index for queue in unused.values() for index in queue))
        result = []
        for source, value in zip(moved, new, strict=True):
            if source is not None:
                result.append(members[source])
            elif spare:
                index = spare.popleft()
                result.append(self._changed(members[index], old[index], value))
            else:
                result.append(self._fresh(None, value))
        return result

    def _changed(self, member: Member, old: Any, new: Any) -> Member:
        node = patched(member.node, old, new, self.style, self.margin)
        return member if node is member.node else member._replace(node=node)

    def _fresh(self, key: str | None, value: Any) -> Member:
        label = b"" if key is None else dump(key, self.style) + self.style.colon.encode()
        return Member(self.gap, key, label, dump(value, self.style, self.margin), b"")

    def _rebuilt(self, members: list[Member], texts: list[bytes]) -> Branch:
        opening = self.branch.members[0].before
        if not opening and members[0].before == b" ":
            members[0], texts[0] = members[0]._replace(before=b""), b""
        return self.branch._replace(members=members, texts=texts)


def _well_formed_key(member: Member) -> str:
    return well_formed(member.key or "")


def _shared_run(old: Iterable[Any], new: Iterable[Any], limit: int) -> int:
    """Count the leading items, up to `limit`, that are the same objects in both."""
    return next(compress(range(limit), map(is_not, old, new)), limit)


def offset_of(text: bytes, location: Sequence[str | int]) -> int:
    """Return the offset of the value at `location`, or of the nearest value around it."""
    offset = 0
    for step in location:
        if text[:1] not in (b"{", b"["):
            break
        position = offset + 1
        for index, member in enumerate(split(text).members):
            position += len(member.before) + len(member.label)
            value = b"".join(pieces(member.node))
            if step == (index if member.key is None else member.key):
                offset, text = position, value
                break
            position += len(value) + len(member.after) + 1
        else:
            break
    return offset
