"""Encryption in the age format, so that the `age` program can open a backup without mindpane."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import pyrage

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.locations import StrPath, absolute
from mindpane_store.text.parsing.encoding import decode_text

BY_KEY, BY_PASSPHRASE = "key", "passphrase"
_MARK = b"age-encryption.org/v1\n"
_REFUSED = 3

# Stretching a passphrase takes seconds and up to a gigabyte, and stops every thread meanwhile.
# The passphrase goes by pipe: arguments and variables can be seen from other processes.
_PASSPHRASE_WORKER = f"""
import sys, pyrage
secret = bytes.fromhex(sys.stdin.buffer.readline().decode()).decode()
try:
    result = getattr(pyrage.passphrase, sys.argv[1])(sys.stdin.buffer.read(), secret)
except pyrage.DecryptError:
    sys.exit({_REFUSED})
sys.stdout.buffer.write(result)
sys.stdout.buffer.flush()
"""


class LockedBackupError(StoreError):
    """The key or passphrase is missing or wrong."""


def protection(source: IO[bytes]) -> str | None:
    """Return `BY_KEY` or `BY_PASSPHRASE` for an encrypted file, and None for a plain one."""
    source.seek(0)
    start = source.read(64)
    source.seek(0)
    if not start.startswith(_MARK):
        return None
    return BY_PASSPHRASE if start.startswith(_MARK + b"-> scrypt ") else BY_KEY


def parse_recipients(keys: Sequence[str]) -> list[Any]:
    recipients = []
    for position, key in enumerate(map(str.strip, keys), 1):
        try:
            kind = pyrage.ssh if key.startswith("ssh-") else pyrage.x25519
            recipients.append(kind.Recipient.from_str(key))
        except pyrage.RecipientError:
            # The value is not repeated, because the likeliest mistake is to give the secret key.
            fix = "Give one that starts with age1 or ssh-, here or in backup.recipients."
            raise InvalidValueError(f"recipient {position} is not a public key", fix) from None
    return recipients


def encrypt(
    source: IO[bytes], target: IO[bytes], recipients: list[Any], passphrase: str | None, path: Path
) -> None:
    source.seek(0)
    if passphrase is not None:
        _with_passphrase("encrypt", source, target, passphrase, path)
        return
    try:
        pyrage.encrypt_io(source, target, recipients)
    except pyrage.EncryptError as error:
        raise StoreError(f"cannot encrypt: {error}", "Check the disk and the keys.", path) from None


def decrypt(
    source: IO[bytes],
    target: IO[bytes],
    identity: StrPath | None,
    passphrase: str | None,
    path: Path,
) -> None:
    """Decrypt `source` into `target`.

    After a failure, `target` may hold a part and must not be used.
    """
    if protection(source) == BY_PASSPHRASE:
        if passphrase is None:
            raise LockedBackupError("is encrypted with a passphrase", "Give it.", path)
        _with_passphrase("decrypt", source, target, passphrase, path)
        return
    if identity is None:
        fix = "Name the file that holds the secret key, with --identity."
        raise LockedBackupError("is encrypted to a key", fix, path)
    identities = _identities(absolute(identity))
    try:
        pyrage.decrypt_io(source, target, identities)
    except (pyrage.DecryptError, OSError) as error:
        fix = "Either the key is not the right one, or the file is damaged."
        raise LockedBackupError(f"cannot be decrypted: {error}", fix, path) from None


def _identities(path: Path) -> list[Any]:
    text = decode_text(disk.read_bytes(path) or b"")
    try:
        if "PRIVATE KEY-----" in text:
            return [pyrage.ssh.Identity.from_buffer(text.encode())]
        keys = [word for word in text.split() if word.startswith("AGE-SECRET-KEY-")]
        if keys:
            return [pyrage.x25519.Identity.from_str(key) for key in keys]
    except pyrage.IdentityError:
        pass
    fix = "Name a file from `age-keygen`, or an SSH key that has no passphrase."
    raise LockedBackupError("is missing, or holds no usable secret key", fix, path)


def _with_passphrase(
    action: str, source: IO[bytes], target: IO[bytes], passphrase: str, path: Path
) -> None:
    command = [sys.executable, "-P", "-c", _PASSPHRASE_WORKER, action]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as worker:
        assert worker.stdin and worker.stdout
        # The worker reads everything before it writes anything, so neither pipe can jam.
        worker.stdin.write(passphrase.encode(errors="replace").hex().encode() + b"\n")
        shutil.copyfileobj(source, worker.stdin)
        worker.stdin.close()
        shutil.copyfileobj(worker.stdout, target)
    if worker.returncode == _REFUSED:
        fix = "Either the passphrase is wrong, or the file is damaged."
        raise LockedBackupError("cannot be decrypted", fix, path)
    if worker.returncode:
        fix = "A passphrase needs about 1 GB of free memory; a key does not."
        raise StoreError(f"cannot {action} with the passphrase", fix, path)
