"""A project's archive: a gzipped tar file that ends in `manifest.json`. See docs/projects.md."""

import gzip
import os
import tarfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from mindpane_store import system
from mindpane_store.care.backups.snapshot import Snapshot
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.progress import Progress
from mindpane_store.limits import MAX_LINE_BYTES, MEBIBYTE
from mindpane_store.model.projects.addresses import record_in

MANIFEST, FORMAT, VERSION = "manifest.json", "mindpane-project", 1
MAX_BYTES, MAX_FILES, MAX_MANIFEST_BYTES = 16 << 30, 100_000, 32 * MEBIBYTE
MAX_TITLE = 1000
MAX_RATIO, ANY_RATIO_BYTES = 200, 64 * MEBIBYTE
_BLOCKS_HELD = 16


def _normal(path: str) -> str:
    if os.path.normpath(path) != path or not path.startswith("/") or path == "/" or "\0" in path:
        raise ValueError("expected the absolute path of a folder")
    return path


Folder = Annotated[str, Field(max_length=4096), AfterValidator(_normal)]


class Entry(BaseModel):
    """One file. With no `agent`, it is an instruction file, and `name` starts in the project."""

    agent: str
    folder: Folder
    name: str
    sha256: str
    modified: float = Field(allow_inf_nan=False)
    versions: list[str] = []
    title: str = Field("", max_length=MAX_TITLE)


class Server(BaseModel):
    agent: str
    name: str
    fields: dict[str, Any]
    denied_tools: list[str] = []


class Manifest(BaseModel):
    """`files` is by member. `former_paths` are the others under which its sessions were held."""

    format: Literal["mindpane-project"] = "mindpane-project"
    version: int = VERSION
    project: Folder
    former_paths: list[Folder] = Field([], max_length=1000)
    files: dict[str, Entry] = {}
    servers: list[Server] = []


class BadArchiveError(StoreError):
    def __init__(self, cause: str, path: Path) -> None:
        super().__init__(cause, "Nothing was written. Pack the project again.", path)


def write_archive(out: IO[bytes], files: Snapshot, manifest: Manifest, progress: Progress) -> None:
    """Compress blocks on every core. Each is a gzip member, which `tar` and `gzip` join."""
    files.add(MANIFEST, [manifest.model_dump_json(indent=1).encode()], 0o600, 0)
    total, done = sum(copy.size for copy in files.files.values()), 0
    blocks, compress = _tar_blocks(files), partial(gzip.compress, compresslevel=1, mtime=0)
    with ThreadPoolExecutor(system.CORES) as pool:
        while batch := [*islice(blocks, _BLOCKS_HELD)]:
            out.writelines(pool.map(compress, batch))
            progress(min(done := done + sum(map(len, batch)), total), total)


def _tar_blocks(files: Snapshot) -> Iterator[bytearray]:
    block = bytearray()
    for name, copy in files.files.items():
        header = tarfile.TarInfo(name)
        header.size, header.mode, header.mtime = copy.size, 0o600, int(copy.modified)
        padding = bytes(-copy.size % tarfile.BLOCKSIZE)
        for chunk in chain([header.tobuf(tarfile.PAX_FORMAT)], files.chunks(name), [padding]):
            block += chunk
            if len(block) >= MEBIBYTE:
                yield block
                block = bytearray()
    yield block + bytes(2 * tarfile.BLOCKSIZE)


def size_limit(packed_size: int) -> int:
    """Return the most that an archive of this size may unpack to."""
    return min(MAX_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * packed_size))


class _Bounded(gzip.GzipFile):
    """The tar reader loads a long name or a header's extension whole, so no read may be large."""

    limit = 0

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= 2 * MEBIBYTE or self.tell() > self.limit + MEBIBYTE:
            raise tarfile.ReadError("a header or the whole is too large")
        return super().read(size)


def read_archive(file: IO[bytes], path: Path, files: Snapshot, progress: Progress) -> Manifest:
    """Copy the members into `files`, and return the manifest once all of them match it."""
    packed_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    try:
        with _Bounded(fileobj=file, mode="rb") as plain:
            plain.limit = size_limit(packed_size)
            with tarfile.open(fileobj=plain, mode="r:") as tar:
                for member in tar:
                    _check_member(member, files, plain.limit, path)
                    content = tar.extractfile(member)
                    files.add(member.name, disk.chunks(content) if content else (), 0, 0)
                    progress(file.tell(), packed_size)
            while plain.read(MEBIBYTE):  # Its checksum is at its very end.
                pass
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, RecursionError) as error:
        raise BadArchiveError(f"is damaged, or is no archive ({error})", path) from None
    manifest = _manifest_in(files, path)
    sums = {name: copy.sha256 for name, copy in files.files.items() if name != MANIFEST}
    for name in sums.keys() | manifest.files.keys():
        if name not in manifest.files or manifest.files[name].sha256 != sums.get(name):
            raise BadArchiveError(f"is damaged: {name!r} does not match the manifest", path)
    return manifest


def _check_member(member: tarfile.TarInfo, files: Snapshot, limit: int, path: Path) -> None:
    is_plain = member.isreg() and not member.issparse()
    if not is_plain or member.name in files.files or {"", ".."} & {*member.name.split("/")}:
        raise BadArchiveError(f"holds {member.name!r}, which is not allowed there", path)
    if member.offset_data + member.size > limit or len(files.files) > MAX_FILES:
        limits = f"{MAX_BYTES >> 30} GiB, {MAX_FILES:,} files or {MAX_RATIO} times its own size"
        raise BadArchiveError(f"unpacks to more than the limit of {limits}", path)


def _manifest_in(files: Snapshot, path: Path) -> Manifest:
    is_there = MANIFEST in files.files and files.files[MANIFEST].size <= MAX_MANIFEST_BYTES
    fields = record_in(b"".join(files.chunks(MANIFEST))) if is_there else {}
    if fields.get("format") != FORMAT:
        fix = "Name a file that `mindpane projects pack` made."
        raise StoreError("is not the archive of a project", fix, path)
    if fields.get("version") != VERSION:
        cause = f"has format version {fields.get('version')!r}, and this mindpane reads {VERSION}"
        raise StoreError(cause, "Upgrade mindpane.", path)
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"has a damaged manifest at {'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise BadArchiveError(cause, path) from None


def member_lines(files: Snapshot, member: str, name: str, path: Path) -> Iterator[bytes]:
    """Yield a member's lines as `lines_of` does for a file. Threads may call it side by side."""
    assert files.spool
    copy, rest, is_log = files.files[member], b"", name.endswith(".jsonl")
    for start in range(0, copy.size, MEBIBYTE):
        size = min(MEBIBYTE, copy.size - start)
        rest += os.pread(files.spool.fileno(), size, copy.offset + start)
        if is_log:
            *lines, rest = rest.split(b"\n")
            yield from (line + b"\n" for line in lines)
        if len(rest) > MAX_LINE_BYTES:
            cause = f"{name!r} has a record over the limit of {MAX_LINE_BYTES // MEBIBYTE} MiB"
            raise BadArchiveError(cause, path)
    if rest or not is_log:
        yield rest
