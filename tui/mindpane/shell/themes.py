"""Themes from the package and from the data folder's `themes/`."""

import asyncio
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from textual.app import App
from textual.color import Color, ColorParseError
from textual.theme import Theme

from mindpane_store import NotFoundError, Store
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import user_files
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.parsing.json_parse import loads
from mindpane_store.text.parsing.shapes import ShapeError, an_object

DEFAULT = "dark"
_COLOURS = (
    "primary",
    "secondary",
    "accent",
    "foreground",
    "background",
    "surface",
    "panel",
    "success",
    "warning",
    "error",
)
_VARIABLES = re.compile(
    r"text-muted|border|border-blurred|scrollbar[\w-]*|input-selection-background"
)


def _colour(raw: dict[str, Any], name: str, within: tuple[str, ...] = ()) -> str:
    with suppress(ColorParseError):
        colour = Color.parse(str(pick(raw, name)).strip().lower()).hex
        if within or colour.startswith("#"):  # Only a variable may be one of the terminal's own.
            return colour
    raise ShapeError("expected a colour, such as #7aa2f7", (*within, key_in(raw, name)))


def _theme(name: str, raw: Any) -> Theme:
    """Build a theme, checking each colour and variable, since a bad one would crash the app."""
    fields = an_object(raw)
    colours = {
        key: _colour(fields, key) for key in _COLOURS if key == "primary" or pick(fields, key)
    }
    extra = an_object(pick(fields, "variables") or {})
    variables = {
        key: _colour(extra, key, ("variables",)) for key in extra if _VARIABLES.fullmatch(key)
    }
    # Textual's default for this is the background, which would hide every box without focus.
    variables.setdefault("border-blurred", Color.parse(colours["primary"]).with_alpha(0.3).hex)
    options: dict[str, Any] = colours | {"dark": str(pick(fields, "dark")).lower() != "false"}
    return Theme(name, variables=variables, **options)


class Themes:
    def __init__(self, app: App[Any], store: Store) -> None:
        self._app, self._store = app, store
        self._files: dict[Path, JsonFile[Theme]] = {}
        self._themes: dict[str, Theme] = {}
        self.current = ""
        self.load()
        name = _remembered_theme(store)
        self.use(name if name in self._themes else DEFAULT)

    @property
    def names(self) -> list[str]:
        return sorted(self._themes)

    def load(self) -> None:
        """Read the files. A theme in the data folder replaces ours of the same name."""
        themes, (ours, *_) = {}, import_module("mindpane_themes").__path__
        for folder in (Path(ours), self._store.data_dir / "themes"):
            for path in (Path(entry) for entry in user_files(folder, (".json",))):
                with self._store.warn_on_failure():
                    themes[path.stem] = self._read(path)
        self._themes = themes

    def use(self, name: str) -> None:
        if name not in self._themes:
            raise NotFoundError(
                f"there is no theme {name!r}", f"The themes are {', '.join(self.names)}."
            )
        theme, self.current = self._themes[name], name
        if self._app.theme != name or self._app.get_theme(name) != theme:
            self._app.register_theme(theme)
            self._app.theme = name
            self._app.mutate_reactive(App.theme)

    async def choose(self, name: str) -> None:
        """Use a theme, and remember it."""
        from mindpane_store.state.config.known_settings import THEME

        self.use(name)
        await asyncio.to_thread(self._store.settings.set, THEME.key, name)

    def follow(self, name: str) -> None:
        """Use the theme that the settings name, or say why not."""
        try:
            self.use(name)
        except NotFoundError as problem:
            self._store.warn(problem)
            self.use(self.current if self.current in self._themes else DEFAULT)

    def _read(self, path: Path) -> Theme:
        if not path.is_relative_to(self._store.data_dir / "themes"):
            return _theme(path.stem, loads(path.read_bytes()))
        if path not in self._files:
            blank = {"primary": "#7aa2f7"}
            self._files[path] = JsonFile(
                self._store.data_folder, path, lambda raw: _theme(path.stem, raw), blank.copy
            )
        return self._files[path].read()


def _remembered_theme(store: Store) -> str:
    """Read the theme's name as text, so that the first frame need not wait for pydantic."""
    try:
        text = (store.data_dir / "settings.json").read_bytes()[: 1 << 20]
    except OSError:
        return DEFAULT
    found = re.search(rb'"theme\.name",\s*"value":\s*"([\w -]+)"', text)
    return found[1].decode() if found else DEFAULT
