"""The parts that we say an agent is sent are those in the real agent's first request.

Each part carries a marker. Switching, copying and undoing must change the request as we say.
"""

import asyncio
import json
import re
import subprocess
import sys

import pytest

from agents.harness import SETUPS
from agents.test_instructions import Tree
from mindpane_agent.mcp_client.connection import check_server
from mindpane_agent.mcp_client.timing import configured_timing
from mindpane_store import Store
from mindpane_store.files.change import Change
from mindpane_store.steering.extensions import copying, switching
from support.files import put

pytestmark = pytest.mark.agents

MARKER = re.compile(r"mark-[a-z-]+-end")
HOMES = {"opencode": ".config/opencode", "pi": ".pi/agent"}
SERVER = """from mcp.server import MCPServer
server = MCPServer("wiki", instructions="wiki-instructions")
server.tool(name="lookup", description="wiki-description " * 50)(lambda: "x")
server.run()
"""


def part(path, name, extra=""):
    """Write a file with a marker in its name, its description and its body."""
    name = f"mark-{name}-end"
    front = f"name: {name}\ndescription: {name.replace('-end', '-about-end')}\n{extra}"
    path = path / name / "SKILL.md" if not path.suffix else path.with_stem(name)
    return put(path, f"---\n{front}---\n{name.replace('-end', '-body-end')}\n")


def add_plugin(agent, own, folder):
    kind = agent.kind
    if kind in ("gemini", "qwen"):
        folder = own / "extensions/kit"
        put(folder / f"{kind}-extension.json", {"name": "kit", "version": "1.0.0"})
    elif kind == "codex":
        folder = own / "plugins/cache/shop/kit/1.0.0"
        put(folder / ".codex-plugin/plugin.json", {"name": "kit"})
        put(own / "config.toml", '[plugins."kit@shop"]\nenabled = true\n')
    elif kind == "pi":
        put(folder / "package.json", {"name": "kit"})
        agent.configure(own / "settings.json", {"packages": [str(folder)]})
    part(folder / "skills", "plugin-skill")
    part(folder / "agents/x.md", "plugin-agent")
    part(folder / "commands/x.md", "plugin-command")
    if kind == "claude":
        put(folder / ".claude-plugin/plugin.json", {"name": "kit", "version": "1.0.0"})
        offer = {
            "name": "shop",
            "owner": {"name": "x"},
            "plugins": [{"name": "kit", "source": "./"}],
        }
        put(folder / ".claude-plugin/marketplace.json", offer)
        agent.run("plugin", "marketplace", "add", folder)
        agent.run("plugin", "install", "kit@shop")
    elif kind == "copilot":
        (folder / "commands").rename(folder / "unused")
        put(folder / "plugin.json", {"name": "kit"})
        agent.run("plugin", "install", folder)


