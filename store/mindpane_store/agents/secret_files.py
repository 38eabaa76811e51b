"""The files, other than its sessions, in which an agent may keep a secret."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

# What people and programs put after a file's name when they copy it before a change.
COPY_ENDINGS = ".bak*", ".backup*", ".orig", ".old", ".save", ".tmp*", ".corrupt*", ".*.bak", "~"


class Forks(NamedTuple):
    """For an agent whose forks point at byte offsets, so that each record must keep its length."""

    still_needed: Callable[[Collection[str], Iterable[str]], set[str]]
    emptied: Callable[[bytes], bytes]


class SecretFiles(NamedTuple):
    """Glob patterns, which `FILES` in `agents/<kind>/secret_files.py` gives for one agent.

    A pattern is relative to the agent's folder, unless it starts with `~` or with a variable. The
    copies of a setting or a login that have one of `COPY_ENDINGS` need no pattern of their own.
    """

    settings: tuple[str, ...] = ()  # With permission lists, and the agent's own backups of them.
    project_settings: tuple[str, ...] = ()  # Relative to a project.
    history: tuple[str, ...] = ()  # Prompts and other traces of chats, beyond its `side_logs`.
    project_history: tuple[str, ...] = ()
    logins: tuple[str, ...] = ()  # Where its own keys belong, so that they are no leak there.
    forks: Forks | None = None


@cache
def secret_files(kind: str) -> SecretFiles:
    """Return what an agent declares, which for most plugins and exports is nothing."""
    package = f"{__package__}.{kind.replace('-', '_').replace('.', '_')}"
    spec = find_spec(package)
    if not (spec and spec.submodule_search_locations and find_spec(f"{package}.secret_files")):
        return SecretFiles()
    declared: SecretFiles = import_module(f"{package}.secret_files").FILES
    return declared
