"""The two forms of an agent's own switch: a name in a list, and a value in layers of settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mindpane_store.files.change import Edit
from mindpane_store.model.extensions.extension import SWITCHED_OFF, Extension
from mindpane_store.text.keys import value_at
from mindpane_store.text.parsing.config_document import Settings, within

Layers = Mapping[Path, Settings]  # Settings files, of which a later one overrides an earlier.
Keys = tuple[str, ...]


def list_at(settings: object, keys: Keys) -> list[Any]:
    found = value_at(settings, keys)
    return found if isinstance(found, list) else []


def put_value(settings: Settings, keys: Keys, value: object, path: Path) -> None:
    """Set a key. None or an empty list removes it, with the objects that this leaves empty."""
    if value not in (None, []):
        within(settings, keys[:-1], path, make=True)[keys[-1]] = value
    elif keys[-1] in (holder := within(settings, keys[:-1], path)):
        del holder[keys[-1]]
        if keys[:-1] and not holder:
            put_value(settings, keys[:-1], None, path)


def setting_edit(path: Path, keys: Keys, value: object) -> Edit:
    return Edit.of_settings(path, lambda settings: put_value(settings, keys, value, path))


def list_edit(path: Path, keys: Keys, add: list[Any], drop: list[Any]) -> Edit:
    def change(settings: Settings) -> None:
        kept = [item for item in list_at(settings, keys) if item not in drop]
        put_value(settings, keys, kept + [item for item in add if item not in kept], path)

    return Edit.of_settings(path, change)


def by_list(one: Extension, layers: Layers, target: Path, keys: Keys, *items: object) -> None:
    """Give it a switch that adds the first item to a list. Any item, in any layer, means off."""
    listing = [p for p, layer in layers.items() if any(i in list_at(layer, keys) for i in items)]

    def switch(enabled: bool) -> list[Edit]:
        if enabled:
            return [list_edit(path, keys, [], [*items]) for path in listing]
        return [] if listing else [list_edit(target, keys, [items[0]], [])]

    one.switch, one.off = switch, one.off or (SWITCHED_OFF if listing else "")


def by_value(
    one: Extension,
    layers: Layers,
    target: Path,
    keys: Keys,
    values: tuple[object, object],
    *,
    is_on_by_default: bool = True,
) -> None:
    """Give it a switch that sets a key to one of `values`, which mean off and on."""
    found = {p: v for p, layer in layers.items() if (v := value_at(layer, keys)) is not None}

    def is_on(given: list[object]) -> bool:
        return given[-1] != values[0] if given else is_on_by_default

    def switch(enabled: bool) -> list[Edit]:
        path = max([target, *found], key=[*layers].index)  # A lower layer would have no effect.
        without = is_on([value for other, value in found.items() if other != path])
        return [setting_edit(path, keys, None if enabled and without else values[enabled])]

    one.switch = switch
    one.off = one.off or ("" if is_on([*found.values()]) else SWITCHED_OFF)
