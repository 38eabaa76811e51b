"""Run a change's steps in order. Renames come last, so every other step knows its file's path."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from mindpane_store.files.changes.file_swap import staged_path
from mindpane_store.files.changes.log_steps import Extend, LogStep, Rewrite, Shorten
from mindpane_store.files.changes.row_step import Rows
from mindpane_store.files.changes.step import Link, Rename, Step, Unlink, remove_emptied
from mindpane_store.files.moves import rebased
from mindpane_store.files.progress import Progress, no_progress

_ORDER = Rows, Rewrite, Extend, Shorten, Unlink, Link, Rename
_THREADS = 4  # Compressing and waiting for the disk both leave the interpreter free.


class Steps:
    """`progress` hears how many steps are prepared, which is nearly all of the work."""

    def __init__(self, steps: Iterable[Step], progress: Progress = no_progress):
        self.all = sorted(steps, key=lambda step: _ORDER.index(type(step)))
        self.progress = progress

    @classmethod
    def from_json(cls, recorded: Iterable[dict[str, Any]]) -> Self:
        kinds: dict[str, Any] = {kind.__name__: kind for kind in _ORDER}
        return cls(
            kinds[fields["step"]](**{k: v for k, v in fields.items() if k != "step"})
            for fields in recorded
        )

    def as_json(self) -> list[dict[str, Any]]:
        return [step.as_json() for step in self.all]

    def reverse(self, made_at: float) -> "Steps":
        """Return the steps that undo these, each at the path that its file has now."""
        renames = [step for step in self.all if isinstance(step, Rename)]
        back = [step.reverse() for step in reversed(self.all)]
        for place, step in enumerate(back):
            for rename in () if isinstance(step, Rename) else renames:
                step.path = rebased(step.path, rename.path, rename.target)
            if isinstance(step, LogStep):
                back[place] = replace(step, _known_until=made_at)
        return Steps(back)

    def prepare(self, change_id: str) -> None:
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for done, _ in enumerate(pool.map(lambda step: step.prepare(change_id), self.all), 1):
                self.progress(done, len(self.all))
        finally:
            pool.shutdown(cancel_futures=True)

    def carry_out(self, change_id: str) -> None:
        for step in self.all:
            if not step.is_done():
                step.carry_out(change_id)
            else:
                staged_path(Path(step.path), change_id).unlink(missing_ok=True)

    def finish(self, change_id: str) -> None:
        """Carry out the steps that a killed process did not get to."""
        for step in self.all:
            _make_sure(step, change_id)

    def roll_back(self, change_id: str) -> None:
        self.discard_staged(change_id)
        for step in reversed(self.all):
            if step.is_done():
                _make_sure(step.reverse(), change_id)

    def discard_staged(self, change_id: str) -> None:
        for step in self.all:
            with suppress(OSError):
                staged_path(Path(step.path), change_id).unlink()
            if isinstance(step, Extend):
                remove_emptied(Path(step.path), step.root)


def _make_sure(step: Step, change_id: str) -> None:
    if not step.is_done():
        step.prepare_again(change_id)
        step.carry_out(change_id)
