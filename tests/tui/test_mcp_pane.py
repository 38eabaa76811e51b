import json
import sys

import pytest

from support.app import running
from support.files import put
from support.mcp_samples.servers import SDK_SERVER, add_approved, is_running, plain

SECRET = "hunter-two-three"


def fill(ui, **texts):
    for key, text in texts.items():
        ui.app.screen.form.rows[key].text = text


async def test_adding_a_server_connects_it_and_quitting_ends_it(store):
    async with running(store, (80, 24)) as ui:
        await ui.open("mcp")
        await ui.sees("No MCP servers yet")
        await ui.press("n")
        await ui.sees("New MCP server", "Command")
        await ui.type("notes")
        await ui.press("ctrl+s")
        await ui.sees("Takes the program that runs the server")
        fields = plain("pid")
        fill(ui, command=" ".join([fields["command"], *fields["args"]]), env=f"TOKEN={SECRET}")
        await ui.press("ctrl+s")
        await ui.sees("ready · 1 tool", "MCP 1/1", "Does pid.")
        assert SECRET not in ui.screen
        assert store.mcp.get("notes").env == {"TOKEN": SECRET}
        pid = await ui.app.services.hub.call("notes", "pid", {})
    assert not is_running(pid)
    assert store.mcp_states.get("notes").value["status"] == "disconnected"


async def test_our_own_server_gets_this_project_and_no_notice_outlives_its_approval(store):
    store.memory.write("Exports page by id.\n")
    async with running(store) as ui:
        await ui.open("mcp")
        await ui.press("n")
        await ui.sees("New MCP server")
        fill(ui, name="ours", command=f"{sys.executable} -m mindpane mcp serve")
        await ui.press("ctrl+s")
        await ui.sees("MCP 1/1")
        await ui.stops_seeing("approval")
        assert "page by id" in await ui.app.services.hub.call("ours", "read_project_memory", {})

        store.mcp.add("later", plain("echo"))
        await ui.is_told("wait for your approval: later")
        ui.app.services.hub.approvals.grant(store.mcp.get("later"))
        await ui.stops_seeing("wait for your approval")


async def test_an_edit_keeps_hidden_values_and_merges_an_outside_change(store):
    env = {"A": SECRET, "B": "${TOKEN}", "C": "dropped"}
    fields = {"command": "run", "args": ["--api-key", SECRET], "env": env, "enabled": False}
    store.mcp.add("s", fields | {"theirs": 1})
    async with running(store) as ui:
        await ui.open("mcp")
        await ui.sees("A=••••••••", "Not set in the environment: TOKEN")
        await ui.press("v")
        await ui.sees(f"A={SECRET}")
        await ui.press("v", "e")
        await ui.sees("Edit s", "run --api-key ••••••••")
        assert SECRET not in ui.screen
        fill(ui, command="run -v --api-key ••••••••", env="Renamed = ••••••••")
        await ui.press("ctrl+s")
        await ui.sees("A hidden value was moved")
        fill(ui, env="A = ••••••••\nB = ${TOKEN}\nD = new")
        store.mcp.update("s", {"description": "from outside"})
        await ui.sees("from outside")
        await ui.press("ctrl+s")
        await ui.sees("Variable  D=")
    saved = json.loads(store.mcp.path.read_text())["servers"]["s"]
    assert saved["args"] == ["-v", "--api-key", SECRET]
    assert saved["env"] == {"A": SECRET, "B": "${TOKEN}", "D": "new"}
    assert (saved["description"], saved["theirs"]) == ("from outside", 1)


async def test_the_form_follows_the_type(store):
    store.mcp.add("s", {"command": "run", "env": {"A": SECRET}, "enabled": False})
    async with running(store) as ui:
        await ui.open("mcp")
        await ui.sees("Command   run")
        await ui.press("e")
        await ui.sees("Edit s")
        await ui.press("right")
        await ui.sees("Headers")
        assert "Variables" not in ui.screen
        fill(ui, url="http://127.0.0.1/mcp", headers="Authorization: Bearer ${T}")
        await ui.press("ctrl+s")
        await ui.sees("Header    Authorization: Bearer ${T}")
    assert store.mcp.get("s").type == "http"
    assert SECRET not in store.mcp.path.read_text()


async def test_an_imported_server_runs_only_once_it_is_approved(store, tmp_path):
    marker = tmp_path / "ran"
    script = f"touch '{marker}'; echo 'no [/luck] today' >&2; exit 2"
    servers = {"a[b]": {"command": "sh", "args": ["-c", script]}, "other": {"command": "x"}}
    put(store.project_dir / ".mcp.json", {"mcpServers": servers})
    async with running(store) as ui:
        await ui.open("mcp")
        await ui.press("i")
        await ui.sees("● a[b]", "● other")
        await ui.press("down", "space", "ctrl+y")
        await ui.sees("[○]", "until you approve")
        assert [server.name for server in store.mcp.list()] == ["a[b]"]
        await ui.act("space")
        await ui.sees("Run a[b]?")
        await ui.press("escape")
        await ui.sees("needs approval")
        assert not marker.exists()
        await ui.press("a")
        await ui.sees("Run a[b]?")
        await ui.press("ctrl+y")
        await ui.sees("failed", "no [/luck] today", "exited with status 2")
    assert marker.exists()


