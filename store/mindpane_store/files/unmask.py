"""Keep the mask of an erasure out of another agent's file.

Our copies of such a file have erased text masked, while the file itself may still hold that text.
"""

from pathlib import Path

from mindpane_store.errors import ConflictError
from mindpane_store.files.erased import Erased
from mindpane_store.files.line_diff import line_diff
from mindpane_store.text.parsing.encoding import KEEP_BYTES, decode_text, encode_text, split_lines
from mindpane_store.text.secret_rules import ERASED


def would_write_mask(path: Path) -> ConflictError:
    cause = f"the old content holds text that was erased, and {ERASED} would stand in its place"
    fix = "Nothing was changed. Edit the file by hand; `mindpane undo --skip` goes past an undo."
    return ConflictError(cause, fix, path)


def unmasked(
    content: bytes | None, current: bytes | None, erased: Erased, path: Path
) -> bytes | None:
    """Return `content`, which was made from our copies, with the file's own text under each mask.

    Raise `ConflictError` for a masked line that the file no longer has.
    """
    if (
        content is None
        or not erased.scrubber
        or ERASED not in (text := decode_text(content, KEEP_BYTES))
    ):
        return content
    real = _lines(decode_text(current or b"", KEEP_BYTES))
    masked = _lines(decode_text(erased.file(current) or b"", KEEP_BYTES))
    real_of = _real_lines(masked, real)
    wanted, lines = _lines(text), list[str]()
    for is_equal, start, stop, begin, end in line_diff(masked, wanted):
        if not is_equal and any(ERASED in line for line in wanted[begin:end]):
            raise would_write_mask(path)
        lines += real_of[start:stop] if is_equal else wanted[begin:end]
    result = "".join(lines)
    return encode_text(result if text.endswith("\n") else result[:-1], current, path, exact=True)


def _lines(text: str) -> list[str]:
    return split_lines(text if text.endswith("\n") or not text else text + "\n")


def _real_lines(masked: list[str], real: list[str]) -> list[str]:
    """Return what each masked line stands for. One mask may stand for several lines."""
    if len(masked) == len(real):
        return real
    found: list[str] = []
    for _, start, stop, begin, end in line_diff(masked, real):
        if stop - start == end - begin:
            found += real[begin:end]
        elif stop > start:
            found += ["".join(real[begin:end]), *[""] * (stop - start - 1)]
        elif found:
            found[-1] += "".join(real[begin:end])
    return found
