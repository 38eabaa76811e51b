"""Sessions in each form, whole and damaged."""

import json
import os
import time

import pytest

from mindpane_store import BrokenFileError, ConflictError, InvalidValueError, NotFoundError, Store
from support.files import put

WHEN = "2026-01-02T03:04:05Z"
SAID = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
CALL = {"name": "lookup", "arguments": '{"q": 1}', "result": "found"}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def run(*turns, **fields):
    return {"sessionID": "s", "agentID": "planner", "turns": list(turns), **fields}


FORMS = {
    "polyclaw": (
        "data/sessions/s.json",
        {
            "id": "s",
            "messages": SAID,
            "model": "m",
            "created_at": 1767323045.0,
            "updated_at": 1767323045.0,
            "title": "",
            "x": 1,
        },
    ),
    "construct": (
        "data/sessions/s.json",
        {
            "id": "s",
            "space": "a",
            "createdAt": WHEN,
            "messages": SAID,
            "metadata": {"title": "", "pinned": False},
        },
    ),
    "construct run": (
        "data/sessions/s.json",
        {
            "id": "s",
            "agent_id": "a",
            "start_time": WHEN,
            "end_time": WHEN,
            "turns": 1,
            "messages": SAID,
        },
    ),
    "run": (
        "data/sessions/s.jsonl",
        lines(run(createdAt=WHEN), run({"request": "Hi", "response": "Hello"})),
    ),
    "polpo": (
        "project/.polpo/sessions/s.jsonl",
        lines({"_session": True, "id": "s", "createdAt": WHEN}, *SAID),
    ),
}


@pytest.fixture(params=FORMS)
def path(request, tmp_path):
    name, content = FORMS[request.param]
    return put(tmp_path / name, content)


def texts(store, session_id="s"):
    return [message.content for message in store.sessions.get(session_id).messages]


def test_each_form_is_listed_and_takes_new_messages_in_place(store, path):
    (row,) = store.sessions.list()
    assert (row.id, row.title, row.message_count, row.created_at) == ("s", "Hi", 2, 1767323045)
    before = path.read_bytes()
    store.sessions.append("s", "user", "More")
    store.sessions.append("s", "assistant", "Part", tool_calls=[CALL], cut=True)
    session = store.sessions.get("s")
    assert texts(store) == ["Hi", "Hello", "More", "Part"]
    assert (session.path, session.messages[-1].is_cut) == (path, True)
    assert dict(session.messages[-1].tool_calls[0]) == CALL
    assert session.updated_at.timestamp() > time.time() - 600
    if path.suffix == ".jsonl":
        assert path.read_bytes().startswith(before)
    else:
        old, new = json.loads(before), json.loads(path.read_bytes())
        assert [(k, type(v)) for k, v in old.items()] == [(k, type(v)) for k, v in new.items()][
            : len(old)
        ]


def test_each_form_can_be_renamed_pinned_forked_and_exported(store, path):
    store.sessions.rename("s", "A [/b] title")
    store.sessions.pin("s")
    (row,) = store.sessions.list()
    assert (row.title, row.pinned, row.message_count) == ("A [/b] title", True, 2)
    store.sessions.pin("s", False)
    assert not store.sessions.get("s").pinned
    assert texts(store, store.sessions.fork("s", keep=1)) == ["Hi"]
    assert "## Assistant\n\nHello" in store.sessions.export("s")
    assert json.loads(store.sessions.export("s", "json"))["messages"][0]["content"] == "Hi"


def test_delete_means_trash(store, path):
    before = path.read_bytes()
    store.sessions.delete("s")
    assert not store.sessions.list()
    assert store.sessions.restore("s") == "s"
    assert path.read_bytes() == before


def test_a_restore_never_overwrites(store):
    store.sessions.append("s", "user", "first")
    store.sessions.delete("s")
    store.sessions.append("s", "user", "second")
    with pytest.raises(ConflictError):
        store.sessions.restore("s")
    assert texts(store) == ["second"]


def test_a_new_session_has_the_first_form_and_records_its_project(store):
    store.sessions.append("s", "user", "x" * 100, tool_calls=[CALL | {"extra": 1}])
    raw = json.loads((store.data_dir / "sessions/s.json").read_bytes())
    assert list(raw) == ["id", "messages", "model", "created_at", "updated_at", "title", "project"]
    assert raw["messages"][0]["tool_calls"] == [CALL]
    session = store.sessions.get("s")
    assert (session.project, session.title) == (str(store.project_dir), "x" * 60)


def test_a_session_that_polyclaw_deletes_can_be_restored_if_written_or_pinned(store):
    put(store.data_dir / "agent_profile.json", {})
    pinned = put(store.data_dir / "sessions/s.json", FORMS["polyclaw"][1])
    store = Store(store.data_dir, store.project_dir)
    store.sessions.pin("s")
    store.sessions.append("written", "user", "Keep me")
    for path in pinned.parent.iterdir():
        path.unlink()
    assert texts(store, store.sessions.restore("wri")) == ["Keep me"]
    assert texts(store, store.sessions.restore("s")) == ["Hi", "Hello"]


