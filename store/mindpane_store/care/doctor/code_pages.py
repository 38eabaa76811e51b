"""Find files that are not Unicode, and convert them from the code page that the user names."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from mindpane_store.care.doctor.finding import Finding
from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.walk import walk
from mindpane_store.steering.instructions.survey import survey
from mindpane_store.text.parsing.encoding import CONVERT, NOT_UTF8, detect_encoding, is_unicode


def check_code_pages(workspace: Workspace) -> Iterator[Finding]:
    """Report other agents' instruction files that are not Unicode, without writing a cache."""
    project, probe = workspace.project_dir, Probe()
    files = survey(workspace, project, walk(project).files, probe)
    files += survey(workspace, None, (), probe)
    for path in {file.target: Path(file.path) for file in files if file.trusted}.values():
        with suppress(StoreError):  # `memory check` reports a file that cannot be read.
            folder = workspace.folder_for(path)
            if folder is workspace.foreign and not is_unicode(folder.read(path) or b""):
                yield Finding(path, NOT_UTF8, CONVERT)


def conversion(workspace: Workspace, findings: Iterable[Finding], code_page: str) -> Change:
    """Plan the conversion to UTF-8 of each file that was found not to be Unicode."""
    try:
        if b"a\n".decode(code_page) != "a\n":
            raise LookupError
    except (LookupError, ValueError):
        fix = "Name one such as cp1252, cp1251, shift_jis or gbk."
        raise InvalidValueError(f"{code_page!r} is not a code page", fix) from None
    paths = [finding.path for finding in findings if finding.problem == NOT_UTF8]
    edits = [Edit(path, partial(_as_utf8, path, code_page)) for path in paths]
    return Change(workspace, f"convert from {code_page} to UTF-8", edits)


def _as_utf8(path: Path, code_page: str, data: bytes | None) -> bytes | None:
    if data is None or is_unicode(data):
        return data
    mark = detect_encoding(data).mark
    # Lines that were added in UTF-8 stay. A short line in a two-byte code page can pass for
    # UTF-8, so such a file is converted whole.
    is_single_byte = len(bytes(range(128, 256)).decode(code_page, "replace")) == 128
    parts = data[len(mark) :].splitlines(keepends=True) if is_single_byte else [data[len(mark) :]]
    try:
        return mark + b"".join(p if is_unicode(p) else p.decode(code_page).encode() for p in parts)
    except UnicodeError:
        fix = "Nothing was converted. Name another code page."
        raise InvalidValueError(f"is not valid {code_page}", fix, path) from None
