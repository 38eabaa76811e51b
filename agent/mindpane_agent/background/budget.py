"""The daily token budget that all unasked model calls share."""

from datetime import datetime
from typing import Any

from mindpane_store import Store
from mindpane_store.files.json_file import JsonFile
from mindpane_store.state.config.known_settings import DAILY_TOKENS
from mindpane_store.text.parsing.shapes import an_object


class TokenBudget:
    """Counts the tokens that background work spends each day, in the user's time zone."""

    def __init__(self, store: Store) -> None:
        folder = store.data_folder
        self._store = store
        self._file = JsonFile(folder, folder.internal / "budget.json", an_object)

    def spent(self, now: datetime) -> int:
        return int(self._file.read().get(self._day(now), 0))

    def remaining(self, now: datetime) -> int:
        return max(0, self._store.settings.value(DAILY_TOKENS) - self.spent(now))

    def reserve(self, tokens: int, now: datetime) -> bool:
        """Set tokens aside before a call, so that two processes cannot both spend the last."""
        with self._store.data_folder.lock():
            enough = tokens <= self.remaining(now)
            if enough:
                self.spend(tokens, now)
        return enough

    def spend(self, tokens: int, now: datetime) -> None:
        """Add to today's tokens. After a call, pass its use less what it reserved."""
        day = self._day(now)

        def change(days: dict[str, Any], _: object) -> dict[str, Any]:
            recent = dict(sorted(days.items())[-30:])
            return recent | {day: max(0, int(days.get(day, 0)) + tokens)}

        self._file.transform(change)

    def _day(self, now: datetime) -> str:
        return now.astimezone(self._store.profile.zone()).date().isoformat()
