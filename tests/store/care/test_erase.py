"""After an erasure the text is in no byte that mindpane owns, and everything else is as it was."""

import ast
import base64
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from unittest import mock
from urllib.parse import quote

import pyrage
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import mindpane_store
from mindpane_store import InvalidValueError, NotFoundError, Store
from mindpane_store.care.erasure.storage import UNKNOWN, storage_of
from mindpane_store.files.drafts import Draft
from mindpane_store.files.journal import Journal
from mindpane_store.text.parsing.scrub import Scrubber
from mindpane_store.text.traces import Trace, spellings
from support.faults import killed_at
from support.files import put, snapshot
from support.logs import call, chat, claude_line, claude_log, lines
from support.secrets import anthropic_key, erase, github_token, holding, noise

KEY, MARK = github_token(), "[erased]"
TEXTS = [KEY, 'pa"ss\\wörd/<9> 😀!', "Rua das Flores 12\n4050 Porto, Café 7"]


def ours(store):
    home = Path.home()
    return store.data_dir, store.project_folder.root, home / ".cache", home / ".local/state"


def _delete(store, said):
    store.sessions.delete(store.sessions.create(messages=[{"role": "user", "content": said}]))


def _keep_a_log(store, said):
    log = claude_log(Path.home(), noise(9, said), said, "Seen")
    store.sources.add("claude")
    store.sources.set_keep_copies("claude")
    store.sources.keep_copies()
    log.unlink()


def _instruct(store, said):
    path = put(store.project_dir / "CLAUDE.md", f"{said}\n")
    store.audit.changes()
    store.foreign.update(path, lambda _: b"Nothing now.\n")


USES = {
    "chat": lambda s, said: s.sessions.append("chat", "user", said),
    "tool": lambda s, said: s.sessions.append(
        "chat", "assistant", "", tool_calls=[call("sh", json.dumps([said]), command=said)]
    ),
    "run": lambda s, said: s.sessions.create(
        agent="coder", messages=[{"role": "user", "content": said}]
    ),
    "memory": lambda s, said: s.memory.write(f"# Memory\n{said}\n"),
    "note": lambda s, said: s.notes.topic("trip").append(said),
    "wide note": lambda s, said: put(
        s.notes.topic("wide").path, said.replace("\n", "\r\n").encode("utf-16")
    ),
    "value": lambda s, said: s.storage.set("key", {"deep": [said]}),
    "draft": lambda s, said: s.draft(s.soul.path).save(Draft("", said)),
    "inbox": lambda s, said: s.inbox.propose("context", said, author="codex"),
    "task": lambda s, said: s.scheduler.add(said, cron="0 9 * * *"),
    "trash": _delete,
    "kept": _keep_a_log,
    "instructions": _instruct,
    "index": lambda s, said: (s.search.refresh(), s.secrets.scan()),
    "backup": lambda s, said: s.backups.create(),
}


def readable(store):
    """All that can be read or brought back, as text."""
    found = {
        ("session", row.id): [
            text
            for message in store.sessions.get(row.id).messages
            for text in (message.content, *(json.loads(c.result)[0] for c in message.tool_calls))
        ]
        for row in store.sessions.list()
    }
    for log in (log for root in ours(store)[:2] for log in root.rglob("history/*.log")):
        journal = Journal(log)
        assert journal.intact()[1]
        for version in journal.versions():
            found[log.name, *version[:3]] = _strings(journal.content(version.number) or b"")
    for root in ours(store)[:2]:
        for name, data in snapshot(root, internal=True).items():
            if re.search(r"(\.md|\.json|/content|\.seen)$", name) and "erased" not in name:
                found[root.name, name] = _strings(re.sub(rb"^\d+\n", b"", data))
    return found | {
        "backups": [sorted(store.backups.verify(b.path).files) for b in store.backups.list()]
    }


