"""Connecting an agent, and disconnecting it without a trace."""

import json
import subprocess
import sys

import pytest

from mindpane_store.agents.registry import with_mcp
from support.files import put

HOOKS = '{\n    "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}\n}'
USED = {
    ".claude.json": '{"numStartups":3,"projects":{}}',
    ".claude/settings.json": HOOKS,
    ".codex/config.toml": 'model = "gpt-5" # Mine\r\n[mcp_servers.a]\r\ncommand = "a"',
    ".codex/hooks.json": HOOKS,
    ".gemini/settings.json": '\ufeff{\n  // Dark\n  "theme": "x",\n}\n',
    ".qwen/settings.json": "{}",
    ".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    // None yet\n  }\n}\n',
    ".copilot/mcp-config.json": '{"mcpServers": {}}',
    ".cursor/mcp.json": "",
    ".config/Code/User/mcp.json": '{\n\t"servers": {},\n\t"inputs": []\n}',
    ".config/Claude/claude_desktop_config.json": '{"preferences": {}}',
}


def files(home):
    ours = home / ".local", home / ".cache"
    paths = (p for p in home.rglob("*") if p.is_file() and not any(map(p.is_relative_to, ours)))
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize("kind", with_mcp())
@pytest.mark.parametrize("is_used", [False, True])
def test_twice_changes_nothing_and_disconnect_restores_each_byte(store, home, kind, is_used):
    for name, text in USED.items() if is_used else ():
        put(home / name, text.encode())
    before, connections = files(home), store.connections
    assert connections.connect(kind).diffs() and files(home) == before
    connections.connect(kind).apply()
    assert connections.is_connected(kind) and list(connections.stale()) == []
    assert connections.connect(kind).apply() == []
    connections.disconnect(kind).apply()
    assert files(home) == before
    assert connections.disconnect(kind).apply() == []


def test_after_other_changes_only_ours_is_removed(store, home):
    for kind in ("gemini", "codex"):
        store.connections.connect(kind).apply()
    path, toml = home / ".gemini/settings.json", home / ".codex/config.toml"
    settings = json.loads(path.read_text()) | {"theme": "dark", "empty": {}}
    settings["hooks"]["SessionStart"][0]["hooks"].append(theirs := {"command": "date"})
    path.write_text(json.dumps(settings))
    toml.write_text(f'model = "o3"\n{toml.read_text()}')
    for kind in ("gemini", "codex"):
        store.connections.disconnect(kind).apply()
    hooks = {"SessionStart": [{"hooks": [theirs]}]}
    assert json.loads(path.read_text()) == {"hooks": hooks, "theme": "dark", "empty": {}}
    assert toml.read_text().strip() == 'model = "o3"'


def test_a_server_wired_by_hand_is_taken_over_and_put_back(store, home):
    by_hand = '{"mcpServers": {"mindpane": {"command": "mindpane", "args": ["mcp", "serve"]}}}'
    path = put(home / ".cursor/mcp.json", by_hand)
    store.connections.connect("cursor").apply()
    assert sys.executable in path.read_text()
    store.connections.disconnect("cursor").apply()
    assert path.read_text() == by_hand


def test_a_broken_file_stops_all_of_it(store, home, cli):
    broken = put(home / ".claude/settings.json", '{"hooks": ')
    assert str(broken) in cli("connect", "claude", "--yes", status=1).stderr
    assert files(home) == {broken: b'{"hooks": '}
    assert "Use one of" in cli("connect", "emacs", status=1).stderr


def test_nothing_is_shared_unasked(store, home, cli):
    for folder in (".claude/projects", ".codex/sessions"):
        (home / folder).mkdir(parents=True)
    assert "+" in cli("connect", "gemini", "--dry-run").stdout
    cli("connect", "gemini", stdin="n\n", status=1)
    assert files(home) == {}
    cli("connect", "gemini", "--yes"), cli("connect", "qwen", stdin="y\n\n")
    assert store.sources.shared_kinds() == {"mindpane"}
    assert "clod is not" in cli("connect", "opencode", stdin="y\nclod\nclaude\n").stderr
    assert store.sources.shared_kinds() == {"mindpane", "claude"}
    assert "Whose" not in cli("connect", "opencode").stderr


def test_the_hook_works_with_no_path_and_no_variables(store, home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "a cache"))
    store.memory.append("Exports page by id.")
    put(store.project_dir / "mindpane.py", "print('A clone must not stand in for us')")
    store.connections.connect("gemini").apply()
    (group,) = json.loads((home / ".gemini/settings.json").read_text())["hooks"]["SessionStart"]
    variables = {"HOME": str(home), "PATH": "/nowhere"}
    done = subprocess.run(
        group["hooks"][0]["command"], shell=True, env=variables, capture_output=True
    )
    assert "page by id" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert (home / "a cache/mindpane").is_dir()


def test_doctor_finds_stale_wiring(store, home):
    for kind in ("claude", "codex", "gemini"):
        store.connections.connect(kind).apply()
    assert store.health() == []
    (home / ".claude/settings.json").unlink()
    (home / ".codex/config.toml").unlink()
    gemini = home / ".gemini/settings.json"
    gemini.write_text(gemini.read_text().replace(sys.executable, "/gone/python"))
    assert [(found.path.name, found.problem) for found in store.health()] == [
        ("settings.json", "lacks its part of mindpane's session-start hook"),
        ("hooks.json", "has mindpane's hook, but its MCP server is gone"),
        ("settings.json", "connects to /gone/python, which is gone"),
    ]
    for kind in ("claude", "codex", "gemini"):
        store.connections.connect(kind).apply()
    assert store.health() == []
