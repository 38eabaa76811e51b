"""What the catalogue relies on from every source, built in or added by a package."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path
from zlib import crc32

import pytest

from mindpane_store import Message, Store
from mindpane_store.agents import registry
from mindpane_store.model.sessions import log
from mindpane_store.state.sessions.own_source import OwnSource
from support import agent_logs
from support.agent_logs import ROLES, append
from support.files import put, snapshot
from support.indexing import found, settle
from support.logs import STAMP, claude_line, codex_message, gemini_message
from support.waiting import wait_until


def chat(folder, name, n, text):
    path = folder / "sessions" / f"{name}.json"
    before = json.loads(path.read_text())["messages"] if n else []
    message = {"role": ROLES[n % 2], "content": text, "timestamp": STAMP}
    return put(path, {"id": name, "messages": [*before, message]})


def run(folder, name, n, text):
    turn = {"n": n // 2 + 1, ("request", "response")[n % 2]: text, "ts": STAMP}
    return append(folder / "sessions" / f"{name}.jsonl", {"sessionID": name, "turns": [turn]})


def polpo(folder, name, n, text):
    record = {"role": ROLES[n % 2], "content": text, "ts": STAMP}
    return append(folder / "sessions" / f"{name}.jsonl", record)


def claude(folder, name, n, text):
    record = claude_line(f"u{n}", f"u{n - 1}" if n else None, ROLES[n % 2], text)
    return append(folder / "projects" / "-srv-shop" / f"{name}.jsonl", record)


def codex(folder, name, n, text):
    header = [] if n else [{"type": "session_meta", "payload": {"id": name}}]
    path = folder / "sessions/2026/03/01" / f"rollout-2026-03-01T10-00-00-{name}.jsonl"
    return append(path, *header, codex_message(ROLES[n % 2], text))


def gemini(folder, name, n, text):
    header = [] if n else [{"sessionId": name}]
    message = gemini_message(f"m{n}", ("user", "gemini")[n % 2], text)
    return append(folder / "tmp/blog/chats" / f"session-{name}.jsonl", *header, message)


def jotter(folder, name, n, text):
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / "jotter.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS chats (id PRIMARY KEY, title, folder)")
        columns = "number INTEGER PRIMARY KEY, chat, role, text, time"
        database.execute(f"CREATE TABLE IF NOT EXISTS lines ({columns})")
        database.execute("INSERT OR IGNORE INTO chats VALUES (?, '', '/srv/jot')", [name])
        row = name, ROLES[n % 2], text, 1.79e9 + n
        database.execute("INSERT INTO lines VALUES (NULL, ?, ?, ?, ?)", row)
    return folder / "jotter.db"


WRITERS = [
    *(("mindpane", write) for write in (chat, run, polpo)),
    *(("polyclaw", chat), ("construct", run)),
    *(("claude", claude), ("codex", codex), ("gemini", gemini), ("jotter", jotter)),
    *agent_logs.WRITERS,
]
UNTIMED = "cursor", "hermes_files", "zed"
READ_WHOLE = "chat", "opencode_files", "goose_files", "hermes_files", "droid", "cline", "task"
AIDER_IDS = {"a": "walrus", "b": "narwhal", "c": "new"}


@pytest.fixture(autouse=True)
def small_cursors(jotter_plugin, monkeypatch):
    monkeypatch.setattr(log, "_WORTH_A_CURSOR", 0)


class Subject:
    def __init__(self, store, folder, kind, write):
        self.kind, self.write, self.counts = kind, write, {}
        self.folder = store.data_dir if kind == "mindpane" else folder
        self.say("a", "walrus")
        self.say("b", "narwhal")
        if kind == "mindpane":
            self.source = OwnSource(store.sessions.places.own)
        else:
            self.source = store.sources.open(store.sources.add(kind, folder))

    def say(self, name, text):
        self.counts[name] = self.counts.get(name, -1) + 1
        return self.write(self.folder, name, self.counts[name], text)

    def id(self, name):
        """Aider's sessions have no ids, so they are known by their starts and first prompts."""
        is_made_up = self.kind == "aider"
        return (
            f"aider-20260301-100000-{crc32(AIDER_IDS[name].encode()):08x}" if is_made_up else name
        )

    def settled(self):
        wait_until(lambda: self.source.changes({}) == self.source.changes({}))
        return self.source.changes({})

    def address(self, name):
        return next(address for address in self.settled() if self.read(address).id == self.id(name))

    def read(self, address, cursor=None):
        transcript = self.source.read(address, json.loads(json.dumps(cursor)))
        transcript.messages = list(transcript.messages)
        return transcript


