"""Queued prompts, refusals, compactions, titles, threads in several files, and exports."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from mindpane_store.agents.claude.sessions import ClaudeSource
from mindpane_store.agents.formats.answers import users_words
from mindpane_store.agents.formats.sqlite import querying
from mindpane_store.agents.formats.tree import left_behind
from mindpane_store.model.sessions import log
from mindpane_store.model.sessions.message import Message, ToolCall
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.transcript import Tally
from support.files import put
from support.logs import claude_line, codex_message, gemini_log, gemini_message, lines

REFUSAL = "The user doesn't want to proceed with this tool use. To proceed, the user said:\n"
BRIEF = "# Handover\nCarry on.\n\n## Goal\n> Feed the zebra\n"


def prompts(messages):
    return [message.content for message in messages if message.role == "user"]


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def use(key):
    return [{"type": "tool_use", "id": key, "name": "Bash", "input": {}}]


def result(key, text, **more):
    return [{"type": "tool_result", "tool_use_id": key, "content": text, **more}]


def test_claudes_log_reads_the_same_whole_and_line_by_line(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "_WORTH_A_CURSOR", 0)
    attached = {"type": "queued_command", "prompt": "Logged twice"}
    records = [
        {"type": "summary", "summary": "Ours", "leafUuid": "j"},
        {"type": "summary", "summary": "Another log's", "leafUuid": "elsewhere"},
        claude_line("a", None, "user", "Build"),
        claude_line("b", "a", "assistant", use("1"), "r1"),
        claude_line("c", "b", "assistant", use("2"), "r1"),
        *(queue("enqueue", "Taken back"), queue("popAll", "Taken back")),
        *(queue("enqueue", "Only queued"), queue("enqueue", "Logged twice")),
        claude_line("d", "b", "user", result("1", f"{REFUSAL}Not that", is_error=True)),
        claude_line("e", "c", "user", result("2", "boom", is_error=True)),
        *(queue("remove"), queue("remove")),
        {"type": "attachment", "uuid": "f", "parentUuid": "e", "attachment": attached},
        claude_line("g", "f", "assistant", "Built", "r2"),
        {"type": "system", "subtype": "compact_boundary", "uuid": "h", "logicalParentUuid": "g"},
        *(queue("enqueue", "Ship"), queue("dequeue")),
        claude_line("i", "h", "user", "Ship"),
        claude_line("j", "i", "assistant", "Shipped", "r3"),
        claude_line("k", "a", "user", "A late side record", isMeta=True),
    ]
    source, path = ClaudeSource(tmp_path, pytest.fail), tmp_path / "c.jsonl"
    cursor, said = None, []
    for record in records:
        with path.open("a") as file:
            file.write(lines(record))
        part, whole = source.read(str(path), cursor), source.read(str(path))
        said[part.start :] = part.messages
        assert (said, part.title) == (list(whole.messages), whole.title)
        cursor = json.loads(json.dumps(part.cursor))
    assert prompts(said) == ["Build", "Not that", "Only queued", "Logged twice", "Ship"]
    assert [call.denied_by for call in said[1].tool_calls] == ["user", ""]
    assert [m.content for m in said if m.after_compaction] == ["Ship"]
    assert whole.title == "Ours"


@pytest.mark.parametrize(
    ("tool", "output", "words", "denied_by"),
    [
        ("bash", "The user rejected permission with the following feedback: No", "No", "user"),
        ("bash", "The user rejected this tool call. User feedback: Use uv", "Use uv", "user"),
        ("shell", "exec command rejected by user", "", "user"),
        ("Bash", "PreToolUse:Bash hook error: [check]: No", "", "hook"),
        ("Bash", "Permission to use Bash with command ls has been denied.", "", "rule"),
        ("bash", "ls: Permission denied", "", ""),
        ("question", 'User has answered: "A?"="x", "B?"="y". You can now go on', "x\ny", ""),
        ("ask_user", "User selected: Postgres", "Postgres", ""),
        ("ask_user", '{"answers": {"0": "Postgres"}}', "Postgres", ""),
        ("request_user_input", '{"answers": {"db": {"answers": ["SQLite"]}}}', "SQLite", ""),
        ("read", '{"answers": {"0": "A file"}}', "", ""),
    ],
)
def test_what_the_user_typed_into_a_result(tool, output, words, denied_by):
    call = ToolCall(tool, result=output)
    assert (users_words(call), call.denied_by) == (words, denied_by)


@pytest.mark.parametrize(
    ("asked", "title"),
    [
        (["Implement the following plan:\n\n# Plan: Cache prices\n\n## Context"], "Cache prices"),
        (["Implement the following plan:\n# Plan\n## Context\nIt is slow"], "It is slow"),
        ([BRIEF], "Feed the zebra"),
        (["Read the hand-over in /tmp/h.md and carry on that work."], "Feed the zebra"),
        (["/review 12"], "/review 12 on fix-dates"),
        (["/review the parser"], "/review the parser"),
    ],
)
def test_a_title_says_what_the_work_was(asked, title):
    numbered = "".join(f"{n:4}\t{line}\n" for n, line in enumerate(BRIEF.splitlines()))
    read = Message("assistant", "", tool_calls=(ToolCall("read", result=numbered),))
    tally = Tally.of([*(Message("user", text) for text in asked), read])
    assert tally.title(Transcript("s", "s", branch="fix-dates")) == title


def test_a_codex_thread_in_two_files_is_one_session(store, home):
    thread, rollout = (f"0199aaaa-0000-7000-8000-00000000000{n}" for n in (1, 2))

    def write(name, day, first, texts, **meta):
        header = {"type": "session_meta", "payload": {"id": thread, **meta}}
        records = [header, *(codex_message("user", text) for text in texts)]
        stamped = (
            record | {"ordinal": n, "timestamp": f"2026-03-0{day}T10:00:0{n}Z"}
            for n, record in enumerate(records, first)
        )
        name = f"2026/03/0{day}/rollout-2026-03-0{day}T10-00-00-{name}.jsonl"
        return put(home / ".codex/sessions" / name, lines(*stamped))

    first = write(thread, 1, 0, ["Kept", "Mistaken", "Worse"])
    base = {"thread_id": thread, "end_ordinal_exclusive": 2}
    write(f"{thread}_{rollout}", 2, 2, ["Edited"], history_base=base)
    store.sources.add("codex")
    assert [row.id for row in store.sessions.list()] == [thread]
    assert prompts(store.sessions.get(thread).messages) == ["Kept", "Edited"]
    first.unlink()
    assert "which is missing" in store.sessions.get(thread).problems[0]


def test_geminis_compression_keeps_each_turn_once_and_can_be_rewound(store, home):
    texts = ["A", "a", "B", "b", "<state_snapshot/>", "Got it. Thanks for the additional context!"]
    said = [
        gemini_message(str(n), ("user", "gemini")[n % 2], text)
        for n, text in enumerate([*texts, "B", "b"])
    ]
    records = [*said, {"$patch": {"removeIds": [*"0123"]}}, gemini_message("8", "user", "C")]
    gemini_log(home, "g1", *records)
    gemini_log(home, "g2", *records, {"$rewindTo": "6"})
    store.sources.add("gemini")
    whole = store.sessions.get("g1").messages
    assert [m.content + "*" * m.after_compaction for m in whole] == [*"AaBb", "C*"]
    assert [m.content for m in store.sessions.get("g2").messages] == ["A", "a"]


@pytest.mark.parametrize(
    ("last", "left"),
    [
        ({"type": "leaf", "parent": "c", "targetId": "a"}, {1, 2}),
        ({"type": "system", "subtype": "custom_title", "parent": "a"}, set()),
        ({"type": "system", "subtype": "rewind", "parent": "a"}, {1, 2}),
    ],
)
def test_only_a_rewind_leaves_a_branch_behind(last, left):
    records = [{"id": "a"}, {"id": "b", "parent": "a"}, {"id": "c", "parent": "b"}]
    numbered = [(None, 0, record) for record in [*records, last | {"id": "d"}]]
    assert left_behind(numbered, "id", "parent") == left


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_a_nested_and_split_export_keeps_the_words_in_its_markers(store, tmp_path, warnings):
    def chats(name, text):
        body = {"author": {"role": "assistant"}, "content": {"content_type": "text", "text": text}}
        return json.dumps([{"id": name, "mapping": {"n": {"message": body}}}])

    marked = 'In \ue200entity\ue202["city","Oslo",0]\ue201.\ue200cite\ue202turn0search1\ue201'
    inner = {"conversations-0.json": chats("one", marked), "conversations-1.json": chats("no", "")}
    (folder := tmp_path / "export").mkdir()
    (folder / "1.zip").write_bytes(zipped({"Activity/Conversations.zip": zipped(inner)}))
    (folder / "2.zip").write_bytes(zipped({"conversations.json": chats("two", "Hello")}))
    (folder / "3.zip").write_bytes(zipped({"users.json": "[]"}))
    store.sources.add("chatgpt", folder)
    assert sorted(row.id for row in store.sessions.list()) == ["one", "two"]
    assert store.sessions.get("one").messages[0].content == "In Oslo."
    assert not warnings


@pytest.mark.parametrize("mode", ["delete", "persist", "truncate"])
def test_an_unfinished_transaction_is_not_read(tmp_path, mode):
    def values():
        return querying(path, lambda db: db.execute("SELECT DISTINCT a FROM t").fetchall())

    with closing(sqlite3.connect(path := str(tmp_path / "db"), isolation_level=None)) as writer:
        writer.executescript(
            f"PRAGMA journal_mode={mode}; PRAGMA cache_size=5; CREATE TABLE t(a, b)"
        )
        writer.execute("BEGIN")
        writer.executemany("INSERT INTO t VALUES ('old', zeroblob(2000))", [()] * 100)
        writer.executescript("BEGIN; UPDATE t SET a = 'new'")
        assert values() == [("old",)]
        writer.execute("COMMIT")
        assert values() == [("new",)]


def test_a_copy_with_no_times_wins_only_if_it_is_fuller(store, tmp_path):
    def write(folder, count, **fields):
        records = [claude_line(f"u{n}", None, "user", folder) for n in range(count)]
        timed = (
            r | {"timestamp": f"2026-03-01T10:00:0{n}Z"} | fields for n, r in enumerate(records)
        )
        put(tmp_path / folder / "projects/p" / f"{'c' * 20}.jsonl", lines(*timed))
        store.sources.add("claude", tmp_path / folder)
        return [row.title for row in store.sessions.list()]

    write("dated", 2)
    assert write("undated", 2, timestamp=None) == ["dated"]
    assert write("longer", 3, timestamp=None) == ["longer"]
