import json

import pytest

from mindpane_agent.mcp_client.launch import Launch
from mindpane_store import (
    BrokenFileError,
    ConflictError,
    InvalidValueError,
    ReadOnlyError,
    StoreError,
)
from support.files import put, snapshot


def saved(store):
    return json.loads(store.mcp.path.read_text())["servers"]


def test_other_spellings_are_read_and_a_save_changes_only_its_value(store):
    text = """{"mcpServers": {
      "a": {"Command": " run ", "args": "-x 'y z'", "env": {"TOKEN": "${TOKEN}"}, "enabled": true},
      "b": {"url": "http://localhost/mcp", "extra": 1}, "c": {"type": "Remote", "url": "http://c"},
      "d": {"type": "local", "command": "run", "args": ["--port", 80, true, null]}}}"""
    put(store.mcp.path, text)
    a, *_, d = servers = store.mcp.list()
    assert [server.type for server in servers] == ["stdio", "http", "http", "local"]
    assert (a.command, a.args, d.args) == ("run", ["-x", "y z"], ["--port", "80", "true"])
    store.mcp.set_enabled("a", False)
    assert store.mcp.path.read_text() == text.replace('"enabled": true', '"enabled": false')


def test_what_is_refused_changes_nothing(store):
    store.mcp.add("core", {"command": "run", "builtin": True})
    before = snapshot(store.data_dir)
    with pytest.raises(ReadOnlyError, match="Disable it instead"):
        store.mcp.remove("core")
    with pytest.raises(ConflictError):
        store.mcp.add_all({"fresh": {"command": "x"}, "core": {"command": "x"}})
    for name, fields in [("../x", {"command": "x"}), ("x", {}), ("x", {"url": "ftp://x"})]:
        with pytest.raises(InvalidValueError):
            store.mcp.add(name, fields)
    with pytest.raises(InvalidValueError, match="needs a URL"):
        store.mcp.update("core", {"type": "sse"})
    assert snapshot(store.data_dir) == before


def test_an_unknown_type_is_located(store):
    put(store.mcp.path, {"servers": {"a": {"type": "pigeon"}}})
    with pytest.raises(BrokenFileError, match=r"line 4.*servers\.a\.type"):
        store.mcp.list()


def test_switching_tools(store):
    store.mcp.add("s", {"command": "run"})
    lists = []
    for tool, allowed in [("a", False), ("b", False), ("b", True), ("a", True)]:
        store.mcp.allow_tool("s", tool, allowed, ["a", "b"])
        lists.append(store.mcp.get("s").tools)
    assert lists == [["b"], [], ["b"], ["*"]]


def test_the_polyclaw_sample(sample):
    servers = sample("polyclaw").mcp.list()
    assert [server.type for server in servers] == ["local", "stdio", "http", "sse"]
    assert servers[0].shown()["env"] == {"NOTES_TOKEN": "••••••••"}


CODEX = """
model = "x"
[mcp_servers.codex-local]
command = "run"
env_vars = ["PASSED"]
enabled_tools = ["one"]
disabled_tools = ["two"]
[mcp_servers.codex-web]
url = "https://c.example/mcp"
bearer_token_env_var = "CODEX_TOKEN"
http_headers = { X-Region = "eu" }
"""
VS_CODE = """{ // Comments, and commas at the end.
  "inputs": [],
  "servers": {"io.example/code": {"command": "run", "args": ["${workspaceFolder}"],
    "env": {"KEY": "${input:key}"},},},
}"""


@pytest.fixture
def configs(store, home):
    import platformdirs

    def servers(**by_name):
        return {"mcpServers": by_name}

    web = {"type": "streamable-http", "url": "${BASE:-https://a.example}/mcp"}
    put(store.project_dir / ".mcp.json", servers(web=web))
    projects = {"/srv/other": servers(scoped={"command": "./run"}), "/srv/none": {}}
    put(home / ".claude.json", servers(user={"command": "run"}) | {"projects": projects})
    desktop = platformdirs.user_config_path() / "Claude/claude_desktop_config.json"
    put(desktop, json.dumps(servers(desktop={"command": "run"})).encode("utf-16"))
    cursor = {"url": "https://b.example/mcp", "headers": {"Key": "${env:KEY}"}}
    put(home / ".cursor/mcp.json", servers(web=cursor, user={"command": "run"}))
    put(store.project_dir / ".vscode/mcp.json", VS_CODE)
    put(home / ".codex/config.toml", "\ufeff" + CODEX.replace("\n", "\r\n"))
    old, new = {"url": "https://g.example/e"}, {"httpUrl": "https://g.example/mcp"}
    bare = {"command": "run", "env": {"KEY": "$KEY"}, "trust": True}
    put(home / ".gemini/settings.json", servers(old=old, new=new, bare=bare, bad={"type": "ws"}))


