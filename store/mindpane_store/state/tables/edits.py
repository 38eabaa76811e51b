"""Turn what a person typed over an old, masked copy of a value into the value to save."""

from typing import Any

from mindpane_store.errors import ConflictError, InvalidValueError
from mindpane_store.files.json_merge import ABSENT, MergeConflictError, merge_values
from mindpane_store.text.masking import MASK
from mindpane_store.text.parsing.json_tree import same


def unmasked(edited: Any, shown: Any, real: Any) -> Any:
    """Return `edited`, with each untouched mask replaced by the secret that it hid."""
    if same(edited, shown):
        return real
    if isinstance(edited, dict):
        shown, real = (shown, real) if isinstance(shown, dict) else ({}, {})
        return {k: unmasked(v, shown.get(k, ABSENT), real.get(k)) for k, v in edited.items()}
    if isinstance(edited, list):
        # Positions match only while the length does.
        if not isinstance(shown, list) or len(shown) != len(edited):
            shown = real = [ABSENT] * len(edited)
        return list(map(unmasked, edited, shown, real))
    if isinstance(edited, str) and MASK in edited:
        fix = "Reveal the secrets before this edit, or type the whole value."
        raise InvalidValueError("a masked value was moved or partly changed", fix)
    return edited


def rebased(opened: Any, ours: Any, theirs: Any, name: str) -> Any:
    """Merge our edit with another program's, field by field, and raise where they clash."""
    try:
        return merge_values(opened, ours, theirs)
    except MergeConflictError as conflict:
        field = ".".join((name, *conflict.args))
        fix = "Nothing was saved. Open it again to see the new value."
        raise ConflictError(f"{field!r} was changed elsewhere while you edited it", fix) from None
