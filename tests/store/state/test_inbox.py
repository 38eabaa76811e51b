"""Other agents' changes, held until the user decides."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from mindpane_store import BrokenFileError, InvalidValueError, NotFoundError, Store
from support.files import put


@pytest.fixture
def inbox(store):
    return store.inbox


def test_an_empty_inbox_creates_nothing(store, inbox):
    assert (inbox.count(), inbox.list()) == (0, [])
    assert not store.data_dir.exists()


def test_a_change_lands_in_its_own_project_under_its_authors_name(store, inbox, tmp_path):
    proposal = inbox.propose("context", "Answer briefly", author="cursor")
    assert not store.context.exists()
    elsewhere = Store(store.data_dir, tmp_path / "home")
    elsewhere.inbox.accept(proposal[:6])
    assert (store.context.read(), elsewhere.context.read()) == ("Answer briefly\n", "")
    assert store.project_folder.journal(store.context.path).versions()[-1].author == "cursor"
    assert inbox.count() == 0


def test_an_edited_append_goes_to_the_agents_memory(store, inbox):
    inbox.accept(inbox.propose("memory", "Be hash", author="codex", agent="reviewer"), "Be harsh")
    assert store.memory.agent("reviewer").read().endswith(": Be harsh\n")


def test_a_replacement_applies_to_the_file_as_it_is_when_accepted(store, inbox):
    store.memory.write("port 8080\n")
    proposal = inbox.propose("memory", "9090", replaces="8080", author="codex")
    store.memory.write("port 8080 or 8080\n")
    with pytest.raises(InvalidValueError, match="more than once"):
        inbox.accept(proposal)
    store.memory.write("Title\nport 8080\n")
    inbox.accept(proposal)
    assert store.memory.read() == "Title\nport 9090\n"


def test_a_value_keeps_its_type_and_ttl(store, inbox):
    inbox.accept(inbox.propose_value("a", {"n": None}, author="codex", ttl=60))
    inbox.accept(inbox.propose_value("b", 1, author="codex"), "[2]")
    inbox.reject(inbox.propose_value("c", 1, author="codex"))
    assert {entry.key: entry.value for entry in store.storage.all()} == {"a": {"n": None}, "b": [2]}
    assert store.storage.get("a").expires_at


@pytest.mark.parametrize(
    "wish",
    [
        {"target": "soul", "text": "x"},
        {"target": "memory", "text": " "},
        {"target": "memory", "text": "x", "agent": "../x"},
        {"target": "memory", "text": "x", "replaces": "not there"},
        {"target": "memory", "text": "x" * 1_000_001},
    ],
    ids=["target", "blank", "agent", "passage", "size"],
)
def test_a_change_that_could_never_be_made_is_refused_at_once(inbox, wish):
    with pytest.raises(InvalidValueError):
        inbox.propose(**wish, author="codex")
    assert inbox.count() == 0


def test_a_repeated_proposal_waits_once_and_racing_accepts_apply_it_once(store, inbox):
    [proposal] = {inbox.propose("context", "Be brief", author="codex") for _ in range(2)}
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(store.inbox.accept, proposal) for _ in range(4)]
    assert sum(isinstance(run.exception(), NotFoundError) for run in runs) == 3
    assert store.context.read() == "Be brief\n"


def test_a_project_that_is_gone_is_not_made_again(store, inbox, tmp_path):
    proposal = Store(store.data_dir, tmp_path / "gone").inbox.propose("memory", "x", author="a")
    with pytest.raises(NotFoundError, match="project folder is gone"):
        inbox.accept(proposal)
    assert not (tmp_path / "gone").exists()


def test_a_hand_saved_inbox_keeps_its_dialect(store, inbox):
    rows = [{"ID": n, "Target": "Context", "Text": "Hi", "ttl": None, "mine": 1} for n in "ab"]
    put(inbox.path, json.dumps({"Items": rows}).encode("utf-16"))
    inbox.accept("a")
    assert json.loads(inbox.path.read_bytes().decode("utf-16")) == {"Items": rows[1:]}


def test_nothing_is_applied_from_a_broken_inbox(store, inbox):
    proposal = inbox.propose("context", "Be brief", author="codex")
    put(inbox.path, '{"items": [')
    with pytest.raises(BrokenFileError):
        inbox.accept(proposal)
    assert not store.context.exists()
