"""Every route to an agent or an API client stops at the project."""

import asyncio
import json
from contextlib import aclosing

import pytest
from mcp import Client

from mindpane_agent.chat.prompt import build_prompt
from mindpane_agent.servers.http.events import ChangeFeed
from mindpane_agent.servers.mcp.server import MemoryServer
from mindpane_agent.tools.own import own_tools
from mindpane_store import Message, StoreError
from support.api import in_process
from support.files import put
from support.logs import chat, claude_line, claude_log, lines

HERE = {"ownhere", "theirshere", "subfolder", "runhere"}
OWN_ELSEWHERE = {"ownother", "ownnowhere", "topicnote"}
THEIRS_ELSEWHERE = {"theirsother", "nested", "keptcopy", "strayrun", "runofother", "othersnote"}
HIDDEN = {"ownhidden", "theirshidden", "runofhidden"}
ALL = HERE | OWN_ELSEWHERE | THEIRS_ELSEWHERE | HIDDEN


@pytest.fixture
def history(store, home, tmp_path):
    """Each session and note says "walrus" and its own name."""
    here, other = store.project_dir, tmp_path / "project-two"
    for repository in (other, here / "vendor"):
        (repository / ".git").mkdir(parents=True)
    for name, folder in {
        "ownhere": here,
        "ownhidden": here,
        "ownother": other,
        "ownnowhere": "",
    }.items():
        chat(store.data_dir, f"s-{name}", f"walrus {name}", project=str(folder))
    places = {"theirshere": here, "theirshidden": here, "subfolder": here / "src"}
    places |= {"theirsother": other, "nested": here / "vendor", "keptcopy": other}
    logs = {n: claude_log(home, f"s-{n}", f"walrus {n}", cwd=str(f)) for n, f in places.items()}
    for name, parent, folder in (
        ("runhere", "theirshere", here),
        ("strayrun", "theirshere", other),
        ("runofother", "theirsother", here),
        ("runofhidden", "theirshidden", here),
    ):
        line = claude_line("u", None, "user", f"walrus {name}", cwd=str(folder), isSidechain=True)
        put(logs[parent].with_suffix("") / f"subagents/agent-{name}.jsonl", lines(line))
    put(store.data_dir / "memory/topics/health.md", "walrus topicnote\n")
    put(other / "CLAUDE.md", "walrus othersnote\n")
    store.sources.add_and_share(["claude"])
    store.sources.set_keep_copies("claude")
    store.sources.keep_copies()
    logs["keptcopy"].unlink()
    hits = store.search.query("walrus", 100)
    assert names_in(hit.snippet for hit in hits) == ALL
    for name in ("s-ownhidden", "s-theirshidden"):
        store.sessions.hide(name)
    return [hit.id for hit in hits if hit.kind == "session"]


def names_in(texts):
    text = " ".join(texts)
    return {name for name in ALL if name in text}


async def served(store, ids):
    """What comes back from each route, less the ids that the caller gave."""
    questions = "walrus", "walrus project:two", ""
    calls = [("search", {"query": q, "limit": 100}) for q in questions]
    calls += [("recall", {"question": "walrus"}), ("list_sessions", {})]
    calls += [("read_session", {"id": given}) for given in (*ids, "s-", "s-o", "s-t", "a")]
    async with Client(MemoryServer(store)) as client:
        over_mcp = [
            (await client.call_tool(tool, given)).content[0].text.replace(repr(given.get("id")), "")
            for tool, given in calls
        ]
    api = in_process(store)
    routes = ["sessions", "recall?q=walrus", *(f"search?q={q}&limit=100" for q in questions)]
    over_http = [api.get(f"/api/v1/{route}").text for route in routes]
    for given in (*ids, "s-", "s-o", "s-t"):
        over_http.append(api.get(f"/api/v1/sessions/{given}").text.replace(repr(given), ""))
    assert names_in(over_mcp) == names_in(over_http)
    return names_in(over_mcp)


async def test_a_share_stops_at_the_project_until_it_is_widened(history, store, cli):
    assert await served(store, history) == HERE
    cli("sources", "share", "claude", "--all-projects")
    assert await served(store, history) == HERE | THEIRS_ELSEWHERE
    assert names_in([store.brief()]) == HERE - {"runhere"}
    cli("sources", "share", "mindpane", "--all-projects")
    assert await served(store, history) == ALL - HIDDEN
    store.sources.share("claude")
    store.sources.share("mindpane", False)
    assert await served(store, history) == HERE


def test_connect_widens_only_when_asked(history, store, cli):
    cli("connect", "claude", "--yes")
    cli("connect", "claude", "--all-projects", "--dry-run")
    assert not store.sources.scope().all_projects
    cli("connect", "claude", "--yes", "--all-projects")
    assert store.sources.scope().all_projects == {"claude", "mindpane"}


async def test_only_the_assistant_has_the_notes_of_no_project(history, store, model):
    personal = HERE | {"ownnowhere", "topicnote"}
    assert names_in([build_prompt(store, [Message("user", "walrus")]).system]) == personal
    for is_worker, wanted in ((False, personal), (True, HERE)):
        search = own_tools(store, worker=is_worker)[0]
        assert names_in([await search.run({"query": "walrus"})]) == wanted
    model.say("Hello")
    asked = {"messages": [{"role": "user", "content": "walrus"}]}
    in_process(store).post("/v1/chat/completions", json=asked).raise_for_status()
    assert names_in(map(str, model.requests)) == HERE


def test_a_fork_stays_in_the_project_of_its_original(history, store):
    forks = [store.sessions.fork(name) for name in ("s-theirshere", "s-theirsother")]
    shared = {row.id for row in store.sources.shared_sessions()}
    assert [fork in shared for fork in forks] == [True, False]


def test_nothing_is_served_while_the_hidden_ones_are_not_known(store):
    store.sessions.append("s", "user", "walrus")
    put(store.data_dir / "session-labels.json", '{"s": {"hidden": tr')
    with pytest.raises(StoreError, match=r"session-labels\.json"):
        store.sources.shared_session("s")


def test_a_grant_of_the_first_release_is_for_the_project(store, home):
    claude_log(home, "here", "walrus", cwd=str(store.project_dir))
    claude_log(home, "there", "walrus")
    grant = {"path": str(home / ".claude"), "morePaths": [], "shared": True}
    put(store.sources.grants_path, {str(store.data_dir): {"claude": grant}})
    assert [row.id for row in store.sources.shared_sessions()] == ["here"]


async def test_events_name_only_what_is_served(history, store):
    feed, named = ChangeFeed(store), set()
    await feed.start()
    try:
        async with aclosing(feed.events()) as events, asyncio.timeout(30):
            await anext(events)
            for name in ("s-ownother", "s-ownhidden"):
                store.sessions.append(name, "user", "More")
            put(store.data_dir / "memory/topics/divorce.md", "More\n")
            for name in ("s-ownnowhere", "s-ownhere"):
                (store.data_dir / f"sessions/{name}.json").unlink()
            for last in ("sessions/s-ownhere.json", "sessions/new.json"):
                while last not in named:
                    named.add(json.loads((await anext(events)).partition("data: ")[2])["path"])
                store.sessions.append("new", "user", "Hello")
    finally:
        await feed.stop()
    assert {path for path in named if "/" in path} == {
        "sessions/s-ownhere.json",
        "sessions/new.json",
    }
