"""What a question is about: its concepts, each with the forms that the index knows it in."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from os.path import commonprefix
from string import ascii_lowercase
from typing import NamedTuple

from mindpane_store.activity.search.recall import language
from mindpane_store.activity.search.scoring import Vocabulary
from mindpane_store.text import tokens

FIELDS = "body", "title", "parts", "work"
_MOST_CONCEPTS = 24
_MOST_TYPOS = 4
_LONGEST_ENDING = 7


class Concept(NamedTuple):
    """A form is a word, or characters with spaces between, from a script that writes none.

    `near` are other spellings, in case it is a typo. `documents` is about how many hold it.
    """

    forms: list[str]
    near: list[str]
    documents: int
    is_vague: bool = False
    is_name: bool = False
    share: float = 1.0  # Of a word.

    def patterns(self, *, near: bool = False) -> list[re.Pattern[str]]:
        """Return patterns for `tokens.spaced` text. Each starts with a literal, for speed."""
        found = []
        for _, alike in groupby(sorted(self.near if near else self.forms), lambda form: form[:2]):
            forms = list(alike)
            root = _shared_start(forms).partition(" ")[0]
            endings = "|".join(form[len(root) :].replace(" ", " +") for form in forms)
            found.append(re.compile(f"{root}(?<= {root})(?:{endings})(?= )"))
        return found


def concepts(question: str, vocabulary: Vocabulary) -> list[Concept]:
    """Return a question's concepts in order. Of a long question, only the rarest are kept."""
    spellings: dict[str, list[str]] = {}
    for word, *others in _keywords(question):
        key = word if " " in word else _stem(word)
        spellings.setdefault(key, [word]).extend(others)
    # A capital inside a sentence, or a digit, marks a word that names one thing.
    names = set(tokens.words(" ".join(re.findall(r"(?<=\w )[A-Z]\w+|\b[^\W\d]+\d\w*", question))))
    found = [_concept(words, vocabulary, names) for words in spellings.values()]
    # The question itself may be in the index, so a typo can be in one document.
    unknown = [n for n, c in enumerate(found) if c.documents <= 1 and not c.is_vague]
    for number in unknown[:_MOST_TYPOS]:
        found[number] = _with_near(found[number], vocabulary)
    rarest = sorted(found, key=lambda c: (c.is_vague, not c.documents, c.documents))
    return [concept for concept in found if concept in rarest[:_MOST_CONCEPTS]]


def _keywords(question: str) -> Iterator[tuple[str, ...]]:
    """Yield a question's keywords. Each part of an identifier comes with the whole."""
    stop_words = set(language.STOP_WORDS.split())
    for chunk in _chunks(question):
        words = tokens.words(chunk)
        if words and tokens.is_unspaced(words[0][0]):
            # Two Chinese or Korean characters say about as much as four Thai letters.
            size = min(len(words), 2 if words[0] >= "\u3000" else 4)
            yield from ((" ".join(words[n : n + size]),) for n in range(len(words) - size + 1))
        elif words and re.fullmatch("[A-Z]{2,}s", chunk):  # The stemmer leaves `VPNs` as it is.
            yield words[0][:-1], words[0]
        elif words and len(parts := tokens.split_identifier(chunk)) > 1:
            yield from ((part, "".join(parts)) for part in parts)
        else:
            yield from ((word,) for word in words if word not in stop_words)


def _chunks(question: str) -> Iterator[str]:
    for is_unspaced, run in groupby(tokens.composed(question), tokens.is_unspaced):
        text = "".join(run)
        if not is_unspaced:
            yield from re.findall(r"[\w\u0300-\u0dff]+", text)
            continue
        pieces = re.split("|".join(language.UNSPACED_STOP_WORDS.split()), text)
        yield from (piece for piece in pieces if len(piece) > 1 or piece == text)


def _concept(words: list[str], vocabulary: Vocabulary, names: set[str]) -> Concept:
    word = words[0]
    if tokens.is_unspaced(word[0]):
        count = min(_count(character, vocabulary) for character in word.split())
        return Concept([word], [], count, share=1 / len(word.split()))
    relatives = _irregular().get(_stem(word), [])
    forms = [form for one in {word, *relatives[:1]} for form in _forms(one, vocabulary)]
    forms = list(dict.fromkeys([word, *forms, *relatives, *words]))
    count = max(_count(form, vocabulary) for form in forms)
    return Concept(forms, [], count, len(words) == 1 and _stem(word) in _vague(), word in names)


def _forms(word: str, vocabulary: Vocabulary) -> list[str]:
    """Return the indexed words that share this word's stem. The index itself holds no stems."""
    stem = _stem(word)
    root = _shared_start([word, stem])
    root = root[:-1] if len(root) > 3 and root[-1] in "eiy" else root
    if len(root) < 3:
        return [word, f"{word}s"]
    longest = len(stem) + _LONGEST_ENDING
    known = [one for one in vocabulary.starting(root, FIELDS) if len(one) <= longest]
    known += stem, f"{stem}e", f"{stem[:-1]}y"  # These may start an identifier, and be no word.
    return [one for one, its in zip(known, tokens.stems(known), strict=True) if its == stem]


def _with_near(concept: Concept, vocabulary: Vocabulary) -> Concept:
    """Add the likeliest spelling that is one edit away and keeps the first letter."""
    word = concept.forms[0]
    if not (word.isascii() and word.isalpha() and 5 <= len(word) <= 30):
        return concept
    cuts = [(word[:n], word[n:]) for n in range(1, len(word) + 1)]
    edits = {a + b[1] + b[0] + b[2:] for a, b in cuts if len(b) > 1}
    edits |= {a + letter + b for a, b in cuts for letter in ascii_lowercase}
    if len(word) > 5:
        edits |= {a + letter + b[1:] for a, b in cuts for letter in ("", *ascii_lowercase)}
    known = edits.intersection(vocabulary.starting(word[:2], FIELDS))
    known |= {edit for edit in edits if edit[:2] != word[:2] and _count(edit, vocabulary)}
    if not (near := sorted(known.difference(concept.forms))):
        return concept
    likeliest = max(near, key=lambda edit: _count(edit, vocabulary))
    return concept._replace(near=[likeliest, *_forms(likeliest, vocabulary)])


def _count(word: str, vocabulary: Vocabulary) -> int:
    return max(vocabulary.count(field, word) for field in FIELDS)


def _shared_start(words: list[str]) -> str:
    return commonprefix(words)  # noqa: RUF071


def _stem(word: str) -> str:
    return tokens.stems([word])[0]


@cache
def _vague() -> set[str]:
    return set(tokens.stems(language.VAGUE.split()))


@cache
def _irregular() -> dict[str, list[str]]:
    families = [family.split(",") for family in language.IRREGULAR.split()]
    return {stem: family for family in families for stem in tokens.stems(family)}
