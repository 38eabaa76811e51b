"""Each real agent starts, and resumes a session, after each kind of change and after its undo."""

import json
import os
import subprocess
import sys

import pytest

from support.files import put
from support.mcp_samples.servers import plain

pytestmark = pytest.mark.agents
KINDS = ["claude", "codex", "gemini", "opencode", "qwen"]
# It records how it was started, and then becomes a working server.
RECORDER = """\
import json, os, sys
with open({seen!r}, "w") as seen:
    json.dump({{"args": sys.argv[1:], "env": dict(os.environ)}}, seen)
os.execv({words[0]!r}, {words!r})
"""


class Recorder:
    def __init__(self, home):
        self._seen, server = home / "seen.json", plain("echo")
        words = [server["command"], *server["args"]]
        script = put(home / "server.py", RECORDER.format(seen=str(self._seen), words=words))
        self.fields = {"command": sys.executable, "args": [str(script)]}

    def take(self):
        """Return how the server was started since the last call, or None if it was not."""
        if not self._seen.exists():
            return None
        started = json.loads(self._seen.read_text())
        self._seen.unlink()
        return started


@pytest.fixture
def recorder(home):
    return Recorder(home)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.timeout(600)  # It starts the agent fourteen times.
def test_an_agent_resumes_after_each_change_and_each_undo(start, kind, cli, store, recorder):
    agent = start(kind)
    agent.ask("Remember the narwhal", "Noted.")
    store.sources.add(kind)
    (row,) = store.sessions.list()
    program, *words = store.sources.resume_command(row).arguments
    store.mcp.add("notes", recorder.fields)

    def check(step, is_connected, is_started):
        request = agent.resume([os.path.basename(program), *words], f"After {step}")[0]
        assert "Remember the narwhal" in request.text, step
        assert store.connections.is_connected(kind) == is_connected, step
        assert bool(recorder.take()) == is_started, step

    steps = [
        (f"connect {kind}", True, False),
        (f"mcp copy notes --to {kind}", True, True),
        (f"mcp disable notes --in {kind}", True, False),
        (f"mcp enable notes --in {kind}", True, True),
        (f"mcp remove notes --in {kind}", True, False),
        (f"disconnect {kind}", False, False),
    ]
    for command, *state in steps:
        cli(*command.split(), "--yes")
        check(command, *state)
    earlier = [(False, False), *(state for _, *state in steps[:-1])]
    for (command, *_), state in reversed([*zip(steps, earlier, strict=True)]):
        cli("undo")
        check(f"undo of {command}", *state)
    assert "narwhal" not in agent.first_request()


@pytest.mark.parametrize("kind", KINDS)
def test_a_copied_server_starts_with_the_values_of_its_source(start, kind, cli, home, recorder):
    agent = start(kind)
    literals = {"A": "pa$word1", "B": "a$$b", "C": r"a\$b", "D": "$2b$10$x", "E": 'q"uo te'}
    server = recorder.fields | {"env": literals | {"WORD": "${env:WORD}"}}
    server["args"] = [*server["args"], "pa$word1"]
    put(home / ".cursor/mcp.json", {"mcpServers": {"My notes": server}})
    cli("mcp", "copy", "My notes", "--from", "cursor", "--to", kind, "--yes")
    agent.first_request(env={"WORD": "filled"})
    started = recorder.take()
    assert started["args"] == ["pa$word1"]
    assert started["env"].items() >= (literals | {"WORD": "filled"}).items()


def test_claude_code_runs_what_the_list_says_in_a_worktree(start, cli, home, tmp_path, recorder):
    agent, tree = start("claude"), tmp_path / "tree"
    git = ["git", "-C", agent.project, "-c", "user.name=a", "-c", "user.email=a@a.test"]
    for words in ("init", "commit --allow-empty -m x", f"worktree add {tree}"):
        subprocess.run([*git, *words.split()], check=True, capture_output=True)

    def servers(scope):
        return {"mcpServers": {"dup": recorder.fields | {"env": {"SCOPE": scope}}}}

    local = {"projects": {str(agent.project): servers("local")}}
    agent.configure(".claude.json", servers("user") | local)
    agent.configure(tree / ".mcp.json", servers("project"))
    agent.configure(".claude/settings.json", {"enableAllProjectMcpServers": True})

    def check(scope):
        rows = json.loads(cli("--project", tree, "mcp", "list", "--all", "--json").stdout)
        agent.first_request(cwd=tree)
        started = recorder.take()
        assert (started and started["env"]["SCOPE"]) == scope
        assert next((row["scope"] for row in rows if row["runs"]), None) == scope

    check("local")
    cli("--project", tree, "mcp", "remove", "dup", "--in", "claude", "--scope", "local")
    check("project")
    agent.configure(tree / ".claude/settings.local.json", {"disabledMcpjsonServers": ["dup"]})
    check("user")
    cli("--project", tree, "mcp", "disable", "dup", "--in", "claude", "--scope", "user")
    check(None)
