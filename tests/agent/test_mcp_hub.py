import asyncio
import json
import re
import socket
import subprocess
import sys

import pytest

from mindpane_agent.chat.turn import Turn
from mindpane_agent.mcp_client.connection import check_server
from mindpane_agent.mcp_client.hub import OWN_NAMES, McpHub, model_names
from mindpane_agent.mcp_client.timing import Timing
from mindpane_agent.models.config import configured_model
from mindpane_agent.tools.runner import Permissions, ToolRunner
from mindpane_store import Store, StoreError, ToolCall
from support.files import put, snapshot
from support.mcp_samples.servers import SDK_SERVER, add_approved, is_running, listening, plain
from support.waiting import until

QUICK = Timing(connect=60, health=0.05, first_retry=0.01, longest_retry=0.05)
PATIENT = Timing(connect=60, health=600, first_retry=600)
SECRET = "correct-horse-battery"


def names(hub):
    return [tool.name for tool in hub.tools()]


def row(store, name):
    return store.mcp_states.get(name).value


async def use_sample_server(store):
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        assert hub.state("sample").error == ""
        add, large = hub.tools()
        assert (add.name, add.description) == ("add", "Add two numbers.")
        assert add.parameters["required"] == ["a", "b"]
        assert await add.run({"a": 2, "b": 3}) == "5"
        assert len(await large.run({"size": 1_200_000})) == 1_200_000
        assert row(store, "sample").items() >= {"connected": True, "toolCount": 2}.items()
    assert row(store, "sample").items() >= {"connected": False, "status": "disconnected"}.items()


async def test_an_sdk_server_over_stdio(store):
    add_approved(store, "sample", {"command": sys.executable, "args": [SDK_SERVER, "stdio"]})
    await use_sample_server(store)


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_an_sdk_server_over_the_network(store, monkeypatch, kind):
    with listening(kind, WANTED=SECRET) as (url, process):
        headers = {"Authorization": "Bearer ${TOKEN}"}
        server = add_approved(store, "sample", {"type": kind, "url": url, "headers": headers})
        monkeypatch.setenv("TOKEN", "wrong")
        assert "HTTP 401" in (await check_server(store, server, PATIENT)).error
        monkeypatch.setenv("TOKEN", SECRET)
        await use_sample_server(store)

        untyped = store.mcp.add("untyped", {"url": url, "headers": headers})
        assert (await check_server(store, untyped, PATIENT)).status == "ready"
        astray = store.mcp.add("astray", {"type": kind, "url": url + "x", "headers": headers})
        assert "HTTP 404" in (await check_server(store, astray, PATIENT)).error

        async with McpHub(store, timing=QUICK) as hub:
            await until(hub.tools)
            process.kill()
            await until(lambda: "cannot reach" in hub.state("sample").error)
            assert hub.tools() == []
        assert row(store, "sample")["status"] == "failed"


async def test_a_server_that_speaks_only_the_newest_protocol(store):
    server = store.mcp.add("new", plain("echo", env={"NEWEST": "1"}))
    state = await check_server(store, server, PATIENT)
    assert (state.error, [tool.name for tool in state.tools]) == ("", ["echo"])


async def test_a_changed_list_is_followed_on_the_newest_protocol(store):
    add_approved(store, "s", plain("grow", env={"NEWEST": "1"}))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        for count in (1, 2):  # The first might be seen by the check that follows subscribing.
            await hub.call("s", "grow", {})
            await until(lambda count=count: len(names(hub)) == 1 + count)


@pytest.mark.parametrize("protocol", [{}, {"NEWEST": "1"}])
async def test_a_faulty_tool_costs_no_other_and_is_named(store, warnings, protocol):
    definitions = {
        "untyped": {"inputSchema": {"properties": {"a": {"type": "string"}}}},
        "text": {"inputSchema": {"type": "string"}},
        "odd": {"inputSchema": {"type": "object", "required": True}},
        "fine": {"outputSchema": {"type": "array"}, "annotations": 3},
    }
    env = {"DEFINITIONS": json.dumps(definitions)} | protocol
    add_approved(store, "s", plain(*definitions, env=env))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        assert names(hub) == ["untyped", "fine"]
        assert await hub.call("s", "untyped", {"a": "b"}) == '{"a": "b"}'
    told = {text.split("'")[1]: "left out" in text for text in warnings}
    assert (told, len(warnings)) == ({"untyped": False, "text": True, "odd": True}, 3)


async def test_structured_content_reaches_the_model_once(store):
    add_approved(store, "s", plain("verbatim"))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        for texts, data, expected in [
            (["Found 1."], {"ids": [7]}, 'Found 1.\n{"ids": [7]}'),
            (['{ "ids":[7] }'], {"ids": [7]}, '{ "ids":[7] }'),
            (["a", "b"], {"result": ["a", "b"]}, "a\nb"),
            ([], {"result": []}, '{"result": []}'),
        ]:
            content = [{"type": "text", "text": text} for text in texts]
            result = {"content": content, "structuredContent": data}
            assert await hub.call("s", "verbatim", result) == expected


