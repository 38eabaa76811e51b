"""The registry is the only list of agents, and a plugin can supply all that a built-in does."""

import ast
import json
import os
import re
from pathlib import Path

import pytest

from mindpane_store import StoreError
from mindpane_store.activity.sources.starting import start_command
from mindpane_store.agents import registry
from support import agent_logs as logs
from support.files import put

ROOT = Path(__file__).parents[3]
AGENTS = ROOT / "store/mindpane_store/agents"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
ONLY_A_SOURCE = """
from mindpane_store import Message, SessionSource, Transcript

class Notes(SessionSource):
    title, default_folder, home_variable = "Notes", "~/.notes", "NOTES_HOME"

    def changes(self, since, paths=None):
        return self.compare(since, {"n1": 1})

    def read(self, address, cursor=None):
        return Transcript(address, str(self.folder), [Message("user", "walrus")])

    def resume(self, session_id):
        return "notes", session_id
"""


def test_each_folder_is_one_registered_agent_whose_parts_load():
    folders = {path.parent.name for path in AGENTS.glob("*/__init__.py")} - {"formats"}
    assert folders == {kind.replace("-", "_") for kind in registry.BUILT_IN}
    for kind in registry.BUILT_IN:
        agent = registry.find(kind)
        assert agent.kind == kind
        assert not agent.sessions or agent.source_type.title == agent.title
        assert not agent.instructions or agent.rules.places or agent.rules.load
        assert not agent.mcp or agent.dialect_in(ROOT).configs()
        assert agent.program or not (agent.start or agent.resume)


def test_no_code_outside_an_agents_folder_singles_it_out():
    """A sentence may give an agent as an example. The demo makes up particular agents' files."""
    # "cursor" is also a word, and mindpane can use a Polyclaw folder as its own data folder.
    kinds = set(registry.BUILT_IN) - {"cursor", "polyclaw"}
    names = kinds | {registry.find(kind).title for kind in kinds}
    module = re.compile(rf"mindpane_store\.agents\.({'|'.join(registry.BUILT_IN)})")
    found = []
    for package in ("store/mindpane_store", "agent/mindpane_agent", "tui/mindpane"):
        for path in (ROOT / package).rglob("*.py"):
            if path.is_relative_to(AGENTS) or "demo" in path.relative_to(ROOT).parts:
                continue
            found += [(path.name, kind) for kind in module.findall(path.read_text())]
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(text := getattr(node, "value", None), str):
                    is_list = len(kinds & set(re.findall(r"[\w-]+", text))) > 2
                    found += [(path.name, text)] if text.strip("~/.-") in names or is_list else []
    assert found == []


def test_a_search_loads_no_other_agent_and_looks_for_no_plugin(store, home, cli, monkeypatch):
    logs.pi(home / ".pi/agent", "s1", 0, "walrus")
    store.sources.add("pi")
    cli("search", "walrus")
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    imported = re.findall(
        r"import 'mindpane_store.agents.([\w.]+)'", cli("search", "walrus").stderr
    )
    assert {n for n in imported if "formats" not in n} == {"registry", "pi", "pi.sessions"}


@pytest.mark.parametrize("kind", ["claude", "codex", "gemini", "qwen", "copilot"])
def test_one_variable_moves_sessions_instructions_and_servers(store, tmp_path, monkeypatch, kind):
    agent = registry.find(kind)
    name, _, child = agent.home.variable.partition("/")
    monkeypatch.setenv(name, str(tmp_path / "moved"))
    homes = store.instructions.loaded(kind).home, store.agent_servers.dialect(kind).home
    assert {agent.usual_session_folder(), *homes} == {tmp_path / "moved" / child}


