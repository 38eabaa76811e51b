"""Replace a text with a marker, even where it is escaped, and keep every other byte."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import BinaryIO, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE
from mindpane_store.text.parsing.encoding import detect_encoding
from mindpane_store.text.parsing.json_parse import loads
from mindpane_store.text.parsing.scrub_config import ESCAPE, MARKER, Edit, config_edits, inside
from mindpane_store.text.traces import Span, Trace, Traces
from mindpane_store.text.unicode import well_formed

_BLOCK = 4 * MEBIBYTE
_DEEPEST = 5  # JSON in a string of JSON, and so on.
_TOKEN = re.compile(
    rb'(?s)("[^"\\]*+(?:\\.[^"\\]*+)*+")(\s*:)?|(//[^\r\n]*|/\*.*?\*/|\'(?:[^\'\\]|\\.)*\')'
    rb"|[\w.+-]+"
)
# The fields that give a session its structure.
_STRUCTURE = re.compile(
    rb'(?i)"(role|type|kind|stat(e|us)|channel|(parent|session)?_?(uu)?id|ts|timestamp|\w+ed_?at)"'
)
_TITLE = rb'(?i)"\w*(?:title|label|name|summary|prompt)"\s*:\s*"((?:[^"\\]|\\.){1,600}?)'
_CUT_END = rb'(?:\xe2\x80\xa6|\\u2026|\.\.\.| \(fork\))?"'
_SHORTEST_PIECE = 16
Known = dict[bytes, list[Span]]


class Scrubbed(NamedTuple):
    """Scrubbed data. `in_structure` is True if the text was also a key, a role, an id or a time.

    `is_left` if the text is there, but in no value or comment that could be changed.
    """

    data: bytes
    places: int = 0
    in_structure: bool = False
    is_left: bool = False


class Scrubber:
    """Replaces erased texts. Given `texts`, it also finds a title cut in the middle of one."""

    def __init__(self, traces: Iterable[Trace], texts: Iterable[str] = ()) -> None:
        self._traces = Traces(traces)
        self.reach = 16 * self._traces.longest  # At any depth of escaping.
        written = (json.dumps(t, ensure_ascii=a)[1:-1] for t in texts for a in (True, False))
        self._whole = {text.encode() for text in written if len(text) > _SHORTEST_PIECE}

    def holds(self, data: bytes) -> bool:
        """Return True if the data, which must not be UTF-16 or UTF-32, holds an erased text."""
        return bool(self._spans(data) or any(self._cut_titles(data)))

    def text(self, text: str) -> str:
        scrubbed = self.part(text.encode(errors="surrogatepass"))
        return scrubbed.data.decode(errors="replace") if scrubbed.places else text

    def file(self, data: bytes, known: Known | None = None, name: str = "") -> Scrubbed:
        """Scrub a whole file. Pass the same `known` for each of its versions, to reuse results."""
        encoding = detect_encoding(data[:4])
        if not encoding.is_wide:
            return self.part(data, known, name)
        try:
            text = data[: len(data) & ~1].decode(encoding.codec, "surrogatepass")
        except UnicodeError:
            return self.part(data)
        scrubbed = self.part(text.encode(errors="surrogatepass"), name=name)
        if not scrubbed.places:
            return scrubbed._replace(data=data)
        text = scrubbed.data.decode(errors="surrogatepass")
        wide = text.encode(encoding.codec, "surrogatepass")
        return scrubbed._replace(data=wide + data[len(data) & ~1 :])

    def stream(
        self, file: BinaryIO, name: str = "", *, keep_lengths: bool = False
    ) -> Iterator[Scrubbed]:
        """Scrub a file of any size, some lines at a time. Its `name` shows its syntax."""
        block = file.read(_BLOCK) + file.readline()
        if len(block) >= _BLOCK and (b"\0" in block[:4] or not _is_json(block.partition(b"\n")[0])):
            block += file.read(MAX_FILE_BYTES) + file.readline()
        part = self.file(block, name=name)
        while True:
            is_padded = keep_lengths and part.places
            yield part._replace(data=_with_lengths_of(block, part.data)) if is_padded else part
            if not (block := file.read(_BLOCK) + file.readline()):
                return
            part = self.part(block)

    def places(self, text: str) -> list[str]:
        """Return what each marker in the scrubbed text stands for, in order."""
        data = text.encode(errors="surrogatepass")
        marks = (mark.span() for mark in re.finditer(re.escape(MARKER), data))
        spans = _merged([*self._spans(data), *marks])
        return [data[start:end].decode(errors="replace") for start, end in spans]

    def part(self, data: bytes, known: Known | None = None, name: str = "") -> Scrubbed:
        """Scrub a document or some whole lines. What was JSON, TOML or YAML still is."""
        whole = self._spans(data) if known is None else self._spans_by_block(data, known)
        if not (spans := _merged([*whole, *self._cut_titles(data)])):
            return Scrubbed(data)
        in_config = config_edits(name, data, spans)
        edits, in_structure = in_config or [], False
        for (start, end), within in _by_record(data, spans).items() if in_config is None else ():
            if start == end:
                edits += ((*span, MARKER) for span in within)
                continue
            for edit, is_structure in _in_json(data, start, end, within):
                edits += [edit] if edit else []
                in_structure |= is_structure
        pieces, done = list[bytes](), 0
        for start, end, marker in sorted(edits):
            pieces += data[done:start], marker if start >= done else b""
            done = max(done, end)
        scrubbed = b"".join([*pieces, data[done:]])
        is_left = scrubbed == data
        return Scrubbed(scrubbed, 0 if is_left else len(spans), in_structure, is_left)

    def _spans(self, data: bytes, depth: int = 0) -> list[Span]:
        found = self._traces.spans(data)
        if depth == _DEEPEST or b"\\" not in data or len(parts := ESCAPE.split(data)) == 1:
            return found
        plain = parts.copy()
        plain[1::2] = map(_unescaped, parts[1::2])
        if not (inner := self._spans(b"".join(plain), depth + 1)):
            return found
        # Parts alternate between plain text, whose offsets map directly, and whole escapes.
        old, new = ([0, *accumulate(map(len, pieces))] for pieces in (parts, plain))
        for start, end in inner:
            first, last = bisect_right(new, start) - 1, bisect_left(new, end) - 1
            start = old[first] + (0 if first % 2 else start - new[first])
            found.append((start, old[last + 1] if last % 2 else old[last] + end - new[last]))
        return found

    def _spans_by_block(self, data: bytes, known: Known) -> list[Span]:
        earlier, found = known.copy(), list[Span]()
        known.clear()
        for lines in re.finditer(rb"(?:.*\n?){1,%d}" % max(64, self.reach // 16), data):
            start, block = lines.start(), data[lines.start() : lines.end() + self.reach]
            known[block] = earlier[block] if block in earlier else self._spans(block)
            found += ((start + low, start + high) for low, high in known[block])
        return found

    def _cut_titles(self, data: bytes) -> Iterator[Span]:
        for text in (text for text in self._whole if text[:_SHORTEST_PIECE] in data):
            for title in re.finditer(_TITLE + _CUT_END, data):
                at = title[1].find(text[:_SHORTEST_PIECE])
                if at >= 0 and text.startswith(title[1][at:]):
                    yield title.start(1) + at, title.end(1)


def unescaped(data: bytes) -> bytes:
    """Undo one level of backslash escapes."""
    parts = ESCAPE.split(data)
    parts[1::2] = map(_unescaped, parts[1::2])
    return b"".join(parts)


@lru_cache(maxsize=4096)
def _unescaped(escape: bytes) -> bytes:
    if escape[1:2] == b"x":
        return bytes.fromhex(escape[2:].decode())
    return b"'" if escape == b"\\'" else well_formed(json.loads(b'"%b"' % escape)).encode()


def _with_lengths_of(old: bytes, new: bytes) -> bytes:
    """Pad each line with spaces, which JSON ignores, so that offsets into the file still hold."""
    pairs = [(old.removesuffix(b"\n"), new.removesuffix(b"\n"))]
    if old.count(b"\n") == new.count(b"\n"):
        pairs = [*zip(pairs[0][0].split(b"\n"), pairs[0][1].split(b"\n"), strict=True)]
    fitted = (
        (line if len(line) <= len(was) else line.replace(MARKER, b"*")).ljust(len(was))
        for was, line in pairs
    )
    return b"\n".join(fitted) + (b"\n" if old.endswith(b"\n") else b"")


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            start, earlier_end = merged.pop()
            end = max(end, earlier_end)
        merged.append((start, end))
    return merged


def _by_record(data: bytes, spans: list[Span]) -> dict[Span, list[Span]]:
    """Group spans by the JSON document or line that holds them, or under (0, 0) if none does."""
    lines: dict[Span, list[Span]] = {}
    line = 0, 0
    for start, end in spans:
        if end > line[1]:
            line = data.rfind(b"\n", 0, start) + 1, data.find(b"\n", end - 1) + 1 or len(data)
        lines.setdefault(line, []).append((start, end))
    records: dict[Span, list[Span]] = {}
    for line, within in lines.items():
        records.setdefault(line if _is_json(data[slice(*line)]) else (0, 0), []).extend(within)
    return {(0, len(data)): spans} if (0, 0) in records and _is_json(data) else records


def _is_json(data: bytes) -> bool:
    if not re.match(rb"(\xef\xbb\xbf)?\s*([{\[]|/[/*]|```)", data):
        return False
    try:
        return isinstance(loads(data, exact=False), dict | list)
    except StoreError:
        return False


def _in_json(
    data: bytes, start: int, end: int, spans: list[Span]
) -> Iterator[tuple[Edit | None, bool]]:
    """Yield the edits that erase spans from JSON strings, comments and numbers."""
    key, first = b"", 0
    for token in _TOKEN.finditer(data, start, end):
        begin, stop = token.span(1) if token[1] else token.span()
        while first < len(spans) and spans[first][1] <= begin:
            first += 1
        if first == len(spans):
            return
        for low, high in spans[first : bisect_left(spans, (stop, 0))]:
            if token[0] in (b"true", b"false", b"null"):
                continue
            if not (token[1] or token[3]):
                yield (begin, stop, b'"%b"' % MARKER), bool(_STRUCTURE.fullmatch(key))
            elif token[3]:
                opening = 1 if token[3].startswith(b"'") else 2
                closing = 0 if token[3].startswith(b"//") else opening
                yield inside(data, begin + opening, stop - closing, low, high), False
            elif not token[2]:
                is_structure = bool(_STRUCTURE.fullmatch(key)) and b" " not in token[1]
                yield inside(data, begin + 1, stop - 1, low, high), is_structure
            elif begin <= low and high <= stop:  # A text that runs on from a key goes by its value.
                is_field = bool(re.fullmatch(rb'"[A-Za-z_]+"', token[1]))
                yield inside(data, begin + 1, stop - 1, low, high), is_field
        key = token[1] if token[2] else b""
