"""What format version 1 stored about other agents opens whole, less the keys that it copied."""

import json

import pytest

from promises.surface import run, unpack
from promises.write_state import ERASED, LOGIN, TOKEN
from support.files import stored_text


@pytest.fixture(autouse=True)
def released(tmp_path):
    unpack(tmp_path, "1")


def test_no_key_of_another_agent_is_left(store):
    assert TOKEN in stored_text(store.data_dir / "backups")
    assert run("mcp", "list")[-1]["name"] == "github"
    for folder in (store.data_dir, store.state_folder.root):
        assert not [key for key in (LOGIN, TOKEN) if key in stored_text(folder)]


def test_its_changes_can_still_be_undone(store, home):
    run("undo", str(home / ".codex/config.toml"))
    run("undo", str(home / ".cursor/mcp.json"))
    assert not (home / ".codex/config.toml").exists()
    servers = json.loads((home / ".cursor/mcp.json").read_text())
    assert servers == {"mcpServers": {"docs": {"command": "docs-mcp"}}}


def test_a_parked_server_can_be_enabled(home):
    run("mcp", "enable", "docs", "--in", "cursor")
    assert "docs" in json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]


def test_a_change_waits_for_review_and_erased_text_stays_away(store):
    (change,) = [one for one in run("memory", "changes") if one["path"].endswith("CLAUDE.md")]
    assert "+- An agent added this" in change["diff"] and ERASED not in change["diff"]
    assert store.search.query("plover") == []


def test_a_label_holds(store):
    assert store.sessions.get("kept").title == "Certificates"
