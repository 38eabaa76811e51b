"""An imported server runs with its tokens, which stay in the config that it came from."""

import json
import stat

import pytest

from mindpane_agent.mcp_client.approval import ServerApprovals
from mindpane_agent.mcp_client.launch import Launch
from mindpane_store.steering.mcp.imported_tokens import clean_imported_tokens
from support.files import put

SECRETS = "walrus-in-env", "walrus-in-args", "walrus-in-header", "walrus-in-url"
DB = {"command": "db", "args": ["--pass", SECRETS[1]], "env": {"PW": SECRETS[0], "LEVEL": "2"}}
WIKI = {
    "type": "http",
    "url": f"https://wiki.test/{SECRETS[3]}/mcp",
    "headers": {"Authorization": f"Bearer {SECRETS[2]}"},
}


def stored(store):
    """Return the text of our MCP file and of each version in its history."""
    journal = store.data_folder.journal(store.mcp.path)
    versions = [journal.content(version.number) or b"" for version in journal.versions()]
    return b"".join([store.mcp.path.read_bytes(), *versions]).decode()


def assert_both_run(store):
    db, wiki = store.mcp.get("db"), Launch(store.mcp.get("wiki"), store)
    assert (db.args, Launch(db, store).env) == (DB["args"], DB["env"])
    assert (wiki.url, wiki.headers) == (WIKI["url"], WIKI["headers"])


@pytest.fixture
def cursor(home):
    return put(home / ".cursor/mcp.json", {"mcpServers": {"db": DB, "wiki": WIKI}})


@pytest.mark.parametrize("how", ["import", "copy"])
def test_a_token_stays_in_its_source_and_the_server_still_gets_it(store, cursor, how):
    agents = store.agent_servers
    for name in ("db", "wiki", "db") if how == "copy" else ():
        agents.copy(agents.find(name, "cursor"), "mindpane").apply()
    store.mcp_import.apply(store.mcp_import.preview())
    assert_both_run(store)
    store.mcp.update("db", {"env": store.mcp.get("db").env, "description": "Edited"})
    agents.set_enabled(agents.find("db", "cursor"), False).apply()
    assert_both_run(store)
    assert "walrus" not in stored(store) and len(store.mcp.list()) == 2

    removal = agents.remove(agents.find("db", "cursor"))
    assert "${PW}" in removal.notes[0]
    removal.apply()
    assert "PW" in Launch(store.mcp.get("db"), store).unset


def test_a_change_in_the_source_needs_a_new_approval(store, cursor):
    db, _ = store.mcp_import.apply(store.mcp_import.preview())
    (approvals := ServerApprovals(store)).grant(db)
    assert approvals.has(store.mcp.get("db"))
    put(cursor, cursor.read_text().replace(SECRETS[1], "another"))
    assert store.mcp.get("db").args[1] == "another" and not approvals.has(store.mcp.get("db"))


def test_a_token_is_not_sent_to_another_host_than_its_sources(store, cursor):
    store.mcp_import.apply(store.mcp_import.preview())
    assert "walrus" not in str(store.mcp.update("wiki", {"url": "https://other.test/mcp"}))


@pytest.mark.parametrize("source", ["unchanged", "rotated", "gone"])
def test_tokens_that_an_earlier_import_stored_are_cleaned(store, cursor, source):
    off = {"enabled": False}
    store.mcp.add_all({"db": DB | off, "wiki": WIKI | off, "old": DB | off | {"args": ["walrus9"]}})
    store.mcp.add("typed", {"command": "run", "env": {"KEY": "the-users-own"}})
    store.mcp.remove("old")
    good = store.mcp.path.read_bytes()
    for content in (good[:-5], good):  # An editor once saved it broken.
        store.data_folder.update(store.mcp.path, lambda _, content=content: content)
    store.mcp.set_enabled("db", True)
    (approvals := ServerApprovals(store)).grant(store.mcp.get("db"))
    if source == "rotated":
        put(cursor, cursor.read_text().replace(SECRETS[0], "newer"))
    elif source == "gone":
        cursor.unlink()

    assert clean_imported_tokens(store) == ["db", "wiki"]
    assert "walrus" not in (after := stored(store))
    assert_both_run(store)
    assert approvals.has(store.mcp.get("db")) and store.mcp.get("db").enabled
    assert (
        json.loads(store.mcp.path.read_text())["servers"]["typed"]["env"]["KEY"] == "the-users-own"
    )
    rescued = store.state_folder.root / "imported-servers.json"
    assert rescued.exists() == (source != "unchanged")
    assert not rescued.exists() or stat.S_IMODE(rescued.stat().st_mode) == 0o600
    assert clean_imported_tokens(store) == [] and stored(store) == after


def test_cleaning_makes_no_folder_where_there_is_none(store):
    assert clean_imported_tokens(store) == [] and not store.data_dir.exists()