def add_hook(agent, own):
    output = {"hookEventName": "SessionStart", "additionalContext": "mark-hook-end"}
    printed = put(
        own / "out.txt", output if agent.kind == "copilot" else {"hookSpecificOutput": output}
    )
    hook = {"type": "command", "command": f"cat {printed}"}
    if agent.kind == "copilot":
        put(own / "hooks/h.json", {"version": 1, "hooks": {"sessionStart": [hook]}})
    elif agent.kind == "codex":
        store = Store(agent.home.parent / "data", agent.project)
        edits = store.agent_servers.dialect("codex").hook(["cat", str(printed)])
        Change(store, "add an approved hook", edits).apply()
    elif agent.kind in ("claude", "gemini"):
        agent.configure(own / "settings.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})


@pytest.mark.parametrize("kind", SETUPS)
def test_the_account_and_the_switches_match_the_request(kind, start, tmp_path, monkeypatch):
    agent = start(kind)
    home, project, own = agent.home, agent.project, agent.home / HOMES.get(kind, f".{kind}")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    for name, value in agent.variables.items():
        monkeypatch.setenv(name, value)
    ours = project / (".github" if kind == "copilot" else f".{kind}")
    tops = {"user": own, "team": ours, "common": home / ".agents", "borrowed": project / ".claude"}
    for name, top in tops.items():
        part(top / "skills", f"{name}-skill")
        part(top / "skills/group", f"{name}-nested")
        part(top / "agents/x.md", f"{name}-agent")
        part(top / "commands/x.md", f"{name}-command")
    part(own / "skills", "manual", "disable-model-invocation: true\n")
    part(own / "output-styles/x.md", "style")
    for name in ("AGENTS", "CLAUDE", "GEMINI"):
        put(project / f"{name}.md", f"mark-{name.lower()}-end\n")
    add_plugin(agent, own, tmp_path / "kit")
    add_hook(agent, own)
    if kind in ("claude", "qwen"):
        style = {"outputStyle": "mark-style-end"}
        agent.configure(own / "settings.json", style if kind == "claude" else {"general": style})
    store = Store(tmp_path / "data", project)
    own.mkdir(parents=True, exist_ok=True)

    def agreed():
        request = json.dumps(agent.ask("Hello")[0].body)
        if not store.sources.list():
            store.sources.add(kind)
        account = store.account(kind)
        # Names show in lists of files too, and a style's name stands beside its text.
        wanted = r"(about|body|hook|agents|claude|gemini)-end" if kind != "codex" else ""
        theirs, said = (
            {marker for marker in MARKER.findall(text) if re.search(wanted, marker)}
            for text in (request, " ".join(part.text for part in account.parts))
        )
        assert said == theirs
        return account, theirs

    account, before = agreed()
    assert len(before) > 4 and account.requests[0].tokens > 1000
    extensions, edits = store.extensions, 0
    on = [
        one
        for one in account.finder.found
        if not (one.off or one.plugin or one.scope == "built-in")
    ]
    for one in on:
        found = extensions.find(one.name, kind, one.kind)
        edits += bool(switching.set_enabled(extensions, *found, False).apply())
    source = "gemini" if kind == "claude" else "claude"
    part(home / f".{source}/skills", "copied-skill")
    part(home / f".{source}/agents/x.md", "copied-agent")
    for name in ("skill", "agent")[: 1 if kind == "pi" else 2]:
        found = extensions.find(f"mark-copied-{name}-end", source)
        edits += bool(copying.copy(extensions, *found, kind).apply())
    after = agreed()[1]
    assert not {m for m in after if not re.match(r"mark-(copied|agents|claude|gemini)-", m)}
    assert {m.split("-")[2] for m in after if "copied" in m} >= {
        "skill",
        "skill" if kind == "pi" else "agent",
    }
    for _ in range(edits):
        store.changes.undo(next(store.changes.log.newest_first()))
    assert {marker for marker in agreed()[1] if "copied" not in marker} == before


@pytest.mark.parametrize("kind", [kind for kind in SETUPS if kind != "pi"])
def test_a_tested_server_counts_as_the_agent_sends_it(kind, start, tmp_path, monkeypatch):
    agent, store = start(kind), Store(tmp_path / "data", tmp_path / "project")
    for name, value in agent.variables.items():
        monkeypatch.setenv(name, value)
    script = put(tmp_path / "wiki.py", SERVER)
    put(
        store.mcp.path, {"mcpServers": {"wiki": {"command": sys.executable, "args": [str(script)]}}}
    )
    store.agent_servers.copy(store.agent_servers.find("wiki"), kind).apply()
    (unknown,) = [p for p in store.account(kind).parts if p.kind == "mcp"]
    assert unknown.tokens is None
    server = unknown.source.runnable()
    asyncio.run(check_server(store, server, configured_timing(store), is_ours=False))
    flags = ["-c", "mcp_servers.wiki.required=true"] if kind == "codex" else []
    waiting = {"MCP_CONNECTION_NONBLOCKING": "false"}  # Or Claude Code may start without it.
    request = json.dumps(agent.ask("Hello", arguments=flags, env=waiting)[0].body)
    assert "lookup" in request
    account = store.account(kind)
    (tested,) = [part for part in account.parts if part.kind == "mcp"]
    said = tested.tokens > 200, account.finder.sends_server_instructions
    assert said == (request.count("wiki-description") == 50, "wiki-instructions" in request)


def test_copilots_instructions_are_ours_in_order(start, tmp_path, monkeypatch):
    tree = Tree(tmp_path, start("copilot"), monkeypatch)
    names = "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", ".claude/rules/r.md"
    tree.each("project", "project/sub", "project/sub/below", names=names)
    tree.write("home/.copilot/copilot-instructions.md")
    tree.write("project/AGENTS.md", "@imported.md")
    tree.write("project/imported.md")
    tree.write("project/.github/instructions/all.instructions.md")
    tree.write(
        "project/.github/instructions/py.instructions.md", front="---\napplyTo: '*.py'\n---\n"
    )
    assert len(tree.agrees("project/sub").files) == 12
