"""Another agent's session is renamed or hidden in our records, and has its subagents under it."""

import json

import pytest

from mindpane_store import BrokenFileError, NotFoundError
from support.files import put
from support.logs import claude_line, claude_log, lines


@pytest.fixture
def log(store, home):
    path = claude_log(home, "c1", "Fix the zebra export", "Fixed.", gitBranch="exports")
    run = claude_line("s1", None, "user", "Count the zebra files", isSidechain=True)
    put(path.with_suffix("") / "subagents/agent-a1.jsonl", lines(run))
    store.sources.add("claude")
    return path


def test_a_new_title_is_listed_shown_and_found_and_outlives_the_cache(store, cli, log):
    before = log.read_bytes()
    cli("sessions", "rename", "c1", "Quarterly giraffe")
    store.catalog.database.clear()
    assert store.sessions.list()[0].title == store.sessions.get("c1").title == "Quarterly giraffe"
    assert [hit.id for hit in store.search.query("giraf")] == ["c1"]
    assert not store.search.query("giraffe", shared_only=True)
    store.sessions.rename("c1", "")
    assert store.sessions.list()[0].title == "Fix the zebra export"
    assert log.read_bytes() == before


def test_a_hidden_session_and_its_subagents_are_in_no_list_search_or_recall(store, cli, log):
    store.sources.share("claude")
    assert len(store.search.query("zebra")) == 2
    cli("sessions", "hide", "c1")
    assert not (
        store.sessions.list() or store.search.query("zebra") or store.search.recall("zebra")
    )
    with pytest.raises(NotFoundError):
        store.sources.shared_session("c1")
    assert "c1" in cli("sessions", "list", "--hidden").stdout
    cli("sessions", "hide", "c1", "--off")
    assert len(store.sessions.list()) == 1


def test_broken_labels_are_reported_and_kept_and_hide_nothing_else(store, log, warnings):
    path = put(store.data_dir / "session-labels.json", '{"c1": 3}')
    assert len(store.sessions.list()) == 1
    assert "session-labels.json" in warnings[0]
    with pytest.raises(BrokenFileError):
        store.sessions.hide("c1")
    assert path.read_text() == '{"c1": 3}'


def test_a_claude_subagent_is_under_its_parent(cli, log):
    (row,) = json.loads(cli("sessions", "list", "--json").stdout)
    assert (row["project"], row["parent"], row["subagent_count"]) == ("/srv/shop", None, 1)
    parent = json.loads(cli("sessions", "show", "c1", "--json").stdout)
    assert (parent["subagents"], parent["branch"], parent["files"]) == (["agent-a1"], "exports", [])
    run = json.loads(cli("sessions", "show", "agent-a1", "--json").stdout)
    assert (run["parent"], run["title"]) == ("c1", "Count the zebra files")
