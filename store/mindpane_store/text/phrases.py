"""Compare what two texts say, whatever their case, punctuation and filler words."""

import hashlib
import re
import unicodedata

from mindpane_store.text.tokens import stems, words

# `facts.json` holds fingerprints of what was forgotten, so how they are made must never change.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_FINGERPRINTED = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+[+#]*")
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?]+(?=\s|\Z)|[。！？]+|(?=\n)|\Z)\s*")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a am an are at be has have i in is it its m my of on our s that the their they user we",
    )
)


def content_words(text: str) -> list[str]:
    return stems(word for word in words(text) if word not in _FILLER)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def fingerprint(text: str) -> str:
    """Reduce a text to its meaningful words, in order, for comparing it with another."""
    found = _FINGERPRINTED.findall(unicodedata.normalize("NFKC", text).casefold())
    kept = (re.sub(r"(?<=[a-z]{3})(ing|ed|es|e|s)$", "", w) for w in found if w not in _FILLER)
    return digest(" ".join(kept))


def sentences(text: str) -> list[re.Match[str]]:
    """Split a text into sentences, each with the white space after it."""
    return list(_SENTENCE.finditer(text))


def overlap(part: str, whole: str) -> float:
    """Return the share of `part`'s words that `whole` has too."""
    wanted = set(content_words(part))
    return len(wanted.intersection(content_words(whole))) / len(wanted) if wanted else 0.0


def plain_line(text: str, limit: int = 2000) -> str:
    """Reduce a text to one line that can neither open nor close a Markdown comment."""
    line = " ".join(text.split()).replace("<!--", "<!-").replace("-->", "→")
    line = re.sub(r"<!-+", "<!-", line)
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
