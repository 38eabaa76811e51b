import asyncio
import json
import shlex

import pytest
from click.testing import CliRunner

from mindpane.cli import root
from mindpane_agent.mcp_client.approval import ServerApprovals
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_agent.tools.runner import Permissions
from support.files import put, snapshot
from support.mcp_samples.servers import add_approved, plain


def run(line, status=0):
    result = CliRunner().invoke(root, ["mcp", *shlex.split(line)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("s -- npx -y pkg --json", {"command": "npx", "args": ["-y", "pkg", "--json"]}),
        ("s run here", {"type": "stdio", "command": "run", "args": ["here"], "cwd": ""}),
        ("s --type local --command run --arg=-v", {"type": "local", "args": ["-v"]}),
        ("s -e A=b=c -e 'T=${T}' -- run", {"env": {"A": "b=c", "T": "${T}"}}),
        ("s --url http://h/mcp -H 'X-Key: a:b'", {"type": "http", "headers": {"X-Key": "a:b"}}),
        ("--transport sse s https://h/events", {"type": "sse", "url": "https://h/events"}),
        ("s https://h/sse --disabled --tool a", {"type": "sse", "enabled": False, "tools": ["a"]}),
        ("s http://h --bearer-token-env-var T", {"headers": {"Authorization": "Bearer ${T}"}}),
    ],
)
def test_add_takes_the_forms_of_other_tools_and_approves(store, line, fields):
    run(f"add {line}")
    server = store.mcp.get("s")
    assert server.model_dump().items() >= fields.items()
    assert ServerApprovals(store).has(server)


def test_a_relative_path_keeps_its_meaning(store):
    put(store.project_dir / "build/index.js", "")
    run("add s -- node build/index.js")
    assert store.mcp.get("s").cwd == str(store.project_dir)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("s", "Give a command"),
        ("s --url http://h -- run", "Give a command"),
        ("s npx -y pkg", "put -- before"),
        ("s http://h -e A=b", "go with a command"),
    ],
)
def test_wrong_usage(store, line, hint):
    assert hint in run(f"add {line}", 2).stderr
    assert not store.data_dir.exists()


def test_list_masks_secrets_and_switches_work(store):
    assert json.loads(run("list --json").stdout) == []
    run("add a -e KEY=hunter-two -- run --api-key hunter-two")
    run("add b 'http://me:hunter-two@h/?token=hunter-two' -H 'X: hunter-two'")
    run("disable a")
    assert "hunter" not in run("list").output + run("list --json").output
    rows = json.loads(run("list --json").stdout)
    assert [(r["name"], r["type"], r["enabled"]) for r in rows] == [
        ("a", "stdio", False),
        ("b", "http", True),
    ]
    run("enable a")
    run("remove b")
    assert [(server.name, server.enabled) for server in store.mcp.list()] == [("a", True)]


def test_import_previews_and_approves_nothing(store):
    servers = {"a": {"command": "run", "env": {"K": "hunter-two"}}, "b": {"url": "http://h"}}
    put(store.project_dir / ".mcp.json", {"mcpServers": servers})
    preview = run("import --dry-run --json").stdout
    assert [row["name"] for row in json.loads(preview)] == ["a", "b"]
    assert "hunter" not in preview
    assert not store.data_dir.exists()
    run("import claude --only a")
    assert [(server.name, server.enabled) for server in store.mcp.list()] == [("a", False)]
    assert "already there" in run("import .mcp.json").stdout
    assert "not approved yet" in run("enable a").stderr


def test_ask_uses_an_approved_servers_tool_and_saves_no_secret(store, cli, model, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter-two")
    add_approved(store, "s", plain("env", env={"TOKEN": "${TOKEN}"}))
    store.mcp.add("stranger", plain("echo"))

    async def always_allow():
        async with McpHub(store) as hub:
            await hub.settled()
            Permissions(store).allow(hub.tools()[0])

    asyncio.run(always_allow())
    model.say(calls=[("env", {})])
    assert "stranger" in cli("ask", "What is set?").stderr
    offered = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert offered & {"env", "echo"} == {"env"}
    assert json.loads(model.requests[1]["messages"][-1]["content"])["TOKEN"] == "${TOKEN}"
    assert b"hunter-two" not in b"".join(snapshot(store.data_dir, internal=True).values())


def test_check_reports_and_approves(store, cli):
    server = store.mcp.add("good", plain("echo", "pid", enabled=False, tools=["pid"]))
    report = json.loads(cli("mcp", "check", "good", "--json").stdout)
    assert (report["status"], report["error"]) == ("ready", None)
    assert [(t["name"], t["enabled"]) for t in report["tools"]] == [("echo", False), ("pid", True)]
    assert ServerApprovals(store).has(server)
    assert "good is ready, with 2 tools" in run("check good").stdout

    store.mcp.add("bad", {"command": "sh", "args": ["-c", r"printf '\033[2Jboom' >&2; exit 4"]})
    report = json.loads(run("check bad --json", 1).stdout)
    assert (report["status"], report["tools"]) == ("failed", [])
    assert "␛[2Jboom (it exited with status 4)" in run("check bad", 1).stderr
