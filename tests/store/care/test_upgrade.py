"""What release 0.1 stored of other agents' keys is cleaned, and its changes can still be undone."""

import json
from unittest import mock

from mindpane_store import Store
from mindpane_store.files.journal import OUTSIDE
from support.files import put, stored_text

LOGIN = "sk-ant-api03-" + "Ab3dE9xY" * 10
TOKEN = "ghp_" + "Zq8Rk3Vn7Lw2Xp9Tb4Hc6Jd1Mf5Gs0YaQeUi"
WIKI = {"command": "wiki", "env": {"GITHUB_TOKEN": TOKEN}}


def as_the_release_left_it(store, home):
    """It ran `mcp import`, `connect claude` and `backup create`."""
    state, hooks = home / ".claude.json", home / ".claude/settings.json"
    before = {"primaryApiKey": LOGIN, "mcpServers": {"wiki": WIKI}}
    after = before | {"mcpServers": {"wiki": WIKI, "mindpane": {"command": "m"}}}
    store.mcp.add_all({"wiki": WIKI | {"enabled": False}})
    for path, old, new in ((state, before, after), (hooks, None, {"hooks": {"Start": ["x"]}})):
        journal = store.foreign.journal(put(path, json.dumps(new)))
        journal.add(old and json.dumps(old).encode(), OUTSIDE)
        journal.add(path.read_bytes(), "command line", "connect claude")
        store.approvals.grant("written", str(path))
    with (
        mock.patch("mindpane_store.care.backups.contents.is_config_copy", lambda name: False),
        mock.patch.object(Store, "_upgrade"),
    ):
        backup = store.backups.create()
    for marker in (store.state_folder.root / "known-folders").iterdir():
        marker.write_bytes(b"")
    return state, hooks, before, backup


def test_the_first_command_cleans_history_servers_and_backups(store, home, cli):
    state, hooks, before, backup = as_the_release_left_it(store, home)
    assert all(stored_text(backup.path.parent).count(key) for key in (LOGIN, TOKEN))
    assert "wiki" in cli("mcp", "list").stdout
    for folder in (store.data_dir, store.state_folder.root):
        assert LOGIN not in stored_text(folder) and TOKEN not in stored_text(folder)
    cli("backup", "verify", backup.path)
    cli("undo")
    assert json.loads(state.read_text()) == before and not hooks.exists()


def test_a_library_user_gets_it_with_the_first_write(store, home):
    as_the_release_left_it(store, home)
    Store(store.data_dir, store.project_dir).soul.write("Be brief.")
    assert LOGIN not in stored_text(store.data_dir) and TOKEN not in stored_text(store.data_dir)
