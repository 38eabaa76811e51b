import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store.agents.registry import source_type
from mindpane_store.model.sessions import log as log_module
from mindpane_store.model.sessions.session import Session
from support.files import put, snapshot
from support.logs import (
    claude_line,
    claude_log,
    codex_item,
    codex_log,
    codex_message,
    gemini_log,
    gemini_message,
    lines,
)


@pytest.fixture(autouse=True, params=["held", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(log_module, "_FITS_IN_MEMORY", 0)


def said(store, session_id):
    session = store.sessions.get(session_id)
    rows = [*store.sessions.list(), *store.sessions.list(archived=True)]
    row = next(row for row in rows if row.id == session_id)
    assert (row.title, row.message_count) == (session.title, session.message_count)
    return [(message.role, message.content) for message in session.messages]


def claude(store, home, *records):
    put(home / ".claude/projects/-srv-shop/c1.jsonl", lines(*records))
    store.sources.add("claude")
    return said(store, "c1")


def test_claude_joins_a_reply_and_matches_results_in_any_order(store, home):
    def use(name):
        return [{"type": "tool_use", "id": name, "name": "Read", "input": {"path": name}}]

    def result(name):
        return [{"type": "tool_result", "tool_use_id": name, "content": f"text of {name}"}]

    assert claude(
        store,
        home,
        claude_line("1", None, "user", "Compare them"),
        claude_line("2", "1", "assistant", [{"type": "thinking", "thinking": "hm"}], "m1"),
        claude_line("3", "2", "assistant", [{"type": "text", "text": "Reading."}], "m1"),
        claude_line("4", "3", "assistant", use("a"), "m1"),
        claude_line("5", "4", "assistant", use("b"), "m1"),
        claude_line("6", "5", "user", result("b")),
        claude_line("7", "4", "user", result("a")),
        claude_line("8", "7", "assistant", "They differ.", "m2"),
    ) == [("user", "Compare them"), ("assistant", "Reading."), ("assistant", "They differ.")]
    session = store.sessions.get("c1")
    assert [call.result for call in session.messages[1].tool_calls] == ["text of a", "text of b"]
    assert (session.source, session.model, session.project) == ("claude", "opus", "/srv/shop")


def test_claude_follows_the_branch_in_force_through_skipped_lines(store, home):
    assert claude(
        store,
        home,
        claude_line("1", None, "user", "first"),
        claude_line("2", "1", "user", "abandoned"),
        {"type": "attachment", "uuid": "3", "parentUuid": "1"},
        claude_line("4", "3", "user", "hidden", isMeta=True),
        claude_line("5", "4", "user", "<command-name>/clear</command-name>"),
        claude_line("6", "5", "assistant", "overloaded", isApiErrorMessage=True),
        claude_line("7", "6", "user", "second"),
        {"type": "system", "uuid": "8", "parentUuid": None, "logicalParentUuid": "7"},
        claude_line("9", "8", "user", "The story so far", isCompactSummary=True),
        claude_line("10", "lost", "user", "third"),
        claude_line("11", "1", "user", "a subagent", isSidechain=True),
    ) == [("user", "first"), ("user", "second"), ("system", "The story so far"), ("user", "third")]


def test_claude_leaves_out_the_reply_that_it_writes_itself_on_a_resume(store, home):
    filler = claude_line("2", "1", "assistant", "No response requested.")
    filler["message"]["model"] = "<synthetic>"
    assert claude(
        store,
        home,
        claude_line("1", None, "user", "first"),
        filler,
        claude_line("3", "2", "user", "second"),
        claude_line("4", "3", "assistant", "No response requested."),
    ) == [("user", "first"), ("user", "second"), ("assistant", "No response requested.")]


def test_claude_titles_in_order_of_preference(store, home):
    titles = [
        {"type": "custom-title", "customTitle": "Mine"},
        {"type": "ai-title", "aiTitle": "Made up"},
        {"type": "summary", "summary": "Summed up"},
    ]
    for start, expected in enumerate(["Mine", "Made up", "Summed up", "The prompt"]):
        claude(store, home, claude_line("1", None, "user", "The prompt"), *titles[start:])
        assert store.sessions.list()[0].title == expected


def test_odd_records_are_counted_and_damage_is_shown(store, home):
    log = claude_log(home, "c1", "half \ud83d pair")
    odd = lines({"type": "novel"}, {"type": ["user"]}, {"type": "user", "message": 3})
    log.write_text(log.read_text() + odd + '{"type": "us')
    put(log.with_name("agent-1.jsonl"), lines(claude_line("1", None, "user", "Warm up")))
    put(log.with_name("empty.jsonl"), "")
    store.sources.add("claude")
    assert said(store, "c1") == [("user", "half \ufffd pair")]
    (status,) = store.sources.status()
    assert (status.sessions, status.damaged, status.unknown_records) == (2, 2, 3)


def test_codex_reads_each_text_once_and_skips_the_harness(store, home):
    codex_log(
        home,
        "x1",
        {"type": "turn_context", "payload": {"model": "gpt-5"}},
        codex_message("developer", "rules"),
        codex_message("user", "<environment_context>cwd</environment_context>"),
        codex_message("user", "# AGENTS.md instructions"),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "List"}},
        codex_message("user", "List"),
        codex_item("function_call", call_id="1", name="shell", arguments='{"cmd":"ls"}'),
        codex_item("function_call_output", call_id="1", output="a.txt"),
        codex_message("assistant", "One file."),
    )
    store.sources.add("codex")
    assert said(store, "x1") == [("user", "List"), ("assistant", "One file.")]
    session = store.sessions.get("x1")
    assert (session.model, session.project) == ("gpt-5", "/srv/api")
    assert session.messages[1].tool_calls[0].result == "a.txt"
    put(home / ".codex/session_index.jsonl", lines({"id": "x1", "thread_name": "Inventory"}))
    assert [hit.title for hit in store.search.query("inventory")] == ["Inventory"]


