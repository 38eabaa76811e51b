"""Read the setting `keys`, in any of the ways that people spell a key."""

import re
import string

from textual.keys import Keys

from mindpane.compat import key_name
from mindpane.runtime.keys import KEYS
from mindpane_store import InvalidValueError, Store
from mindpane_store.state.config.known_settings import REMAPPED_KEYS
from mindpane_store.text.keys import folded

_MODIFIERS = {"c": "ctrl", "control": "ctrl", "m": "alt", "meta": "alt", "option": "alt"}
_MODIFIER = re.compile(
    r"\^(?=.)|(ctrl|control|alt|meta|option|shift|super|c|m)\s*[-+]\s*(?=.)", re.I
)
_NAMES = {
    folded(name): name
    for name in (*(key.value for key in Keys), *map(key_name, string.punctuation))
} | {"esc": "escape", "return": "enter", "del": "delete", "pgup": "pageup", "pgdn": "pagedown"}
_ACTIONS = {folded(action): action for action in KEYS}


def read_keymap(store: Store) -> dict[str, str]:
    """Return the remapped keys by action id. A bad entry gives a warning, and its default stays."""
    keymap = {}
    for name, keys in store.settings.value(REMAPPED_KEYS).items():
        try:
            if folded(name) not in _ACTIONS:
                raise ValueError(f"there is no action {name!r}")
            if listed := [key for key in map(str.strip, keys.split(",")) if key]:
                keymap[_ACTIONS[folded(name)]] = ",".join(map(_spelt, listed))
        except ValueError as error:
            fix = 'Write it like {"delete": "ctrl+d"}; the manual lists the actions.'
            store.warn(InvalidValueError(f"keys: {error}", fix, store.settings.path))
    return keymap


def _spelt(typed: str) -> str:
    modifiers, key = set(), typed
    while match := _MODIFIER.match(key):
        word = (match[1] or "ctrl").lower()
        modifiers.add(_MODIFIERS.get(word, word))
        key = key[match.end() :]
    if len(key) == 1 and key.isalpha() and modifiers == {"shift"}:
        return key.upper()
    if len(key) == 1:
        name = key_name(key.lower() if modifiers else key)
    elif (name := _NAMES.get(folded(key), "")) == "":
        raise ValueError(f"there is no key {typed!r}")
    return "+".join([*sorted(modifiers), name])
