"""Encrypt the traces of erased texts, with a key that never enters the data folder or a backup."""

import base64
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.locations import user_state_dir

KEY_FILE = "erasure-keys.txt"


def key_path() -> Path:
    """Return the file of age identities. It has several once another machine's has been added."""
    return user_state_dir() / KEY_FILE


def seal(data: bytes) -> str:
    """Encrypt with this machine's key, making one if need be. The caller holds the lock."""
    from pyrage import encrypt, x25519

    if not _keys():
        disk.replace_file(key_path(), f"{x25519.Identity.generate()}\n".encode())
    return base64.b64encode(encrypt(data, [_keys()[0].to_public()])).decode()


def unseal(sealed: str) -> bytes | None:
    """Decrypt, or return None if this machine does not have the key."""
    from pyrage import DecryptError, decrypt

    try:
        return bytes(decrypt(base64.b64decode(sealed), keys)) if (keys := _keys()) else None
    except DecryptError:
        return None


def _keys() -> list[Any]:
    from pyrage import IdentityError, x25519

    words = (disk.read_bytes(key_path()) or b"").decode(errors="replace").split()
    try:
        return [x25519.Identity.from_str(word) for word in words if word.startswith("AGE-")]
    except IdentityError:
        fix = "Remove the damaged line, or copy the file again from the machine that made it."
        raise StoreError("has a key that cannot be read", fix, key_path()) from None