def test_import_from_the_six_tools(store, configs, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "a-value")
    before = snapshot(tmp_path, internal=True)
    found = store.mcp_import.preview()
    assert snapshot(tmp_path, internal=True) == before
    store.mcp_import.apply(found)
    assert snapshot(tmp_path).items() >= before.items()

    servers = saved(store)
    assert not any(server.pop("enabled") for server in servers.values())
    usual = {"description": "", "builtin": False, "tools": ["*"], "type": "stdio", "command": "run"}
    own = {n: {k: v for k, v in s.items() if usual.get(k) != v} for n, s in servers.items()}
    codex_headers = {"X-Region": "eu", "Authorization": "Bearer ${CODEX_TOKEN}"}
    assert own == {
        "web": {"type": "http", "url": "${BASE:-https://a.example}/mcp"},
        "user": {},
        "scoped": {"command": "./run", "cwd": "/srv/other"},
        "desktop": {},
        "web-cursor": {
            "type": "http",
            "url": "https://b.example/mcp",
            "headers": {"Key": "${env:KEY}"},
        },
        "io.example-code": {
            "args": [str(store.project_dir)],
            "env": {"KEY": "${input:key}"},
            "cwd": str(store.project_dir),
        },
        "codex-local": {"tools": ["one"], "env": {"PASSED": "${PASSED:-}"}},
        "codex-web": {"type": "http", "url": "https://c.example/mcp", "headers": codex_headers},
        "old": {"type": "http", "url": "https://g.example/e"},
        "new": {"type": "http", "url": "https://g.example/mcp"},
        "bare": {"env": {"KEY": "${KEY}"}},
    }
    notes = {entry.name: entry.note for entry in found}
    assert notes["user"] == "already there"
    assert notes["codex-local"] == ""  # Its denied tool is outside its list of allowed ones.
    assert "type: expected" in notes["bad"]


def test_a_second_import_adds_nothing(store, configs):
    store.mcp_import.apply(store.mcp_import.preview())
    before = snapshot(store.data_dir)
    assert store.mcp_import.apply(store.mcp_import.preview()) == []
    assert snapshot(store.data_dir) == before


def test_a_broken_file_is_named_and_the_others_are_read(store, configs, home, warnings):
    broken = put(home / ".codex/config.toml", "[mcp_servers.x\n")
    assert [entry.name for entry in store.mcp_import.preview(["codex", "Claude Desktop"])] == [
        "desktop"
    ]
    assert str(broken) in warnings[0]
    assert "line 1" in warnings[0]
    with pytest.raises(StoreError, match="not valid TOML"):
        store.mcp_import.preview([str(broken)])


@pytest.mark.parametrize(
    ("off", "on"),
    [
        ({"disabled": True}, {"disabled": False}),
        ({"Disabled": "yes"}, {"Disabled": False}),
        ({"isActive": False}, {"isActive": True}),
        ({"enabled": True, "disabled": True}, {"enabled": True, "disabled": False}),
        ({"enabled": False, "disabled": False}, {"enabled": True, "disabled": False}),
    ],
)
def test_a_server_is_off_in_any_dialect_and_is_switched_by_its_own_key(store, off, on):
    put(store.mcp.path, {"mcpServers": {"s": {"command": "run", **off}}})
    assert not store.mcp.get("s").enabled
    store.mcp.set_enabled("s", True)
    assert json.loads(store.mcp.path.read_text())["mcpServers"]["s"] == {"command": "run", **on}
    assert store.mcp.get("s").enabled
    store.mcp.set_enabled("s", False)
    assert not store.mcp.get("s").enabled
    assert not store.mcp.add("other", {"command": "run", **off}).enabled


def test_a_switch_that_is_neither_on_nor_off_is_named(store):
    put(store.mcp.path, {"mcpServers": {"s": {"command": "run", "disabled": "maybe"}}})
    with pytest.raises(StoreError, match="disabled: expected a valid boolean"):
        store.mcp.list()


def test_gemini_has_bare_variables_in_every_field_and_what_is_dropped_is_named(store, home):
    local = {"command": "$BIN/run", "args": ["--key=$KEY", "$1"], "cwd": "$DIR", "timeout": 5000}
    servers = {"local": local | {"trust": True, "excludeTools": []}, "web": {"url": "$URL"}}
    put(home / ".gemini/settings.json", {"mcpServers": servers})
    local, web = store.mcp_import.preview(["gemini"])
    assert local.server.identity() == ["${BIN}/run", ["--key=${KEY}", "$1"], [], "${DIR}"]
    assert local.note == "timeout is left out; trust is left out"
    assert (web.server.type, web.server.url) == ("http", "${URL}")


@pytest.mark.parametrize("is_the_projects", [True, False])
def test_the_workspace_folder_is_the_project_whatever_the_cwd(store, home, is_the_projects):
    server = {"command": "echo", "args": ["${workspaceFolder}/db"], "cwd": "${workspaceFolder}/sub"}
    file = store.project_dir / ".vscode/mcp.json" if is_the_projects else home / "mcp.json"
    (store.project_dir / "sub").mkdir()
    (found,) = store.mcp_import.preview([str(put(file, {"servers": {"s": server}}))])
    launch = Launch(found.server, store.in_project(str(home)) if is_the_projects else store)
    assert launch.command_line() == ["echo", f"{store.project_dir}/db"]
    assert launch.folder == store.project_dir / "sub"
