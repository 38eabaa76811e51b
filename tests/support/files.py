import json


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