def test_codex_reads_compressed_and_archived_logs(store, home):
    log = codex_log(home, "x1", codex_message("user", "old news"), folder="archived_sessions")
    put(log.with_suffix(".jsonl.zst"), zstandard.compress(log.read_bytes()))
    put(log.with_name("rollout-bad.jsonl.zst"), b"not zstandard")
    log.unlink()
    store.sources.add("codex")
    assert said(store, "x1") == [("user", "old news")]
    assert sorted(row.damaged for row in store.sessions.list(archived=True)) == [False, True]


def test_gemini_is_replayed(store, home):
    call = {
        "name": "ls",
        "args": {},
        "result": [{"functionResponse": {"response": {"output": "a"}}}],
    }
    log = gemini_log(
        home,
        "g1",
        gemini_message("0", "user", "replaced by $set"),
        {"$set": {"messages": [gemini_message("1", "user", "<session_context>x")]}},
        gemini_message("2", "user", "Hello"),
        gemini_message("3", "gemini", "draft"),
        gemini_message("4", "user", "Thanks"),
        gemini_message("3", "gemini", "Hi", model="flash", toolCalls=[call]),
        gemini_message("5", "user", "undone"),
        gemini_message("6", "gemini", "undone too"),
        {"$rewindTo": "5"},
        gemini_message("7", "info", "Switched model"),
        {"$set": {"summary": "Greetings"}},
    )
    put(log.with_suffix(".json"), {"sessionId": "g1", "messages": []})
    put(home / ".gemini/projects.json", {"projects": {"/srv/blog": "blog"}})
    store.sources.add("gemini")
    assert said(store, "g1") == [("user", "Hello"), ("assistant", "Hi"), ("user", "Thanks")]
    (row,) = store.sessions.list()
    assert (row.title, row.model, row.project) == ("Greetings", "flash", "/srv/blog")
    assert store.sessions.get("g1").messages[1].tool_calls[0].result == "a"


def test_gemini_reads_its_old_form_and_project_marker(store, home):
    old = {"sessionId": "g0", "messages": [gemini_message("1", "user", "Hello")]}
    put(home / ".gemini/tmp/abc/chats/session-old.json", json.dumps(old))
    put(home / ".gemini/tmp/abc/.project_root", "/srv/old\n")
    store.sources.add("gemini")
    assert said(store, "g0") == [("user", "Hello")]
    assert store.sessions.get("g0").project == "/srv/old"


def test_a_long_run_is_indexed_with_no_turn_lost_or_doubled(store):
    turns = [{"request": f"ask{n}", "response": f"reply{n}"} for n in range(260)]
    records = [{"sessionID": "r", "turns": turns[:end]} for end in (250, 260)]
    put(store.data_dir / "sessions/r.jsonl", lines(*records))
    assert len(said(store, "r")) == 520
    assert [hit.position for hit in store.search.query("reply259")] == [519]


@pytest.mark.parametrize(("kind", "count"), [("claude", 4), ("codex", 3), ("gemini", 4)])
def test_the_public_samples_open_unchanged(store, sample, tmp_path, kind, count):
    sample("public")
    before = snapshot(tmp_path / "public", internal=True)
    store.sources.add(kind, tmp_path / "public" / kind)
    rows = store.sessions.list(source=kind)
    assert len(rows) == count
    assert all(said(store, row.id) and not row.damaged for row in rows)
    assert snapshot(tmp_path / "public", internal=True) == before


def spoilt(value):
    """The value, with any part of it replaced by JSON of another kind."""
    junk = st.sampled_from([None, 0, -1e300, True, "", "2Z", [], [[]], {}, [{}], {"text": 1}])
    if isinstance(value, dict):
        whole = st.fixed_dictionaries({key: spoilt(item) for key, item in value.items()})
    elif isinstance(value, list):
        whole = st.tuples(*map(spoilt, value)).map(list)
    else:
        whole = st.just(value)
    return st.integers(0, 5).flatmap(lambda n: junk if n == 5 else whole)


RECORDS = {
    "claude": [
        claude_line("1", "2", "assistant", [{"type": "tool_use", "id": "a", "input": {}}], "m"),
        claude_line("2", "1", "user", [{"type": "tool_result", "tool_use_id": "a", "content": []}]),
        claude_line("3", "3", "user", [{"type": "text", "text": "hi"}]),
        {"type": "summary", "summary": "s"},
    ],
    "codex": [
        {"type": "session_meta", "payload": {"id": "x", "cwd": "/", "timestamp": "2026-01-01"}},
        codex_message("user", "hi"),
        codex_item("function_call", call_id="1", name="shell", arguments="{}"),
        codex_item("function_call_output", call_id="1", output={"content": "a"}),
    ],
    "gemini": [
        {"sessionId": "g", "startTime": "2026-01-01"},
        gemini_message("1", "gemini", "hi", toolCalls=[{"name": "ls", "result": [{}]}]),
        {"$set": {"messages": [gemini_message("2", "user", "hi")], "summary": "s"}},
        {"$rewindTo": "1"},
    ],
}


@pytest.mark.parametrize("kind", RECORDS)
def test_no_drift_in_a_log_breaks_its_reader(tmp_path, kind):
    @given(st.lists(st.one_of(*map(spoilt, RECORDS[kind])), max_size=5))
    def read(records):
        path = put(tmp_path / "log.jsonl", lines(*records))
        transcript = source_type(kind)(tmp_path, print).read(str(path))
        session = Session.of(transcript, "x", kind, is_pinned=False)
        assert all(message.content or message.tool_calls for message in session.messages)

    read()
