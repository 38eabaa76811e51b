import io
import json
import tarfile
from pathlib import Path

from mindpane_store.files.journal import Journal


def put(path, content):
    """Write a file as another program would: bytes, text, or a value as JSON."""
    if not isinstance(content, bytes | str):
        content = json.dumps(content, indent=2) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def snapshot(folder, internal=False):
    """The bytes of each file in a folder, by relative path."""
    files = (
        p for p in folder.rglob("*") if p.is_file() and (internal or ".internal" not in p.parts)
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def stored_text(folder):
    """All that a folder holds, with its backups and history logs unpacked."""

    def unpacked(name, data):
        if name.endswith(".tar.gz"):
            with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                return b"".join(unpacked(m.name, tar.extractfile(m).read()) for m in tar)
        if name.endswith(".log"):
            return b"".join(bytes(c) for _, c, _ in Journal(Path()).replayed(io.BytesIO(data)))
        return data

    files = (path for path in folder.rglob("*") if path.is_file())
    return b"".join(unpacked(path.name, path.read_bytes()) for path in files).decode(
        errors="replace"
    )
