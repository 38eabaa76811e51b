"""What an organisation sets under /etc is in our account just as it is in the real request."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from agents.test_extensions import SERVER, part
from support.files import put
from support.mcp_samples.servers import listening

pytestmark = pytest.mark.agents

# Each program gets a mount namespace of its own, in which the test's files lie over /etc.
WITH_ETC = """#!/bin/sh
exec unshare --mount sh -c \\
    'mount -t overlay -o lowerdir={}:/etc overlay /etc && exec "$@"' - {} "$@"
"""
MARKER = re.compile(r"mark-[a-z-]+-(?:about|text)-end|mark[a-z]+server")
ROLE = {"description": "mark-role-about-end"}


def claude(agent, etc, server):
    top = put(etc / "claude-code/CLAUDE.md", "mark-file-text-end\n").parent
    for place in ("skills", "agents/x.md", "commands/x.md"):
        part(top / ".claude" / place, f"firm-{place[:5]}")
    put(agent.project / "CLAUDE.md", "mark-project-text-end\n")
    denied = [{"serverName": "markdeniedserver"}]
    put(top / "managed-settings.json", {"claudeMd": "mark-md-text-end", "deniedMcpServers": denied})
    off = {"claudeMdExcludes": ["**/CLAUDE.md"], "skillOverrides": {"mark-own-end": "off"}}
    put(top / "managed-settings.d/1.json", off)
    servers = dict.fromkeys(("markuserserver", "markdeniedserver"), server)
    agent.configure(".claude.json", {"mcpServers": servers})


def claude_with_fixed_servers(agent, etc, server):
    claude(agent, etc, server)
    put(etc / "claude-code/managed-mcp.json", {"mcpServers": {"markfirmserver": server}})


def claude_with_lists(agent, etc, server, **more):
    """Each server's name says how the lists bear on it."""
    claude(agent, etc, server)
    words = [server["command"], *server["args"]]
    names = "listed", "named", "refused", "added"
    servers = {f"mark{n}server": server | {"args": [*words[1:], n]} for n in names}
    agent.configure(".claude.json", {"mcpServers": servers})
    allowed = [{"serverCommand": [*words, name]} for name in ("listed", "refused")]
    lists = {"allowedMcpServers": [*allowed, {"serverName": "marknamedserver"}]}
    put(etc / "claude-code/managed-settings.d/2.json", lists | more)
    own = {"allowedMcpServers": [{"serverCommand": [*words, "added"]}]}
    own["deniedMcpServers"] = [{"serverCommand": [*words, "refused"]}]
    agent.configure(".claude/settings.json", own)


def claude_with_only_its_lists(agent, etc, server):
    claude_with_lists(agent, etc, server, allowManagedMcpServersOnly=True)


def claude_with_only_plugins(agent, etc, server):
    claude_with_lists(agent, etc, server, strictPluginOnlyCustomization=["mcp"])


def claude_with_an_empty_list(agent, etc, server):
    claude_with_fixed_servers(agent, etc, server)
    put(etc / "claude-code/managed-settings.d/2.json", {"allowedMcpServers": []})


def claude_with_addresses(agent, etc, server):
    claude(agent, etc, server)
    url = agent.address
    remote = {"type": "http", "url": url}
    servers = {
        f"mark{n}server": remote | {"url": f"{url}?{n}"} for n in ("in", "out", "no", "named")
    }
    agent.configure(".claude.json", {"mcpServers": servers})
    allowed = [{"serverUrl": f"http://127.0.0.1:*/mcp?{end}"} for end in ("i*", "no")]
    lists = {"allowedMcpServers": [*allowed, {"serverName": "marknamedserver"}]}
    lists["deniedMcpServers"] = [{"serverUrl": "*://127.0.0.1:*/*?no"}]
    lists["managedMcpServers"] = {"markinsecureserver": remote}
    put(etc / "claude-code/managed-settings.d/2.json", lists)


