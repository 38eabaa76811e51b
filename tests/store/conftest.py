import os

import pytest

from mindpane_store.activity.catalog import updating


@pytest.fixture
def parsed(monkeypatch):
    """The name of each session or note that the catalogue or the index reads."""
    names, read = [], updating.derive

    def recording(entry, erased):
        names.append(os.path.basename(entry.address))
        return read(entry, erased)

    monkeypatch.setattr(updating, "derive", recording)
    return names