async def test_instructions_reach_the_model_while_a_tool_is_offered(store, model):
    add_approved(store, "on", plain("a", "b", env={"INSTRUCTIONS": "Call a before b."}))
    add_approved(store, "off", plain("c", env={"INSTRUCTIONS": "Unheard."}, tools=[]))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        await Turn(store, configured_model(store), "Hi", more_tools=hub.tools).finish()
    assert (model.system.count("Call a before b."), "Unheard" in model.system) == (1, False)


async def test_nothing_runs_or_is_written_before_approval_or_after_a_change(store, tmp_path):
    marker = tmp_path / "ran"
    store.mcp.add("toucher", {"command": "touch", "args": [str(marker)]})
    before = snapshot(store.data_dir, internal=True)
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        assert (hub.waiting_for_approval(), hub.counts()) == (["toucher"], (0, 1))
        assert snapshot(store.data_dir, internal=True) == before

        await hub.test(store.mcp.update("toucher", plain("pid")))
        pid = await hub.call("toucher", "pid", {})
        store.mcp.update("toucher", {"description": "new words"})
        await hub.refresh()
        assert await hub.call("toucher", "pid", {}) == pid

        store.mcp.update("toucher", {"command": "touch", "args": [str(marker)]})
        await hub.refresh()
        await hub.settled()
        assert (hub.waiting_for_approval(), hub.tools()) == (["toucher"], [])
        assert not is_running(pid)
    assert not marker.exists()


async def test_an_approval_from_another_process_is_noticed(store, cli):
    store.mcp.add("s", plain("echo"))
    async with McpHub(store, timing=PATIENT) as hub:
        await asyncio.to_thread(cli, "mcp", "check", "s")
        await until(lambda: names(hub) == ["echo"])


