"""Write unsaved typing to disk shortly after each key."""

import threading

from textual.widget import Widget

from mindpane_store import StoreError
from mindpane_store.files.drafts import Draft, DraftFile

_DELAY_SECONDS = 0.25


class DraftKeeper:
    """Save drafts after a short delay. Its widget must call `flush` when it is unmounted."""

    def __init__(self, widget: Widget) -> None:
        self._widget = widget
        self._waiting: dict[str, tuple[DraftFile, Draft | None]] = {}
        self._writing = threading.Lock()

    def keep(self, file: DraftFile, draft: Draft | None) -> None:
        """Schedule a draft to be saved, or with None to be removed."""
        if not self._waiting:
            self._widget.set_timer(_DELAY_SECONDS, self._start)
        self._waiting[str(file.path)] = (file, draft)

    def _start(self) -> None:
        self._widget.run_worker(self.flush, name="draft", group="draft", thread=True)

    def flush(self) -> None:
        with self._writing:
            while self._waiting:
                file, draft = self._waiting.popitem()[1]
                try:
                    file.save(draft) if draft else file.discard()
                except StoreError as error:
                    self._widget.notify(
                        f"Unsaved text cannot be kept as a draft. {error}", severity="warning"
                    )
