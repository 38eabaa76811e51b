"""JSON files that say something about the logs beside them."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.text.parsing.json_parse import loads


def side_file(path: str) -> Any:
    """Return a JSON file's cached value, or None if it is missing or broken. Do not modify it."""
    signature = disk.signature(path)
    return signature and _parsed(path, signature)


@lru_cache(maxsize=16)
def _parsed(path: str, signature: object) -> Any:
    with suppress(StoreError):
        return loads(disk.read_bytes(Path(path)) or b"null", exact=False)
    return None