async def test_tools_are_switched_allowed_and_called(store):
    add_approved(store, "s", plain("echo", "search", "hang"))
    async with running(store) as ui:
        await ui.open("mcp")
        await ui.sees("3 of 3 on", "(as s__search)")
        await ui.press("enter")
        await ui.act("l")
        await ui.sees("always · ~")
        await ui.act("l")
        await ui.stops_seeing("always · ~")
        await ui.press("enter")
        await ui.sees("Call echo")
        await ui.type("[/12]")
        await ui.press("enter")
        await ui.sees('{"text": "[/12]"}')
        await ui.press("escape")
        await ui.act("space")
        await ui.sees("2 of 3 on")
        assert store.mcp.get("s").tools == ["search", "hang"]

        await ui.press("end", "enter")
        await ui.sees("Call hang")
        await ui.press("enter")
        await ui.sees("Waiting for the server")
        await ui.press("escape")
        await ui.act("t")
        await ui.is_told("s works, and has 3 tools")


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_testing_a_disabled_server_and_removing(store, size):
    add_approved(store, "off", plain("echo", enabled=False))
    store.mcp.add("core", {"command": "x", "builtin": True, "enabled": False})
    async with running(store, size) as ui:
        await ui.open("mcp")
        await ui.sees("○ off")
        await ui.act("t")
        await ui.sees("Does echo.")
        assert ui.app.services.hub.tools() == []
        await ui.act("d")
        await ui.sees("core · mindpane · stdio · built in")
        await ui.act("d")
        await ui.is_told("Disable it instead")
    assert [server.name for server in store.mcp.list()] == ["core"]


async def test_the_table_follows_each_agents_config_and_changes_it_there(store, home):
    notes = {"command": "notes-mcp", "env": {"TOKEN": SECRET}}
    cursor = put(home / ".cursor/mcp.json", {"mcpServers": {"notes": notes | {"theirs": 1}}})
    (home / ".codex").mkdir()
    async with running(store, (80, 24)) as ui:
        await ui.open("mcp")
        await ui.sees("mindpane  cursor  codex", "[●]", "notes · cursor")
        put(store.project_dir / ".mcp.json", {"mcpServers": {"notes": {"command": "other"}}})
        await ui.sees("●p≠", "Differs in")
        await ui.press("space", "ctrl+y")
        await ui.sees("[○≠]")
        await ui.press("space", "ctrl+y")
        await ui.sees("[●≠]")
        await ui.press("e")
        await ui.sees("Edit notes in cursor")
        fill(ui, command="notes-mcp --fast")
        await ui.press("ctrl+s")
        await ui.sees("Command   notes-mcp --fast")
        edited = notes | {"theirs": 1, "args": ["--fast"]}
        assert json.loads(cursor.read_text()) == {"mcpServers": {"notes": edited}}

        await ui.press("right", "y")
        await ui.sees("Copy notes from")
        await ui.press("ctrl+s")
        await ui.sees("Copy notes to Codex?", "+[mcp_servers.notes]")
        assert SECRET not in ui.screen
        await ui.press("ctrl+y")
        await ui.sees("notes · codex · stdio")
        await ui.press("d", "ctrl+y")
        await ui.sees("codex does not have it")


async def test_another_agents_server_starts_only_when_approved_and_shows_its_use(store, home):
    started, server = home / "started", plain("echo")
    script = f"touch {started}; exec {server['command']} {' '.join(server['args'])}"
    servers = {name: {"command": "sh", "args": ["-c", script]} for name in ("idle", "busy")}
    put(store.project_dir / ".mcp.json", {"mcpServers": servers})
    call = {"type": "tool_use", "id": "1", "name": "mcp__busy__echo", "input": {}}
    record = {"type": "assistant", "message": {"content": [call, call | {"id": "2"}]}}
    put(home / ".claude/projects/p/s.jsonl", json.dumps(record))
    store.sources.add("claude")
    async with running(store) as ui:
        await ui.open("mcp")
        await ui.sees("unused", "2 calls", "Calls     claude 0")
        await ui.press("t", "ctrl+y")
        await ui.sees("Run idle?")
        assert not started.exists()
        await ui.press("ctrl+y")
        await ui.sees("Does echo.", "unused · ~")
    assert started.exists() and store.mcp_states.all() == []


async def test_connect_shows_the_change_asks_what_to_share_and_disconnects(store, home):
    (home / ".codex/sessions").mkdir(parents=True)
    async with running(store) as ui:
        await ui.type("/connect gemini")
        await ui.press("enter")
        await ui.sees("Connect Gemini CLI?", "~/.gemini/settings.json")
        assert not (home / ".gemini").exists()
        await ui.press("ctrl+y")
        await ui.sees("Whose sessions may Gemini CLI read?")
        await ui.press("space", "ctrl+s")
        await ui.is_told("Connected Gemini CLI")
        await ui.sees("Gemini CLI · has the shared memory", "Codex · not connected")
        assert store.sources.shared_kinds() == {"mindpane", "codex"}
        await ui.type("/connect gemini")
        await ui.press("enter")
        await ui.sees("Disconnect it?")
        await ui.press("ctrl+y")
        await ui.is_told("Disconnected")
    assert not (home / ".gemini/settings.json").exists()


async def test_the_details_list_resources_and_prompts(store):
    add_approved(store, "wiki", {"command": sys.executable, "args": [SDK_SERVER, "stdio"]})
    async with running(store, (160, 60)) as ui:
        await ui.open("mcp")
        await ui.sees("wiki://home  The front page", "Prompts · 1", "review  Review a file.")
