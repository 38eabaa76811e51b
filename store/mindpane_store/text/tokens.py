"""How text becomes words, in the same way for the index, queries, highlights and recall.

Tables turn a whole text at once into lower-case words between spaces, which is far quicker than
Tantivy's work on each word. It has then only to split at the spaces.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from itertools import accumulate

import tantivy

from mindpane_store.text.unicode import well_formed

LONGEST_WORD = 100  # In bytes. Longer ones are encoded data.

_ASCII = bytes(range(128))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Scripts that put no spaces between words: each character is a word, and a query is a phrase.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
_UNSPACED_RANGES = [(UNSPACED[n], UNSPACED[n + 2]) for n in range(0, len(UNSPACED), 3)]
_PLAIN = dict(zip("øłđðħıæœþ", [*"olddhi", "ae", "oe", "th"], strict=True))
_OPTIONAL_MARKS = (("\u0300", "\u036f"), ("\u0591", "\u05c7"), ("\u064b", "\u065f"))
# From the first hump of an identifier to its end (`UserById` in `getUserById`), in text reduced
# to `_CLASSES`. One literal to look for makes the scan ten times quicker than a class would.
_HUMPS = re.compile(rb"A(?<! A)(?:(?<=aA)|(?<=AA)(?=aa))[aA]*")
_PART = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+")
_CLASSES = bytes(
    65 if 65 <= byte <= 90 else 97 if chr(byte).isalnum() and byte < 128 else 32
    for byte in range(256)
)
_SPACING = bytes(32 if _CLASSES[b] == 32 and b < 128 else b for b in range(256)).lower()
_SPACING_OF_RECORDS = _SPACING[:30] + b"\x1e" + _SPACING[31:]


@cache
def analyzer() -> tantivy.TextAnalyzer:
    """Return the analyzer that tokenises the output of `words_and_parts`."""
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    return builder.filter(tantivy.Filter.remove_long(LONGEST_WORD)).build()


def words(text: str) -> list[str]:
    return analyzer().analyze(words_and_parts(composed(well_formed(text)))[0])


def words_and_parts(text: str) -> tuple[str, str]:
    """Return a text's words joined by spaces, and the extra terms that find its identifiers.

    For `getUserById` that is `user by id byid userbyid`.
    """
    data = folded(text).encode()
    spans = map(re.Match.span, _HUMPS.finditer(data.translate(_CLASSES)))
    humps = {data[start:end] for start, end in spans}
    return data.translate(_SPACING).decode(), " ".join(map(_parts_and_tails, humps))


@lru_cache(maxsize=32_768)
def _parts_and_tails(identifier: bytes) -> str:
    humps = identifier.decode()
    parts = _PART.finditer(humps) if len(humps) <= LONGEST_WORD // 2 else ()
    return " ".join({way for part in parts for way in (part[0], humps[part.start() :])}).lower()


def stems(words: Iterable[str]) -> list[str]:
    return _stemmer().analyze(" ".join(words))


@cache
def _stemmer() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    return builder.filter(tantivy.Filter.stemmer("english")).build()


def written_words(text: str) -> list[re.Match[str]]:
    """Find the words as they are written in the text, with their positions."""
    return list(re.finditer(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+[+#]*", text))


def is_unspaced(character: str) -> bool:
    return any(low <= character <= high for low, high in _UNSPACED_RANGES)


class _Folding(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first met."""

    def __missing__(self, code: int) -> str:
        plain = _plain(well_formed(chr(code)))
        self[code] = "".join("".join(_letters().analyze(c)) or " " for c in plain)
        return self[code]


def _plain(character: str) -> str:
    letters = unicodedata.normalize("NFKC", character)
    if any(map(is_unspaced, letters)):
        return f" {' '.join(letters)} "
    if unicodedata.category(character)[0] in "SPZ":
        return character
    letters = unicodedata.normalize("NFKD", letters.casefold())
    kept = (c for c in letters if not any(a <= c <= b for a, b in _OPTIONAL_MARKS))
    return "".join(_PLAIN.get(c, c) for c in kept).lower()


@cache
def _letters() -> tantivy.TextAnalyzer:
    """Return an analyzer that finds letters. `isalnum` misses the vowel signs of many scripts."""
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    return builder.filter(tantivy.Filter.lowercase()).build()


_FOLDING = _Folding()

# Text is kept in this form, so that `folded` can go one character at a time.
composed = partial(unicodedata.normalize, "NFC")


def folded(text: str) -> str:
    """Fold non-ASCII text: drop case and accents, turn signs into spaces, and space out CJK."""
    if text.isascii():
        return text
    others = set(text.encode(errors="ignore").translate(None, _ASCII).decode())
    changes = {c: plain for c in others if (plain := _FOLDING[ord(c)]) != c}
    if len(changes) > 16 or not "".join(changes.values()).isascii():
        return _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)
    for character, plain in changes.items():  # Most text has a few, and this is far quicker.
        text = text.replace(character, plain)
    return text


def spaced(text: str) -> str:
    """Return the index's words joined by spaces, which `re` scans faster than a list.

    An identifier is followed by its parts. Control characters that part records stay.
    """
    text = folded(text)
    classes, done = text.encode("ascii", "replace").translate(_CLASSES), 0
    pieces: list[str] = []
    for humps in _HUMPS.finditer(classes):
        start, end = classes.rfind(b" ", 0, humps.start()) + 1, humps.end()
        pieces += text[done:end], *_PART.findall(text[start:end])
        done = end
    return " ".join([*pieces, text[done:]]).encode().translate(_SPACING_OF_RECORDS).decode()


def unfolded_offsets(text: str, offsets: list[int]) -> list[int]:
    """Map offsets in `folded(text)` back to offsets in `text`."""
    if text.isascii() or not offsets:
        return offsets
    ends = list(accumulate(map(len, map(_FOLDING.__getitem__, map(ord, text)))))
    return [bisect_right(ends, offset) for offset in offsets]


def split_identifier(word: str) -> list[str]:
    return [part.lower() for part in _PART.findall(word)] if word.isascii() else [word]