def test_cursors_config_variable_moves_neither_its_skills_nor_its_servers(
    store, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("CURSOR_CONFIG_DIR", str(tmp_path / "moved"))
    denied = {"permissions": {"deny": ["Mcp(wiki:delete)"]}}
    put(tmp_path / "moved/cli-config.json", json.dumps(denied))
    dialect = store.agent_servers.dialect("cursor")
    assert store.instructions.loaded("cursor").home == dialect.home == home / ".cursor"
    assert [limit.tool for limit in dialect.tool_limits("wiki")] == ["delete"]


def test_a_plugin_supplies_instructions(store, home, jotter_plugin, cli):
    put(home / ".jotter/JOTTER.md", "Be brief.\n")
    cli("memory", "remember", "Use tabs", "--for", "jotter")
    loaded = json.loads(cli("context", "loaded", "jotter", "--json").stdout)
    assert [file["text"].strip() for file in loaded["files"]] == ["Be brief.", "- Use tabs"]
    assert [file.agents for file in store.instructions.files()] == [["jotter"], ["jotter"]]


def test_a_plugins_files_are_listed_as_soon_as_it_is_installed(store, install):
    put(store.project_dir / "JOTTER.md", "Be brief.\n")
    assert store.instructions.files() == []
    install("mindpane_jotter", "mindpane.agents", {"jotter": "mindpane_jotter:AGENT"})
    assert [file.agents for file in store.instructions.files()] == [["jotter"]]


def test_a_plugin_supplies_servers_a_hook_and_a_lock(store, home, jotter_plugin, cli):
    config = put(home / ".jotter/config.json", '{"servers": {"wiki": {"command": "wiki"}}}')
    before = config.read_bytes()
    assert "jotter" in cli("connect", "--help").stdout
    assert [entry.name for entry in store.mcp_import.preview(["jotter"])] == ["wiki"]
    assert store.lock_of(config) == home / ".jotter/config.lock"
    store.connections.connect("jotter").apply()
    written = json.loads(config.read_text())
    assert [*written["servers"]] == ["wiki", "mindpane"]
    assert written["hooks"]["SessionStart"][0]["hooks"][0]["command"].endswith("--for jotter")
    store.connections.disconnect("jotter").apply()
    assert config.read_bytes() == before


def test_a_plugin_supplies_secret_files_and_commands(home, jotter_plugin, cli, monkeypatch):
    prompts = put(home / ".jotter/prompts.txt", f"use {TOKEN}\n")
    assert str(prompts) in cli("secrets", "scan", "--json", status=1).stdout
    put(home / "bin/jotter", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    with start_command("jotter", "Go on.", home) as command:
        assert command.arguments[:2] == [f"{home}/bin/jotter", "--read"]
        assert Path(command.arguments[2]).read_text() == "Go on."
    assert registry.find("jotter").resume_command("j1") == ["jotter", "--chat", "j1"]


def test_a_plugin_may_be_only_a_source(store, tmp_path, install, monkeypatch):
    install("notes", "mindpane.sources", {"notes": "extra_plugin:Notes"}, ONLY_A_SOURCE)
    monkeypatch.setenv("NOTES_HOME", str(tmp_path))
    source = store.sources.add("notes")
    assert (source.agent.title, source.path) == ("Notes", tmp_path)
    (session,) = store.sessions.list()
    assert session.title == "walrus"
    assert store.sources.can_resume(session)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("Agent('other', 'Odd', Home())", "is not an Agent of the kind 'odd'"),
        (
            "Agent('odd', 'Odd', Home('~/.odd'), instructions='no:X', mcp='no:Y')",
            "cannot be loaded",
        ),
    ],
)
def test_a_faulty_plugin_is_named_and_stops_no_other_agent(store, install, agent, cause):
    code = f"from mindpane_store import Agent, Home\nA = {agent}"
    install("odd", "mindpane.agents", {"odd": "extra_plugin:A"}, code)
    put(store.project_dir / "CLAUDE.md", "Be brief.\n")
    assert "claude" in store.instructions.files()[0].agents
    assert store.agent_servers.list() == []
    with pytest.raises(StoreError, match=cause):
        store.instructions.loaded("odd")
