"""The only place that uses a private name of Textual or Rich. Each has a test of its own."""

from rich.console import RenderableType
from textual.app import App
from textual.keys import _character_to_key


def key_name(character: str) -> str:
    """Return Textual's name for the key that types a character, such as `slash` for `/`."""
    return _character_to_key(character)


class AppWithCrashReport(App[None]):
    """An app whose crash report omits local variables, which can hold keys."""

    def crash_report(self, error: BaseException | None) -> RenderableType:
        raise NotImplementedError

    def _fatal_error(self) -> None:
        self.panic(self.crash_report(self._exception))
