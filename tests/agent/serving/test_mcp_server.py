import json
import os
import re
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.types import Implementation

from mindpane_agent.servers.mcp.paging import PAGE_CHARACTERS
from mindpane_agent.servers.mcp.server import MemoryServer
from support.files import put, snapshot

KEY = "sk-live0123456789ABCDEFghij"
CALLER = Implementation(name="some-agent", version="1")
WRITERS = {"append_project_memory", "replace_project_memory", "append_system_context", "kv_set"}


@asynccontextmanager
async def real_server(tmp_path, *options, mode="auto"):
    arguments = ["-m", "mindpane", "mcp", "serve", *options]
    process = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    with (tmp_path / "stderr").open("w") as errors:
        async with Client(stdio_client(process, errors), client_info=CALLER, mode=mode) as client:
            yield client
    assert (tmp_path / "stderr").read_text() == ""


def connected(store):
    return Client(MemoryServer(store), client_info=CALLER)


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    block, *notes = result.content
    assert not notes or block.text == "[]"
    assert result.is_error == fails, block.text
    assert len(block.text) < PAGE_CHARACTERS + 200
    return block.text


async def all_pages(client, tool, **arguments):
    whole, offset = "", 0
    while True:
        text = await call(client, tool, offset=offset, **arguments)
        if not (more := re.search(r"\n\[\d+ more characters.*offset=(\d+)\.\]\Z", text)):
            return whole + text
        whole, offset = whole + text[: more.start()], int(more[1])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_shares_the_memory(store, tmp_path, mode):
    store.sessions.append("s1", "user", "Why do walruses have tusks?")
    store.context.append("Answer briefly")
    async with real_server(tmp_path, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == WRITERS
        assert all(tool.description for tool in tools)

        found = await client.call_tool("search", {"query": "walruses"})
        (hit,) = json.loads(found.content[0].text)
        assert found.structured_content == {"result": [hit]}
        assert hit.keys() >= {"kind", "id", "title", "source", "snippet"}
        assert "have tusks?" in await call(client, "read_session", id=hit["id"])
        assert await call(client, "read_system_context") == "Answer briefly\n"

        await call(client, "append_project_memory", text="The port is 8080")
        await call(client, "replace_project_memory", old_text="8080", new_text="9000")
        assert re.fullmatch(r"- \d{4}-\d\d-\d\d: The port is 9000\n", store.memory.read())
        assert await call(client, "read_project_memory") == store.memory.read()
        resource = await client.read_resource("mindpane://memory")
        assert resource.contents[0].text == store.memory.read()

        await call(client, "kv_set", key="k", value={"a": [1]}, ttl=600)
        assert json.loads(await call(client, "kv_get", key="k")) == {"a": [1]}
        assert store.storage.get("k").ttl == 600
    for path in (store.memory.path, store.storage.path):
        authors = {v.author for v in store.history.versions(path) if v.size is not None}
        assert authors == {"some-agent via MCP"}


async def test_a_value_keeps_its_type(store):
    async with connected(store) as client:
        for value in ("null", "[1]", '{"a": 1}', "true", "7", None, [1], {"a": "null"}, True, 7):
            await call(client, "kv_set", key="k", value=value)
            assert repr(store.storage.get("k").value) == repr(value)
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert "type" not in tools["kv_set"].input_schema["properties"]["value"]


async def test_read_only_hides_and_refuses_the_writers(store, tmp_path):
    async with real_server(tmp_path, "--read-only") as client:
        tools = (await client.list_tools()).tools
        assert "search" in {tool.name for tool in tools}
        assert not WRITERS & {tool.name for tool in tools}
        await call(client, "append_project_memory", text="x", fails=True)
        assert "empty" in await call(client, "read_project_memory")
        assert await call(client, "search", query="anything") == "[]"
    assert not store.data_dir.exists()
    assert not snapshot(store.project_dir, internal=True)


async def test_a_standing_instruction_always_waits_in_the_inbox(store):
    async with connected(store) as client:
        assert "inbox" in await call(client, "append_system_context", text="Use tabs")
    assert not store.context.exists()
    (waiting,) = store.inbox.list()
    assert waiting.author == "some-agent via MCP"
    store.inbox.accept(waiting.id)
    assert store.context.read() == "Use tabs\n"


async def test_under_review_every_write_waits(store):
    store.memory.write("port 8080\n")
    async with connected(store) as client:
        store.settings.set("memory.review", True)
        await call(client, "append_project_memory", text="Be strict", agent="reviewer")
        await call(client, "replace_project_memory", old_text="8080", new_text="9000")
        await call(client, "replace_project_memory", old_text="absent", new_text="x", fails=True)
        await call(client, "kv_set", key="k", value=1)
    assert (store.memory.read(), store.memory.agents()) == ("port 8080\n", [])
    assert store.storage.get("k") is None
    for waiting in store.inbox.list():
        store.inbox.accept(waiting.id)
    assert (store.memory.read(), store.storage.get("k").value) == ("port 9000\n", 1)
    assert "Be strict" in store.memory.agent("reviewer").read()


async def test_a_mistaken_call_is_explained_and_changes_nothing(store, tmp_path):
    store.memory.write("aaa b\n")
    before = snapshot(tmp_path)
    async with connected(store) as client:
        for tool, arguments, reason in [
            ("replace_project_memory", {"old_text": "aa", "new_text": ""}, "more than once"),
            ("replace_project_memory", {"old_text": "z", "new_text": ""}, "not in the file"),
            ("replace_project_memory", {"old_text": "", "new_text": "x"}, "empty"),
            ("append_project_memory", {"text": " "}, "no text"),
            ("append_project_memory", {"text": "x" * 30_000}, "at most"),
            ("append_project_memory", {"text": "x", "agent": "../x"}, "cannot be used"),
            ("append_system_context", {"text": ""}, "no text"),
            ("read_project_memory", {"offset": 99}, "only 6 characters"),
            ("kv_get", {"key": "none"}, "no value"),
            ("kv_set", {"key": "k", "value": "x" * 2**21}, "1 MiB"),
        ]:
            assert reason in await call(client, tool, fails=True, **arguments)
    assert snapshot(tmp_path) == before


async def test_results_are_bounded_and_all_of_a_long_text_can_be_reached(store):
    store.memory.write("".join(f"fact {number}\n" for number in range(6000)))
    store.sessions.append("long", "user", "é" * 50_000 + "the end")
    for number in range(30):
        put(store.data_dir / f"sessions/{number}.json", {"title": "t" * 5000, "messages": []})
    async with connected(store) as client:
        assert await all_pages(client, "read_project_memory") == store.memory.read()
        assert "é" * 50_000 + "the end" in await all_pages(client, "read_session", id="long")
        assert json.loads(await call(client, "list_sessions", limit=100))


async def test_secrets_are_masked_and_a_mask_is_never_written_back(store):
    store.sessions.append("s", "user", f"walrus {KEY}")
    store.storage.set("service", {"url": "walrus", "api_key": KEY})
    async with connected(store) as client:
        for text in [
            await call(client, "read_session", id="s"),
            await call(client, "list_sessions"),
            await call(client, "search", query="walrus"),
            await call(client, "recall", question="Which walruses?", budget=500),
            value := await call(client, "kv_get", key="service"),
        ]:
            assert "walrus" in text
            assert KEY[:12] not in text
        await call(client, "kv_set", key="service", value=json.loads(value), fails=True)
    assert store.storage.get("service").value["api_key"] == KEY


async def test_a_source_that_is_not_shared_is_out_of_reach(store, home):
    line = {"type": "user", "uuid": "u", "message": {"role": "user", "content": "a walrus"}}
    line["cwd"] = str(store.project_dir)
    put(home / ".claude/projects/p/theirs.jsonl", json.dumps(line) + "\n")
    store.sources.add("claude")
    (row,) = store.sessions.list()
    async with connected(store) as client:
        assert await call(client, "search", query="walrus") == "[]"
        assert await call(client, "recall", question="walrus") == "[]"
        assert await call(client, "list_sessions") == "[]"
        empty = await client.call_tool("recall", {"question": "walrus"})
        assert "mindpane sources share claude" in empty.content[1].text
        await call(client, "read_session", id=row.id, fails=True)
        store.sources.share("claude")
        assert "a walrus" in await call(client, "read_session", id=row.id)


async def test_each_memory_file_is_a_resource(store):
    async with connected(store) as client:
        store.context.write("Be brief")
        store.memory.agent("code reviewer é").write("Be strict")
        uris = [str(resource.uri) for resource in (await client.list_resources()).resources]
        texts = [(await client.read_resource(uri)).contents[0].text for uri in uris]
        assert texts == ["", "Be brief", "Be strict"]
        with pytest.raises(MCPError):
            await client.read_resource("mindpane://memory/agent/..%2Fsystem-context")


async def test_memory_is_served_masked_and_a_secret_cannot_be_guessed_or_overwritten(store):
    text = f"{'x' * (PAGE_CHARACTERS - 20)} {KEY} is for port 80\n"
    for file in (store.memory, store.memory.agent("coder"), store.context):
        file.write(text)
    async with connected(store) as client:
        for tool in ("read_project_memory", "read_system_context"):
            assert await all_pages(client, tool) == text.replace(KEY, "[redacted]")
        for resource in (await client.list_resources()).resources:
            assert KEY[:10] not in (await client.read_resource(resource.uri)).contents[0].text
        answers = {
            await call(client, "replace_project_memory", old_text=old, new_text="", fails=True)
            for old in (KEY[:10], KEY[:9] + "?", "[redacted] is")
        }
        assert len(answers) == 1
        await call(client, "replace_project_memory", old_text="port 80", new_text="port 90")
    assert store.memory.read() == text.replace("port 80", "port 90")
