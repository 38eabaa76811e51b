"""Work on the project that a record names, whichever one is open."""

from __future__ import annotations

from mindpane_store.store import Store


def in_project(store: Store, project: str) -> Store:
    """The same data folder with another project; `store` itself if that is its own or empty."""
    if project in ("", str(store.project_dir)):
        return store
    return Store(store.data_dir, project, author=store.author, on_warning=store.warn)
