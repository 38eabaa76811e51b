"""A filter whose keys reach the screen in the same frame as their results."""

import asyncio
from contextlib import ExitStack
from typing import Any

from textual.geometry import Size
from textual.reactive import reactive

from mindpane.widgets.rows import FilterBox, RowList

_PATIENCE_SECONDS = 0.07  # With a frame after it, a key still shows within a tenth of a second.


class SearchBox(FilterBox):
    """A search box that draws each key together with its results, which saves a frame."""

    # Or the whole screen is laid out again for each key, though the box never changes size.
    virtual_size = reactive(Size(0, 0), layout=False)

    def __init__(self, rows: RowList[Any]) -> None:
        super().__init__(rows, "^f search, or filter: tuesday  source:codex  commit:HEAD")
        self._frame = ExitStack()
        self._deadline: asyncio.TimerHandle | None = None

    def watch_value(self) -> None:
        if self.has_focus and not self._deadline:
            self._frame.enter_context(self.app.batch_update())
            self._deadline = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self.release)

    def release(self) -> None:
        """Draw the held frame, because the results have come or have taken too long."""
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
            self._frame.close()
            self.refresh()