def _strings(data):
    def within(value):
        if isinstance(value, str) and value[:1] in "{[" and value[1:2] == '"':
            return within(json.loads(value))
        items = value.values() if isinstance(value, dict) else value
        is_group = isinstance(value, dict | list)
        return [text for item in items for text in within(item)] if is_group else [value]

    text = data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
    return within(json.loads(text)) if text.startswith(("{", "[\n")) else [text]


@settings(max_examples=settings.default.max_examples // 12, phases=[Phase.explicit, Phase.generate])
@given(
    st.sampled_from(TEXTS),
    st.lists(st.tuples(st.sampled_from([*USES]), st.booleans()), min_size=4, max_size=12),
)
@example(TEXTS[2], [(use, True) for use in USES])
def test_after_any_use_the_text_is_nowhere_and_all_else_is_intact(text, uses):
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, HOME=f"{name}/home"):
        os.makedirs(f"{name}/project/.git")
        store = Store(f"{name}/data", f"{name}/project")
        # A long start, so that no title is cut in the text.
        for number, (use, has_it) in enumerate([("memory", True), *uses]):
            USES[use](store, f"{'Step ' * 12}{number}: {text if has_it else 'plain'} and after")
        before = readable(store)
        assert holding(text, *ours(store))
        assert not erase(store, text).unreached
        assert not holding(text, *ours(store))
        after, one_line = readable(store), " ".join(text.split())
        assert after == {
            key: [
                t.replace(text, MARK).replace(one_line, MARK) if isinstance(t, str) else t
                for t in texts
            ]
            for key, texts in before.items()
        }
        assert not holding(text, *ours(store))  # Reading has filled the catalogue again.


def use_everything(store, text):
    for use in USES.values():
        use(store, f"Before {text} after")


@given(
    st.text(min_size=8, max_size=30).filter(lambda text: len(set(text)) > 4 and "\r" not in text),
    st.lists(st.booleans(), min_size=1, max_size=3),
    st.text('\\"nu0 \n', max_size=5),
)
def test_json_stays_json_however_deeply_it_is_escaped(text, levels, before):
    data = f"{before}→{text}←"
    for is_ascii in levels:
        data = json.dumps({"v": data}, ensure_ascii=is_ascii)
    data = Scrubber(map(Trace.of, spellings(text))).file(data.encode()).data
    for _ in levels:
        data = json.loads(data)["v"]
    assert data == f"{before}→{MARK}←"


def test_a_long_history_is_scrubbed_wherever_the_text_lies(store):
    text = TEXTS[2]
    versions = ["line\n" * before + f"{text}\n" + "more\n" * 200 for before in range(61, 66)]
    for version in versions:
        store.memory.write(version)
    erase(store, text)
    kept = [store.history.text("memory.md", number) for number in range(1, 6)]
    assert kept == [version.replace(text, MARK) for version in versions]


def test_other_encodings_numbers_comments_and_cut_titles(store):
    secret = "p@ss w0rd/" + noise(8)
    forms = [
        quote(secret),
        *(base64.b64encode(b"x" * n + secret.encode()).decode() for n in range(3)),
    ]
    store.memory.write("\n".join(forms))
    card = put(
        store.data_dir / "kv.json", '{"card": 4111222233334444, // 4111222233334444\n"b": 1}'
    )
    key = anthropic_key()
    _delete(store, f"My key is {key}")
    assert holding(key[:40], *store.data_dir.glob(".internal/trash/*/entry.json"))
    for text in (secret, "4111222233334444", key):
        erase(store, text)
    assert store.memory.read().count(MARK) == 4
    assert card.read_text() == f'{{"card": "{MARK}", // {MARK}\n"b": 1}}'
    assert not holding(key[:20], *ours(store))
    assert [entry.label for entry in store.trash.list()] == [f"My key is {MARK}"]