def test_an_id_may_be_any_unique_prefix(store):
    for name in ("ab", "abc", "abd"):
        store.sessions.create(name)
    assert store.sessions.resolve("ab") == "ab"
    with pytest.raises(InvalidValueError, match="Type more"):
        store.sessions.resolve("a")
    with pytest.raises(NotFoundError):
        store.sessions.resolve("x")


def test_repeated_turns_are_read_once_and_identical_turns_of_ours_stay_two(store):
    first, second = {"request": "a", "response": "1"}, {"request": "b", "response": "2"}
    put(
        store.data_dir / "sessions/s.jsonl",
        lines(
            run(first),
            run(first, {"request": "b"}),
            run(first, second),
            run(first, second, status="done"),
        ),
    )
    for _ in range(2):
        store.sessions.append("s", "user", "again")
        store.sessions.append("s", "assistant", "same")
    assert texts(store) == ["a", "1", "b", "2", "again", "same", "again", "same"]
    last = [
        json.loads(line)["turns"]
        for line in store.sessions.get("s").path.read_text().splitlines()[-2:]
    ]
    assert [(turn["n"], "request" in turn, "response" in turn) for (turn,) in last] == [
        (4, True, False),
        (4, False, True),
    ]


def test_a_session_400_days_old_still_opens(store):
    then = time.time() - 400 * 86_400
    path = put(
        store.data_dir / "sessions/s.json", {"id": "s", "messages": SAID, "updated_at": then}
    )
    os.utime(path, (then, then))
    assert not store.archive.apply()
    assert [row.id for row in store.sessions.list()] == ["s"]
    assert texts(store) == ["Hi", "Hello"]


def test_a_lone_surrogate_is_listed_shown_found_and_saved_as_a_replacement(store, path):
    path.write_text(path.read_text().replace('"Hi"', '"zebra \\ud83d"'))
    assert store.sessions.list()[0].title == "zebra \ufffd"
    store.sessions.append("s", "user", "typed \udc80")
    assert texts(store) == ["zebra \ufffd", "Hello", "typed \ufffd"]
    assert "\ufffd" in store.search.query("zebra")[0].snippet


def test_after_a_line_torn_in_mid_character_only_the_fragment_is_lost(store, warnings):
    torn = FORMS["polpo"][1].encode() + '{"role":"user","content":"é'.encode()[:-1]
    path = put(store.project_folder.root / "sessions/s.jsonl", torn)
    assert "line 4" in store.sessions.get("s").problems[0]
    store.sessions.append("s", "user", "After")
    assert texts(store) == ["Hi", "Hello", "After"]
    assert path.read_bytes().startswith(torn + b"\n{")
    assert "cut short" in warnings[0]


def test_unicode_line_separators_do_not_split_a_record(store):
    text = "a\u2028b\x85c"
    record = json.dumps({"role": "user", "content": text}, ensure_ascii=False)
    put(store.project_folder.root / "sessions/s.jsonl", record + "\n")
    assert texts(store) == [text]
    assert not store.sessions.get("s").damaged


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_saved_on_windows_is_read_and_appended_to_in_kind(store, encoding):
    content = FORMS["polpo"][1].replace("\n", "\r\n").encode(encoding)
    path = put(store.project_folder.root / "sessions/s.jsonl", content)
    store.sessions.append("s", "user", "Grüß")
    store.sessions.rename("s", "Named")
    assert texts(store) == ["Hi", "Hello", "Grüß"]
    assert path.read_bytes().decode(encoding).count("\r\n") == 4
    assert path.read_bytes()[:2] == content[:2]


@pytest.mark.parametrize(
    ("name", "content", "readable"),
    [
        ("s.json", "", []),
        ("s.jsonl", "", []),
        ("s.json", "[1]", []),
        ("s.json", json.dumps({"id": "s", "messages": SAID})[:-12], ["Hi"]),
        ("s.jsonl", '{"sessionID": oops\n' + lines(run({"request": "Hi"})), ["Hi"]),
    ],
)
def test_a_damaged_session_is_listed_with_what_can_be_read(store, name, content, readable):
    path = put(store.data_dir / "sessions" / name, content)
    (row,) = store.sessions.list()
    assert (row.id, row.damaged) == ("s", True)
    assert texts(store) == readable
    if content and name == "s.json":
        with pytest.raises(BrokenFileError):
            store.sessions.append("s", "user", "x")
        assert path.read_text() == content


def test_litter_is_not_listed_and_a_name_shared_by_two_files_hides_neither(store):
    for name in ("s.json", ".s.json.swp", "._s.json", "s.json~", "~$s.json", "s.json.tmp"):
        put(store.data_dir / "sessions" / name, FORMS["polyclaw"][1])
    put(store.data_dir / "sessions/s.jsonl", lines(run({"request": "Other"})))
    assert {row.id: texts(store, row.id)[0] for row in store.sessions.list()} == {
        "s": "Hi",
        "s~2": "Other",
    }
