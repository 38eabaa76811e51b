"""`kv`, `settings`, `state` and `sessions archive`."""

import json

import pytest
from click.testing import CliRunner

from mindpane.cli import root
from mindpane_store import StoreError
from support.files import put, snapshot


def run(*arguments, stdin=None):
    result = CliRunner().invoke(root, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def data(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def keys(*options):
    return [row["key"] for row in data("kv", "list", *options)]


def test_a_real_process_sets_gets_and_exits_1_for_no_value(cli):
    cli("kv", "set", "a", '{"dark": true}', "--ttl", 60, "--tag", "ui")
    assert json.loads(cli("kv", "get", "a").stdout) == {"dark": True}
    assert cli("kv", "get", "b", status=1).stdout == ""
    cli("kv", "delete", status=2)


@pytest.mark.parametrize(
    ("text", "value"),
    [("-5", -5), ("null", None), ("007", "007"), ("{oops", "{oops"), ("", ""), ("NaN", "NaN")],
)
def test_a_value_is_json_where_it_can_be(text, value):
    run("kv", "set", "k", text)
    assert data("kv", "get", "k") == value


def test_entries_are_listed_and_deleted_by_prefix_tag_and_scope(store):
    run("kv", "batch", "--tag", "t", stdin='{"a.1": 1, "a.2": 2, "b": 3}')
    run("kv", "set", "a.1", "9", "--category", "c", "--project-id", "7")
    assert keys("--prefix", "a.") == ["a.1", "a.2", "a.1"]
    assert keys("--tag", "t") == ["a.1", "a.2", "b"]
    assert "Deleted 2. Left 1" in run("kv", "delete", "--prefix", "a.").stderr
    assert "category=c project=7" in run("kv", "list").stdout
    with pytest.raises(StoreError, match="another scope"):
        run("kv", "get", "a.1")
    run("kv", "batch", '{"c": 1}', "--delete", "b")
    assert keys() == ["a.1", "c"]
    run("kv", "clear")
    assert store.storage.all() == []


@pytest.mark.parametrize("text", ['{"a": 1,, }', "[1]", '{"a": 1, "": 2}', ""])
def test_a_bad_batch_writes_nothing(store, text):
    with pytest.raises(StoreError):
        run("kv", "batch", text)
    assert snapshot(store.data_dir) == {}


def test_the_collection_is_named_before_or_after_the_command(store):
    run("kv", "--collection", "kv", "set", "a", "1")
    run("kv", "set", "d", '{"name": "Logo"}', "--collection", "designs.json")
    assert (store.kv.get("a").value, store.designs.get("d").name) == (1, "Logo")
    assert keys() == [] and keys("--collection", "designs") == ["d"]


def test_settings_show_defaults_and_check_values(monkeypatch):
    assert data("settings", "get", "ai.historyMessages") == 20
    run("settings", "set", "ai.model", "4")
    assert data("settings", "get", "ai.model") == "4"
    with pytest.raises(StoreError, match="24h"):
        run("settings", "set", "sessions.archivePolicy", "weekly")
    assert "Did you mean ai.model?" in run("settings", "set", "ai.modle", "x").stderr
    monkeypatch.setenv("MINDPANE_MODEL", "other")
    assert "MINDPANE_MODEL is set" in run("settings", "set", "ai.model", "mine").stderr
    run("settings", "set", "my.token", "hush", "--group", "security", "--readonly")
    (listed,) = data("settings", "list", "--group", "security")
    assert listed["readonly"] and listed["value"] != "hush"
    with pytest.raises(StoreError, match="read-only"):
        run("settings", "reset", "my.token")


def test_the_archive_is_previewed_then_applied(store):
    put(store.data_dir / "sessions/old.json", {"id": "old", "messages": [], "updated_at": 1e9})
    assert "never" in run("sessions", "archive").stderr
    assert "1 session will" in run("settings", "set", "sessions.archivePolicy", "7d").stderr
    assert [row["id"] for row in data("sessions", "archive", "--dry-run")] == ["old"]
    assert data("sessions", "archive", "--policy", "never") == []
    assert (store.data_dir / "sessions/old.json").exists()
    assert "Archived 1 session." in run("sessions", "archive").stderr
    assert [*snapshot(store.data_dir / "sessions")] == ["archive/old.json"]


def test_state_masks_secrets_until_asked(store):
    run("state", "set", "infra", "channels.telegram.token", "-", stdin="12345\n")
    assert store.state.infra.read().channels.telegram.token == "12345"
    for options in ((), ("--json",), ("channels.telegram.token",)):
        assert "12345" not in run("state", "show", "infra", *options).stdout
        assert "12345" in run("state", "show", "infra", *options, "--reveal").stdout


def test_state_switches_plugins_and_reports_health(store):
    run("state", "set", "plugins", "wiki.enabled", "no")
    run("state", "enable", "wiki")
    assert data("state", "show", "plugins.json", "wiki") == {"enabled": True}
    run("state", "disable", "wiki")
    assert not store.state.plugins.get("wiki").enabled
    put(store.data_dir / "sandbox.json", "{\n!")
    files = {file["name"]: file for file in data("state", "list")}
    assert (files["plugins"]["entries"], files["plugins"]["problem"]) == (1, None)
    assert files["sandbox"]["problem"].startswith("line 2")
    run("state", "delete", "plugins", "wiki")
    assert store.state.plugins.all() == {}