def test_every_kind_of_storage_has_a_scrub(store):
    """A new folder of ours, or a new way to pack text, needs a row in erasure/storage.py."""
    use_everything(store, KEY)
    names = {name for folder in store.folders for name in snapshot(folder.root, internal=True)}
    packers = set()
    for path in (p for top in ("store", "agent", "tui") for p in (ROOT / top).rglob("*.py")):
        source = path.read_text()
        names |= {
            f".internal/{n}" for n in re.findall(r'(?:internal / |Ledger\(\S+ )"([\w.-]+)"', source)
        }
        names |= {
            f"{n}/x"
            for n in re.findall(r'(?:data\w*\.root|state_folder\.root) / "([\w-]+)"', source)
        }
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Attribute) and ast.unparse(node) in PACKERS:
                packers.add("/".join(path.parts[-2:]))
    forms = ("{}", "{}/x", "{}/x.log", "{}/drafts/x")
    assert len(names) > 40
    assert [n for n in names if all(storage_of(form.format(n)) is UNKNOWN for form in forms)] == []
    assert storage_of(".internal/thumbnails/x") is UNKNOWN
    assert packers == {
        *("files/journal.py", "backups/archive.py", "sessions/compressed.py", "sources/copying.py"),
        *("catalog/database.py", "search/shard.py", "formats/sqlite.py", "erasure/storage.py"),
        *("leaks/unpacking.py", "parsing/config_document.py"),  # These two store nothing.
        *("changes/log_steps.py", "changes/row_step.py"),  # They keep a file in the form it had.
        "projects/archive.py",  # The user chooses its place, as for an export.
    }


ROOT = Path(mindpane_store.__file__).parents[2]
PACKERS = {
    *("zlib.compress", "zlib.compressobj", "gzip.GzipFile", "gzip.compress", "gzip.open"),
    *("zstandard.ZstdCompressor", "zstandard.compress", "lzma.open", "lzma.compress", "bz2.open"),
    *("sqlite3.connect", "tantivy.Index", "shelve.open", "pickle.dump", "pickle.dumps"),
}