@pytest.fixture(params=WRITERS, ids=lambda writer: f"{writer[0]}-{writer[1].__name__}")
def subject(request, store, tmp_path):
    return Subject(store, tmp_path / "agent", *request.param)


def test_every_kind_is_under_contract():
    assert {kind for kind, _ in WRITERS} == {"mindpane", *registry.kinds()} - {"broken"}


def test_sessions_are_found_and_read_without_a_write(subject):
    before = snapshot(subject.folder, internal=True)
    transcripts = [subject.read(address) for address in subject.settled()]
    said = {t.id: [(m.role, m.content) for m in t.messages] for t in transcripts}
    assert said == {subject.id("a"): [("user", "walrus")], subject.id("b"): [("user", "narwhal")]}
    for transcript in transcripts:
        assert (transcript.start, transcript.problems) == (0, [])
        assert transcript.unknown_records == 0
        for message in transcript.messages:
            assert type(message) is Message
            assert subject.write.__name__ in UNTIMED or message.timestamp.tzinfo
        assert str(Path(transcript.path).parent) in subject.source.discover()
    assert snapshot(subject.folder, internal=True) == before


@pytest.mark.parametrize("is_told_where", [False, True])
def test_only_what_changed_is_reported(subject, is_told_where):
    since, address = subject.settled(), subject.address("a")
    assert subject.source.changes(since) == subject.source.changes(since, ["/elsewhere"]) == {}
    paths = [str(subject.say("a", "more")), str(subject.say("c", "new"))]
    changes = subject.source.changes(since, paths if is_told_where else None)
    assert set(changes) == {address, subject.address("c")}
    assert None not in changes.values()
    assert subject.source.changes(subject.settled() | {"gone": 1}) == {"gone": None}


def test_reading_on_from_a_cursor_gives_what_a_whole_read_does(subject):
    address, chance = subject.address("a"), random.Random(1)
    last = subject.read(address)
    messages = last.messages
    for step in range(12):
        for _ in range(chance.randrange(3)):
            subject.say("a", f"text {step}")
        last, whole = subject.read(address, last.cursor), subject.read(address)
        messages = messages[: last.start] + last.messages
        assert (messages, last.id, last.project) == (whole.messages, whole.id, whole.project)
    assert len(last.messages) <= 4 or subject.write.__name__ in READ_WHOLE


def test_a_resume_command_names_the_session(subject):
    command = subject.source.resume("a")
    assert command is None or ("a" in command and all(type(word) is str for word in command))


def test_the_store_lists_shows_and_finds_it(store, subject):
    a, b = subject.id("a"), subject.id("b")
    for text in ("seal", "orca", "otter", "beluga"):
        settle(store)
        assert found(store, "walrus") == [a]
        subject.say("a", text)
    rows = {row.id: (row.source, row.title, row.message_count) for row in store.sessions.list()}
    assert rows == {a: (subject.kind, "walrus", 5), b: (subject.kind, "narwhal", 1)}
    hits = [store.search.query(text) for text in ("walrus", "orca", "beluga")]
    assert [(hit.id, hit.position) for (hit,) in hits] == [(a, 0), (a, 2), (a, 4)]
    assert store.sessions.get(a).messages[-1].content == "beluga"


def test_a_packages_source_works_from_the_command_line(home, cli):
    jotter(home / ".jotter", "j1", 0, "walrus")
    assert "mindpane sources add jotter" in cli("sources", "list").stderr
    cli("sources", "add", "jotter")
    assert [hit["id"] for hit in json.loads(cli("search", "walrus", "--json").stdout)] == ["j1"]
    assert "cannot be loaded" in cli("sources", "add", "broken", home, status=1).stderr


def test_a_source_that_fails_keeps_its_rows_and_stops_no_other(store, home, warnings):
    database = jotter(home / ".jotter", "j1", 0, "walrus")
    store.sources.add("jotter")
    store.sessions.append("own", "user", "walrus")
    assert found(store, "walrus") == ["j1", "own"]
    database.write_text("not a database" * 100)
    assert sorted(row.id for row in store.sessions.list()) == ["j1", "own"]
    assert "cannot be listed" in warnings[-1]
    assert Store(store.data_dir).sessions.get("j1").damaged
    assert "not a database" in next(store.sources.status()).problems[0]
