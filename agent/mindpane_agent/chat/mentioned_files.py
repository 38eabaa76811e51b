"""The file, lines, folder or image that an `@` names."""

import json
import mimetypes
import os
import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from mindpane_store import Attachment, InvalidValueError, NotFoundError, Store, ToolCall
from mindpane_store.errors import explained
from mindpane_store.files import disk
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.loading.walk import project_files
from mindpane_store.model.sessions.message import MENTION
from mindpane_store.text.parsing.encoding import NOT_UTF8, decode_text, is_unicode
from mindpane_store.text.unicode import well_formed

IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
_MOST_IMAGE_MIB, _MOST_TEXT_MIB, _MOST_LISTED = 5, 1, 1000
_LINES = re.compile(r"(.+)#L?(\d{1,9})(?:-L?(\d{1,9}))?")
_ONLY_THE_NAME = "To send only its name, leave out the @."


def read_file(
    store: Store, word: str, bare: str, saved: Sequence[Attachment]
) -> ToolCall | Attachment | None:
    """Read the file named by `word`, or by `bare`, which lacks its punctuation, if any."""
    lines = None
    if not (path := _found(store, word) or _found(store, bare)):
        lines = _LINES.fullmatch(bare)
        path = _found(store, lines[1]) if lines else None
    if path is None:
        if image := next(
            (it for it in saved if it.data and f"/{bare}".endswith(f"/{it.name}")), None
        ):
            return image
        if _looks_like_a_file(lines[1] if lines else bare):
            store.warn(NotFoundError(f"there is no file {bare}, so it is not attached"))
        return None
    project, image_type = store.project_dir, IMAGE_TYPES.get(path.suffix.lower())
    is_inside = path.is_relative_to(project)
    # A pasted text may hold mentions, and a cloned project may hold links.
    if (is_inside or not image_type) and store.approvals.needed(project, path):
        cause = "is private or outside the project, so it is not attached"
        raise InvalidValueError(cause, f"Paste the part that is needed. {_ONLY_THE_NAME}", path)
    name = well_formed(str(path.relative_to(project)) if is_inside else path.name)
    if path.is_dir():
        return _call({"path": f"{name}/"}, "\n".join(project_files(path, _MOST_LISTED)))
    if image_type:
        data = _read(path, _MOST_IMAGE_MIB, "Scale it down.")
        return Attachment(image_type, name, b64encode(data).decode())
    if not lines:
        fix = f"Name some lines, as in @{name}#1-200."
        return _call({"path": name}, _text(path, _read(path, _MOST_TEXT_MIB, fix)))
    first, last = int(lines[2]), int(lines[3] or lines[2])
    rows = _text(path, disk.read_bytes(path) or b"").removesuffix("\n").split("\n")
    if not 1 <= first <= min(last, len(rows)):
        cause = f"has no lines {first}-{last}"
        raise InvalidValueError(cause, f"Its lines are 1-{len(rows)}.", path)
    text = "\n".join(rows[first - 1 : last])
    _limit(path, len(text), _MOST_TEXT_MIB, "Name fewer lines.")
    return _call({"path": name, "lines": f"{first}-{min(last, len(rows))}"}, text)


def _looks_like_a_file(word: str) -> bool:
    """Return True if a word after `@` looks like a path, not a person, package or decorator."""
    found = re.fullmatch(r"[\w./~-]{1,500}(\.[a-z]\w*)", word.lower())
    return bool(found and ("/" in word or found[1] in (*mimetypes.types_map, *IMAGE_TYPES, ".md")))


def _found(store: Store, word: str) -> Path | None:
    """Resolve a mentioned path. A folder counts only with its closing slash."""
    for base in (store.project_dir, os.curdir):
        path = os.path.abspath(os.path.join(base, os.path.expanduser(word.replace("\0", ""))))
        if os.path.isfile(path) or (word.lstrip("/").endswith("/") and os.path.isdir(path)):
            return Path(path)
    return None


def _read(path: Path, most_mib: int, fix: str) -> bytes:
    with explained("read", path):
        _limit(path, path.stat().st_size, most_mib, fix)
        return path.read_bytes()


def _limit(path: Path, size: int, most_mib: int, fix: str) -> None:
    if size > most_mib * MEBIBYTE:
        raise InvalidValueError(f"is too large to attach, at over {most_mib} MiB", fix, path)


def _text(path: Path, data: bytes) -> str:
    if "\0" in (text := decode_text(data)) or data.startswith(b"%PDF"):
        cause = "is neither text nor a PNG, JPEG, GIF or WebP image"
        raise InvalidValueError(cause, f"Convert it to one. {_ONLY_THE_NAME}", path)
    return text if is_unicode(data) else f"[This file {NOT_UTF8}.] {text}"


def _call(about: dict[str, str], text: str) -> ToolCall:
    return ToolCall(MENTION, json.dumps(about, ensure_ascii=False), well_formed(text))
