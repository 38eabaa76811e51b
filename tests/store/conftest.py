import os

import pytest

from mindpane_store.activity.catalog import updating


@pytest.fixture
def parsed(monkeypatch):
    """The name of each session or note that the catalogue or the index reads."""
    names, read = [], updating.derive

    def recording(entries, erased):
        for entry in entries:
            names.append(os.path.basename(entry.address))
            yield from read([entry], erased)

    monkeypatch.setattr(updating, "derive", recording)
    return names
