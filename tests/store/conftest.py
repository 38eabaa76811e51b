import pytest

from mindpane_store.sessions import shelf


@pytest.fixture
def parsed(monkeypatch):
    """The name of each session or note that is read."""
    names, read = [], shelf.File.read
    monkeypatch.setattr(shelf.File, "read", lambda file: names.append(file.name) or read(file))
    return names
