"""A JSON value that parses, but is of the wrong kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mindpane_store.errors import InvalidValueError


class ShapeError(ValueError):
    """The JSON value at `location` is of the wrong kind."""

    def __init__(self, problem: str, location: Sequence[str | int] = ()) -> None:
        where = ".".join(map(str, location))
        super().__init__(f"{where}: {problem}" if where else problem)
        self.location = location


def an_object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ShapeError("expected an object, as in {...}")
    return value


@contextmanager
def refusing_bad_shape(path: Path | None, prefix: str = "") -> Iterator[None]:
    """Turn a `ShapeError` in a value about to be saved into an `InvalidValueError`."""
    try:
        yield
    except ShapeError as error:
        raise InvalidValueError(f"{prefix}{error}", "Nothing was saved.", path) from None
