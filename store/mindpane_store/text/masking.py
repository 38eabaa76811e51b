"""Keep keys and tokens off screens, and out of what is passed to models and other programs."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mindpane_store.text.keys import folded
from mindpane_store.text.rule import GENERIC
from mindpane_store.text.secret_rules import Match, matches

if TYPE_CHECKING:
    from mindpane_store.text.real_secrets import Secret

MASK = "••••••••"
REDACTED = "[redacted]"

_SECRET_ENDINGS = ("token", "apikey", "connectionstring", "secret", "password", "privatekey")
_SECRET_MAPS = ("env", "environment", "headers", "httpheaders")
_PLACEHOLDER = r"(Bearer |Basic )?(\$\{(env:|input:)?|\{env:)[\w.-]+(:-)?\}"


def is_secret_name(name: str) -> bool:
    return folded(name.replace(".", "_")).endswith(_SECRET_ENDINGS)


def masked(value: Any, name: str = "", *, secret: bool = False) -> Any:
    """Copy a JSON value with its secrets masked. A bare `${PLACEHOLDER}` is not a secret."""
    secret = secret or is_secret_name(name) or folded(name) in _SECRET_MAPS
    if isinstance(value, dict):
        return {key: masked(item, key, secret=secret) for key, item in value.items()}
    if isinstance(value, list):
        # In a command line, the word after `--api-key` is the key.
        flags = [v if isinstance(v, str) and v.startswith("-") else "" for v in ["", *value]]
        words = zip(_redacted_words(value, MASK), flags, strict=False)
        return [masked(item, flag, secret=secret) for item, flag in words]
    if value in (None, "") or isinstance(value, bool) or re.fullmatch(_PLACEHOLDER, str(value)):
        return value
    if secret:
        return MASK
    return redact(value, MASK) if isinstance(value, str) else value


def redact(text: str, replacement: str = REDACTED) -> str:
    """Replace what looks like a key or token. A secret with no shape of its own gets through."""
    data, parts, done = _byte_for_letter(text), list[str](), 0
    for start, end, _ in sorted(m for m in matches(data) if _is_suspect(data, m)):
        if start >= done:
            parts += text[done:start], replacement
        done = max(done, end)
    return "".join([*parts, text[done:]])


def redacted_value(value: Any) -> Any:
    """Copy a JSON value, and redact each string in it."""
    if isinstance(value, dict):
        return {key: _redacted_field(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(redacted_value, _redacted_words(value, REDACTED))]
    return redact(value) if isinstance(value, str) else value


def secrets_in(text: str) -> "list[Secret]":
    """Return the secrets in a text that are likely to be real."""
    from mindpane_store.text.real_secrets import real_secrets

    return real_secrets(_byte_for_letter(text))


def _redacted_field(name: object, value: Any) -> Any:
    """Redact a value with its name before it, since that may be all that shows it to be secret."""
    if isinstance(value, str) and re.search(r"(?i)pass|pw|auth|secret|api.?key|cookie", str(name)):
        field = redact(f"{name}: {value}")
        if field.startswith(label := f"{name}: "):
            return field.removeprefix(label)
    return redacted_value(value)


def _redacted_words(words: Sequence[Any], replacement: str) -> Sequence[Any]:
    """Redact a list that may be a command's words, where one word makes another a secret."""
    if not all(isinstance(word, str) and "\t" not in word for word in words):
        return words
    hidden = redact("\t".join(words), replacement).split("\t")
    return hidden if len(hidden) == len(words) else words


def _is_suspect(data: bytes, match: Match) -> bool:
    """Return True for a known key shape, or for a likely secret after `key =`."""
    if match.rule.kind != GENERIC:
        return True
    from mindpane_store.text.real_secrets import is_real  # Most texts have no need of it.

    return is_real(data, match)


def _byte_for_letter(text: str) -> bytes:
    return text.encode("ascii", "replace")