def codex_with_requirements(agent, etc, server):
    codex(agent, etc, server)
    names = "markfirmserver", "markexactserver", "markotherserver", "markunlistedserver"
    servers = dict.fromkeys(names, server | {"required": True})
    put(etc / "codex/config.toml", tomlkit.dumps({"mcp_servers": servers}))
    exact = {"executable": server["command"], "args": [{"match": "prefix", "value": "/etc/"}]}
    commands = zip(names, (server["command"], exact, exact | {"args": []}), strict=False)
    allowed = {name: {"identity": {"command": command}} for name, command in commands}
    put(etc / "codex/requirements.toml", tomlkit.dumps({"mcp_servers": allowed}))


def codex(agent, etc, server):
    part(etc / "codex/skills", "firm-skill")
    servers = {"markfirmserver": server | {"required": True}}
    defaults = {"developer_instructions": "mark-lost-text-end", "agents": {"x": ROLE}}
    put(etc / "codex/config.toml", tomlkit.dumps(defaults | {"mcp_servers": servers}))
    overrides = {"project_doc_fallback_filenames": ["FIRM.md"]}
    overrides["developer_instructions"] = "mark-developer-text-end"
    put(etc / "codex/managed_config.toml", tomlkit.dumps(overrides))


def opencode(agent, etc, server):
    local = {"type": "local", "command": [server["command"], *server["args"]]}
    settings = {"instructions": ["FIRM.md"], "agent": {"x": ROLE | {"mode": "subagent"}}}
    put(etc / "opencode/opencode.json", settings | {"mcp": {"markfirmserver": local}})


def gemini(agent, etc, server, folder="gemini-cli"):
    settings = {"context": {"fileName": ["FIRM.md"]}, "skills": {"disabled": ["mark-own-end"]}}
    put(etc / folder / "settings.json", settings | {"mcpServers": {"markfirmserver": server}})
    put(etc / folder / "system-defaults.json", {"mcpServers": {"markdefaultserver": server}})


def qwen(agent, etc, server):
    gemini(agent, etc, server, "qwen-code")


def gemini_with_lists(agent, etc, server, folder="gemini-cli"):
    gemini(agent, etc, server, folder)
    names = "markallowedserver", "markexcludedserver", "markunlistedserver", "markwildserver"
    lists = {"allowed": ["markfirmserver", *names[:2], "markwild*"], "excluded": [names[1]]}
    put(etc / folder / "system-defaults.json", {"mcp": lists})
    agent.configure(f".{agent.kind}/settings.json", {"mcpServers": dict.fromkeys(names, server)})


def qwen_with_lists(agent, etc, server):
    gemini_with_lists(agent, etc, server, "qwen-code")


@pytest.fixture
def address():
    with listening("http") as (url, _):
        yield url


@pytest.mark.parametrize(
    "manage",
    [
        *(claude, claude_with_fixed_servers, claude_with_lists, claude_with_only_its_lists),
        *(claude_with_only_plugins, claude_with_an_empty_list, claude_with_addresses),
        *(codex, codex_with_requirements),
        *(gemini, gemini_with_lists, qwen, qwen_with_lists, opencode),
    ],
)
def test_managed_parts_are_in_the_account(manage, start, tmp_path, monkeypatch, request):
    kind, etc = manage.__name__.partition("_")[0], tmp_path / "etc"
    agent = start(kind)
    if manage is claude_with_addresses:
        agent.address = request.getfixturevalue("address")
    for program in (shutil.which(kind), Path(sys.executable).with_name("mindpane")):
        put(tmp_path / "bin" / Path(program).name, WITH_ETC.format(etc, program)).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    part(agent.home / f".{kind}/skills", "own")
    put(agent.project / "FIRM.md", "mark-firm-text-end\n")
    put(etc / "server.py", SERVER)  # Gemini CLI runs no managed script from a shared folder.
    manage(agent, etc, {"command": sys.executable, "args": ["/etc/server.py"]})

    def ours(flag):
        command = "mindpane", "context", "loaded", kind, flag
        return subprocess.check_output(command, cwd=agent.project, text=True)

    theirs = {*MARKER.findall(json.dumps(agent.ask("Hello")[0].body))}
    servers = (one["name"] for one in json.loads(ours("--json"))["parts"] if one["kind"] == "mcp")
    assert len(theirs) > 2 and {*MARKER.findall(ours("--text")), *servers} == theirs
