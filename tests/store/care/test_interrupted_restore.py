"""A restore is killed between its renames. The next write finishes it, where the files now are."""

import itertools
import json
import shutil

import pytest

from mindpane_store import Store
from support.faults import killed_at
from support.files import snapshot

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def texts(store):
    return store.soul.read(), store.memory.read(), store.context.read()


def opened(root, project="project"):
    return Store(root / "data", root / project)


@pytest.fixture
def root(tmp_path):
    """Holds `data` and `project`, with none of their three files restored yet."""
    root, earlier = tmp_path / "here", tmp_path / "earlier"
    store = opened(root)
    for text in ("backed up\n", "later\n"):
        for file in (store.soul, store.memory, store.context):
            file.write(text)
        if text != "later\n":
            backup = store.backups.create(tmp_path / "backup.tar.gz").path
    shutil.copytree(root, earlier)
    for step in itertools.count():
        assert killed_at(step, lambda: opened(root).backups.restore(backup))
        if list(root.glob("data/.internal/interrupted*")):
            break
        shutil.rmtree(root)
        shutil.copytree(earlier, root)
    return root


RESTORED = ("backed up\n",) * 3


def test_a_write_to_the_project_comes_after_the_restore(root):
    store = opened(root)
    store.context.append("new")
    assert texts(store) == ("backed up\n", "backed up\n", "backed up\nnew\n")
    assert store.health() == []


def test_a_copy_is_finished_and_the_original_is_not_touched(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy")
    before = snapshot(root, internal=True)
    opened(copy).kv.set("a", 1)
    assert texts(opened(copy)) == RESTORED
    assert snapshot(root, internal=True) == before


def test_a_moved_project_is_finished_when_it_is_next_used(root):
    moved = (root / "project").rename(root / "moved")
    before = snapshot(moved, internal=True)
    other = opened(root, "other")
    other.soul.append("new")
    other.memory.write("other\n")
    assert texts(other) == ("backed up\nnew\n", "other\n", "")
    assert snapshot(moved, internal=True) == before
    assert not (root / "project").exists()
    (finding,) = other.health()
    assert "in that project" in finding.fix

    store = opened(root, "moved")
    store.context.append("new")
    assert texts(store) == ("backed up\nnew\n", "backed up\n", "backed up\nnew\n")
    assert store.health() == []


def test_a_plan_that_the_first_release_left_is_finished(root):
    (plan,) = root.glob("data/.internal/interrupted*")
    assert json.loads(plan.read_text()).keys() == {"note", "project", "files"}
    plan.rename(plan.with_name("interrupted.json"))
    (marker,) = root.glob("project/.polpo/.internal/*-tmp")
    marker.unlink()
    opened(root).kv.set("a", 1)
    assert texts(opened(root)) == RESTORED
