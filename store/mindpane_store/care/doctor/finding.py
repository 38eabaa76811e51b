"""One thing that is wrong, with its fix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError


@dataclass(frozen=True)
class Finding:
    """A problem with a file. `repair`, if there is one, fixes it and returns what it did."""

    path: Path
    problem: str
    fix: str
    line: int | None = None
    column: int | None = None
    repair: Callable[[], str] | None = field(default=None, compare=False, repr=False)

    def as_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("problem", "fix", "line", "column")}
        return {"path": str(self.path), **fields, "fixable": self.repair is not None}


def repair_all(findings: list[Finding]) -> Iterator[tuple[Finding, str | StoreError]]:
    """Run each finding's repair, and yield the finding with the outcome or the error."""
    for finding in findings:
        try:
            if finding.repair:
                yield finding, finding.repair()
        except StoreError as error:
            yield finding, error


def automatic_fix(action: str) -> str:
    return f"`mindpane doctor --fix` will {action}."


def finding_for(path: Path, error: StoreError) -> Finding:
    return Finding(error.path or path, error.cause, error.fix)