def test_the_sdk_is_not_loaded_without_a_server():
    code = """
import asyncio, sys
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_store import Store
async def main():
    async with McpHub(Store()) as hub:
        await hub.settled()
asyncio.run(main())
print({"mcp", "httpx2", "anyio", "pydantic_ai"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_a_projects_files_are_run_only_with_approval_for_that_project(store, home, tmp_path):
    add_approved(store, "global", plain("cwd"))
    put(store.project_dir / "pid", "")
    add_approved(store, "relative", plain("cwd", "pid"))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        assert json.loads(await hub.call("global", "cwd", {})) == str(home)
        assert json.loads(await hub.call("relative", "cwd", {})) == str(store.project_dir)
    put(tmp_path / "clone" / "pid", "")
    async with McpHub(Store(store.data_dir, tmp_path / "clone"), timing=PATIENT) as hub:
        assert hub.waiting_for_approval() == ["relative"]


async def test_allow_lists_and_switches_take_effect_without_a_restart(store):
    add_approved(store, "s", plain("echo", "pid", "grow", tools=["pid", "grow"]))
    changes = []
    async with McpHub(store, lambda: changes.append(1), PATIENT) as hub:
        await hub.settled()
        assert (names(hub), hub.counts(), bool(changes)) == (["pid", "grow"], (1, 1), True)
        held = hub.tool("s", "pid")
        pid = await held.run({})
        store.mcp.update("s", {"tools": ["echo"]})
        await hub.refresh()
        with pytest.raises(StoreError, match="no longer available"):
            await held.run({})

        store.mcp.update("s", {"tools": ["*"]})
        await hub.refresh()
        await hub.call("s", "grow", {})
        await until(lambda: names(hub) == ["echo", "pid", "grow", "grown"])
        assert await held.run({}) == pid

        store.mcp.remove("s")
        await hub.refresh()
        assert (hub.counts(), store.mcp_states.all(), is_running(pid)) == ((0, 0), [], False)


async def test_always_holds_for_one_definition_only(store):
    add_approved(store, "s", plain("echo"))
    call = ToolCall(name="echo", arguments='{"text": "hi"}')
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        Permissions(store).allow(hub.tools()[0])
        assert await ToolRunner(store, hub.tools(), None, "s1").run(call) == '{"text": "hi"}'
        await hub.test(store.mcp.update("s", {"env": {"MODE": "2"}}))
        assert (await ToolRunner(store, hub.tools(), None, "s1").run(call)).startswith("Denied")


async def test_a_crash_is_explained_and_the_server_comes_back(store):
    add_approved(store, "s", plain("crash", "pid"))
    errors = []
    hub = McpHub(store, lambda: errors.append(hub.state("s").error), QUICK._replace(health=600))
    async with hub:
        await hub.settled()
        first = await hub.call("s", "pid", {})
        with pytest.raises(StoreError, match="closed the connection"):
            await hub.call("s", "crash", {})
        await until(lambda: any(errors) and hub.tools())
        assert "out of cheese (it exited with status 1)" in next(filter(None, errors))
        assert await hub.call("s", "pid", {}) != first


async def test_retries_and_health_checks_do_not_rewrite_the_states(store, tmp_path):
    starts = put(tmp_path / "starts", "")
    add_approved(store, "good", plain("echo"))
    add_approved(store, "bad", {"command": "sh", "args": ["-c", f"echo >> '{starts}'; exit 3"]})
    async with McpHub(store, timing=QUICK) as hub:
        await hub.settled()
        before, checked = store.mcp_states.path.read_bytes(), hub.state("good").checked_at
        await until(lambda: len(starts.read_text()) > 3 and hub.state("good").checked_at > checked)
        assert store.mcp_states.path.read_bytes() == before
        assert "exited with status 3" in row(store, "bad")["errorMessage"]

        store.mcp_states.set("good", {"status": "disconnected"})  # As another process would.
        await until(lambda: row(store, "good")["status"] == "ready")


async def test_results_that_are_errors_pictures_or_late(store):
    add_approved(store, "s", plain("refuse", "picture", "hang"))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        assert await hub.call("s", "picture", {}) == "[image left out: image/png]"
        with pytest.raises(StoreError, match="why not"):
            await hub.call("s", "refuse", {"text": "why not"})
    async with McpHub(store, timing=PATIENT._replace(call=0.1)) as hub:
        await hub.settled()
        with pytest.raises(StoreError, match=r"no answer in 0\.1 seconds"):
            await hub.call("s", "hang", {})


async def test_a_call_ends_when_its_server_is_disabled(store):
    add_approved(store, "s", plain("hang"))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        call = asyncio.create_task(hub.call("s", "hang", {}))
        store.mcp.set_enabled("s", False)
        await hub.refresh()
        with pytest.raises(StoreError):
            await asyncio.wait_for(call, 60)


async def test_a_broken_file_leaves_servers_connected(store, warnings):
    add_approved(store, "s", plain("echo"))
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        put(store.mcp.path, '{"servers": ')
        await hub.refresh()
        assert names(hub) == ["echo"]
    assert "mcp_servers.json: line 1" in warnings[0]


async def test_a_placeholders_value_reaches_the_server_and_nowhere_else(
    store, monkeypatch, tmp_path, capfd
):
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.setenv("API_KEY", "from-an-input")
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    env = {"TOKEN": "${TOKEN}", "A": "${NONE:-fallback}", "B": "${input:api-key}", "C": "${env:TZ}"}
    add_approved(store, "s", plain("env", env=env | {"D": "${workspaceFolder}"}))
    store.mcp.set_enabled("s", True)
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        seen = json.loads(await hub.call("s", "env", {}))
        assert hub.state("s").stderr == "starting with ${TOKEN}"
    expected = ["${TOKEN}", "fallback", "${API_KEY}", "UTC", str(store.project_dir)]
    assert [seen[name] for name in ("TOKEN", "A", "B", "C", "D")] == expected
    assert "OPENAI_API_KEY" not in seen
    assert store.mcp.get("s").env["TOKEN"] == "${TOKEN}"
    assert not any(SECRET.encode() in data for data in snapshot(tmp_path, internal=True).values())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "no-such-program"}, "'no-such-program' was not found"),
        ({"command": "${EMPTY:-}"}, "was not found"),
        ({"command": "sh", "args": ["a\0b"]}, "null byte"),
        ({"command": "sh", "cwd": "/no/such/folder"}, "/no/such/folder does not exist"),
        ({"command": "sh", "env": {"A": "${ONE}${TWO}"}}, "ONE, TWO are not set"),
        ({"command": "sh -c 'echo $KEY >&2'", "env": {"KEY": SECRET}}, "connection: ••••••••"),
        ({"url": "http://127.0.0.1:PORT/mcp?x=${TOKEN}"}, "cannot reach"),
        ({"url": "http://127.0.0.1:port/"}, "port"),
    ],
)
async def test_a_failure_names_its_cause_and_no_secret(store, monkeypatch, fields, cause):
    monkeypatch.setenv("TOKEN", SECRET)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        fields = json.loads(json.dumps(fields).replace("PORT", str(deaf.getsockname()[1])))
        state = await check_server(store, store.mcp.add("s", fields), PATIENT)
    assert state.status == "failed"
    assert cause in state.error
    assert SECRET not in state.error + state.stderr
    assert row(store, "s")["errorMessage"] == state.error


def test_names_are_valid_unique_and_plain_where_they_can_be():
    tools = [("a", "only"), ("a", "both"), ("b", "both"), ("a", "search"), ("c", "a__both")]
    tools += [("é é", "x" * 90), ("é é", "x" * 91), ("a", "dot.ted"), ("a", "dot_ted"), ("a", "")]
    given = model_names(tools)
    assert [given[tool] for tool in tools[2:5]] == ["b__both", "a__search", "a__both"]
    assert given["a", "only"] == "only"
    assert len(set(given.values()) - OWN_NAMES) == len(tools)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in given.values())


def test_all_our_own_tools_names_are_reserved(store):
    from mindpane_agent.tools.own import own_tools

    put(store.data_dir / "skills/s/SKILL.md", "---\nname: s\ndescription: d\n---\nDo it.\n")
    assert {tool.name for tool in own_tools(store)} == OWN_NAMES
