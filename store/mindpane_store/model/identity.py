"""The three things that every agent has: a kind, a title and a home folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mindpane_store import system
from mindpane_store.files.locations import absolute


class Home(NamedTuple):
    """An agent's own folder. `Home()` is for an agent that has none."""

    default: str = ""
    variable: str = ""  # `NAME` holds the folder's path; with `NAME/child` it holds the parent's.
    on_mac: str = ""  # If given, the folder on macOS, whatever the variable says.

    @classmethod
    def of_desktop_app(cls, name: str) -> "Home":
        """Return the folder in which an Electron app of this name keeps its settings."""
        on_mac = f"~/Library/Application Support/{name}"
        return cls(f"~/.config/{name}", f"XDG_CONFIG_HOME/{name}", on_mac)

    def locate(self, getenv: Callable[[str], str | None] = os.getenv) -> str:
        """Return the folder's path as the environment gives it. It may start with `~`."""
        name, _, child = self.variable.partition("/")
        value = name and getenv(name)
        usual = os.path.join(value, child) if value else self.default
        return system.for_platform(linux=usual, mac=self.on_mac or usual)

    def variables_for(self, folder: Path) -> dict[str, str]:
        """Return the variables that make the agent use this folder, if any can."""
        name, _, child = self.variable.partition("/")
        if not name or (child and folder.name != child):
            return {}
        return {name: str(folder.parent if child else folder)}


class Managed(NamedTuple):
    """An organisation's settings files, as patterns in its `folder`.

    `defaults` lie under the user's settings and `overrides` over all. `variable` names the latter.
    """

    folder: Home = Home()
    defaults: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    variable: str = ""


@dataclass(frozen=True)
class Identity:
    """The part of an `Agent` that its instruction rules and its MCP dialect are given."""

    kind: str  # Its name in commands and in stored data.
    title: str  # Its name in sentences.
    home: Home
    managed: Managed = field(default=Managed(), kw_only=True)

    @property
    def folder(self) -> Path:
        """The home folder, as the environment gives it now."""
        return absolute(self.home.locate())
