import os

import pytest

from mindpane_store.activity.catalog.reader import Reader


@pytest.fixture
def parsed(monkeypatch):
    """The name of each session or note that the catalogue or the index reads."""
    names, read = [], Reader.read

    def recording(reader, entry):
        names.append(os.path.basename(entry.address))
        return read(reader, entry)

    monkeypatch.setattr(Reader, "read", recording)
    return names