def test_killed_at_any_step_every_file_is_whole_and_the_next_run_finishes(
    store, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # Still a step, but a quick one.
    log = claude_log(home, "live", f"Use {KEY}")
    for use in ("chat", "kept", "backup"):
        USES[use](store, f"Before {KEY} after")
    places, saved = (store.data_dir, home), tmp_path / "saved"
    for place in places:
        shutil.copytree(place, saved / place.name)

    def fresh():
        return Store(store.data_dir, store.project_dir)

    def files():
        found = snapshot(store.data_dir, internal=True) | {"log": log.read_bytes()}
        return {n: d for n, d in found.items() if not re.search("tmp$|erased.json", n)}

    old = files()
    plan = store.eraser.plan(store.eraser.of_text(KEY), with_sources=True)
    store.eraser.erase(plan)
    new = files()
    states = set()
    for step in count():
        for place in places:
            shutil.rmtree(place)
            shutil.copytree(saved / place.name, place)
        if not killed_at(step, lambda: fresh().eraser.erase(plan)):
            break
        assert all(data in (old[name], new[name]) for name, data in files().items())
        assert files().keys() == old.keys()
        left = {re.sub(r"\.\w{8}\.m", "", n) for n in snapshot(store.data_dir, internal=True)}
        state = repr((files(), sorted(left), Store(store.data_dir).erased.is_unfinished))
        if state in states:
            continue
        states.add(state)
        if not (again := fresh()).erased.all():
            assert files() == old
            continue
        again.eraser.erase(again.eraser.plan(None))  # It is not told the text again.
        assert files() == new and not again.erased.is_unfinished
        assert not holding(KEY, *places) and not [*tmp_path.rglob("*.erasing.*")]
    assert step > 50 and len(states) > 10


def test_it_does_not_come_back(store, home):
    identity = put(home / "identity", str(secret_key := pyrage.x25519.Identity.generate()))
    log = claude_log(home, "theirs", f"The walrus key is {KEY}", "Noted")
    rules = put(store.project_dir / "AGENTS.md", f"Use {KEY}\n")
    use_everything(store, KEY)
    store.memory.write("Later\n")
    sealed = store.backups.create(recipients=[str(secret_key.to_public())]).path
    elsewhere = store.backups.create(home / "elsewhere.tar.gz").path
    theirs = log.read_bytes(), rules.read_bytes()

    report = erase(store, KEY)
    assert report.unreached.keys() == {log, rules, sealed}
    assert "--sources" in report.unreached[log] and "encrypted" in report.unreached[sealed]
    assert (log.read_bytes(), rules.read_bytes()) == theirs
    store.history.undo(store.memory.path)
    assert f"Before {MARK} after" in store.memory.read()
    store.trash.restore(store.trash.list()[0])
    store.backups.restore(sealed, identity=identity)
    store.backups.restore(elsewhere)
    with log.open("a") as file:
        file.write(lines(claude_line("u2", "u1", "user", f"Again, {KEY}")))
    put(rules, f"Use {KEY}\nAnd more.\n")
    assert store.sources.keep_copies() == 1
    assert [change.added for change in store.audit.changes() if change.path == rules] == [
        ["And more."]
    ]
    assert store.search.query("walrus")[0].snippet.endswith(MARK) and not store.search.query(KEY)
    assert store.sessions.get("theirs").messages[2].content == f"Again, {MARK}"
    store.sessions.fork("theirs")
    store.backups.create()
    assert not holding(KEY, *ours(store)) and not holding(KEY[:10], store.erased.path)

    assert erase(store, KEY, with_sources=True).erased.keys() >= {log, rules}
    assert not holding(KEY, home / ".claude", store.project_dir, *ours(store))


def test_what_is_out_of_reach_is_listed_with_what_to_do(store, home, cli):
    def git(*words):
        who = "-c", "user.name=A", "-c", "user.email=a@example.com"
        subprocess.run(["git", *who, *words], check=True, capture_output=True)

    store.memory.write(f"Use {KEY}\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "Add memory"]):
        git(*words)
    (locked := chat(store.data_dir, "locked", KEY)).chmod(0o400)
    held, running, free = (
        claude_log(home, name, KEY, cwd=str(home / name)) for name in ("held", "running", "free")
    )
    prompts = put(home / ".claude/history.jsonl", lines({"display": KEY}))
    database = home / ".codex/state.sqlite"
    (home / ".codex/sessions").mkdir(parents=True)
    with sqlite3.connect(database) as connection:
        connection.execute(f"CREATE TABLE threads AS SELECT '{KEY}' AS title")
    connection.close()
    for kind in ("claude", "codex"):
        store.sources.add(kind, keep=False)
    agent = put(home / "running/claude", f"file = open({str(held)!r}); print(flush=True); input()")
    how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": agent.parent}
    with subprocess.Popen([sys.executable, agent], **how) as process:
        process.stdout.readline()
        before = snapshot(home / ".claude"), snapshot(store.data_dir, internal=True)
        assert "no undo" in cli("erase", "-", "--sources", stdin=KEY, status=1).stderr
        preview = cli("erase", KEY, "--sources", "--dry-run", "--json", status=1).stdout
        assert (snapshot(home / ".claude"), snapshot(store.data_dir, internal=True)) == before
        done = cli("erase", "-", "--sources", "--yes", "--json", stdin=f"{KEY}\n", status=1)
        process.communicate(b"\n")
    assert json.loads(done.stdout) == json.loads(preview) and KEY not in done.stdout + done.stderr
    why = {Path(row["path"]): row["why"] for row in json.loads(done.stdout)["unreached"]}
    assert why.keys() == {locked, held, running, prompts, database, store.project_dir / ".git"}
    assert "chmod u+w" in why[locked] and "does not write" in why[database]
    assert f"process {process.pid}" in why[held] and f"process {process.pid}" in why[running]
    assert ".polpo/memory.md" in why[store.project_dir / ".git"]
    assert holding(KEY, home / ".claude") == {held, running, prompts} and MARK in free.read_text()


def test_a_member_that_cannot_be_scrubbed_stops_neither_the_rest_nor_a_restore(store, warnings):
    binary = put(store.data_dir / "skills/tool/cache.db", b"\0\1" + KEY.encode())
    store.memory.write(KEY)
    backup = store.backups.create().path
    report = erase(store, KEY)
    assert report.unreached.keys() == {binary, backup} and backup in report.erased
    assert "skills/tool/cache.db" in report.unreached[backup]
    store.memory.write("Later")
    store.backups.restore(backup)
    assert store.memory.read() == MARK and "may bring back" in warnings[-1]


def test_a_short_or_common_text_is_refused(store):
    for number in range(25):
        chat(store.data_dir, f"s{number}", f"Why does the export fail? {KEY}", "It is slow.")
    before = snapshot(store.data_dir, internal=True)
    refused = {"fail": "short", MARK: "short", "the export": "common", "assistant": "a role"}
    for text, cause in (refused | {"messages": "a key", "x" * 100_001: "at most"}).items():
        with pytest.raises(InvalidValueError, match=cause):
            erase(store, text)
    assert snapshot(store.data_dir, internal=True) == before
    assert sum(place.what == "session" for place in erase(store, KEY).erased.values()) == 25


def test_a_whole_session_goes_and_stays_away(store, home):
    words = "walrus narwhal beluga"
    for name, said in (("doomed", words), ("other", "Otters")):
        store.sessions.append(name, "user", said)
    store.sessions.pin("doomed")
    namesake = put(store.data_dir / "sessions/archive/twin.json", {"messages": []})
    linked = put(home / "twin.json", {"messages": []})
    (store.data_dir / "sessions/twin.json").symlink_to(linked)
    log = claude_log(home, name := "0a1b2c3d-0000-4000-8000-0123456789ab", words)
    prompts = [{"display": words, "sessionId": name}, {"display": "Otters", "sessionId": "x"}]
    history = put(home / ".claude/history.jsonl", lines(*prompts))
    _keep_a_log(store, "Seals")
    store.search.refresh()
    outside = store.backups.create(home / "outside.tar.gz").path
    store.backups.create()
    store.sessions.delete("doomed")

    def erase_session(prefix, **how):
        return store.eraser.erase(store.eraser.plan(store.eraser.of_session(prefix), **how))

    assert not erase_session("doom").unreached
    assert erase_session("twin").unreached.keys() == {linked} and namesake.exists()
    assert erase_session("0a1b").unreached.keys() == {log, history}
    store.backups.restore(outside)
    store.sources.keep_copies()
    assert sorted(row.title for row in store.sessions.list()) == ["Otters", "Seals"]
    assert not store.search.query("walrus") and not holding(words, *ours(store))
    with pytest.raises(NotFoundError):
        store.sessions.restore("doomed")
    assert not erase_session("0a1b", with_sources=True).unreached
    assert not log.exists() and history.read_text() == lines(prompts[1])


def test_a_purge_reaches_backups_and_spares_a_later_file_of_that_name(store):
    note = store.notes.topic("trip")
    note.write("The first walrus\n")
    store.backups.create()
    entry = store.trash.put(note.path)
    store.backups.create()
    for text in ("The second otter\n", "The third seal\n"):
        note.write(text)
    newest = store.backups.create().path
    store.trash.purge(entry)
    assert not holding("first walrus", *ours(store)) and store.trash.list() == []
    assert not [*(store.data_folder.internal / "trash").iterdir()]
    assert store.backups.read(newest, note.path) == b"The third seal\n"
    store.history.undo(note.path)
    assert note.read() == "The second otter\n"
