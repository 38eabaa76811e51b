import codecs
import json

import pytest

from mindpane_store.care.doctor import checks
from mindpane_store.care.doctor.finding import repair_all
from mindpane_store.care.doctor.readers import _READERS
from support.files import put, snapshot


def fixed(store):
    """Repair everything, and return the originals that were kept."""
    outcomes = [outcome for _, outcome in repair_all(store.health())]
    assert outcomes and all(isinstance(outcome, str) for outcome in outcomes), outcomes
    assert store.health() == []
    folders = (store.data_folder, store.project_folder)
    return [kept for f in folders for kept in snapshot(f.internal / "broken", True).values()]


@pytest.mark.parametrize("name", ["polyclaw", "construct", "documented", "polpo"])
def test_the_samples_are_healthy_and_looking_changes_nothing(sample, tmp_path, name):
    store = sample(name)
    before = snapshot(tmp_path, internal=True)
    assert store.health() == []
    assert snapshot(tmp_path, internal=True) == before


def test_files_as_people_save_them_and_their_litter_are_healthy(store):
    assert store.health() == [] and not store.data_dir.exists()
    put(store.storage.path, codecs.BOM_UTF8 + b'{// mine\r\n"items": [],}\r\n')
    put(store.data_dir / "Profile.JSON", '{"Name": "Juno"}'.encode("utf-16"))
    for litter in (".kv.json.swp", "kv.json~", "._kv.json", "skills/a/template.json"):
        put(store.data_dir / litter, "{{")
    assert store.health() == []


@pytest.mark.parametrize("name", [*_READERS, "sessions/a.json", "sessions/archive/a.json"])
def test_each_known_file_is_checked_by_its_own_reader(store, name):
    put(
        store.data_dir / "agent_profile.json" if name[:6] in "skill_intera" else store.soul.path, {}
    )
    path = put(store.data_dir / name, '\n  "text"')
    [finding] = store.health()
    assert (finding.path, finding.line, finding.column) == (path, 2, 3)
    assert fixed(store) == [b'\n  "text"']


def test_a_broken_file_goes_back_to_its_last_good_version(store):
    store.storage.set("a", 1)
    store.data_folder.observe(put(store.storage.path, "{worse"))
    put(store.storage.path, broken := b'{\n  "items": [oops]}')
    [finding] = store.health()
    assert finding.problem.startswith("line 2, column 13") and "version 1" in finding.fix
    assert fixed(store) == [broken]
    assert store.storage.get("a").value == 1


def test_an_emptied_file_goes_back_to_a_backup_if_there_is_no_history(store):
    put(store.storage.path, {"items": [{"key": "a", "value": 1}]})
    store.backups.create()
    put(store.storage.path, "")
    assert "the file is empty" in store.health()[0].problem
    fixed(store)
    assert store.storage.get("a").value == 1


def test_a_missing_comma_is_added_so_that_the_hand_edit_survives(store):
    store.profile.set("name", "Old")
    put(store.profile.path, '{\r\n  "name": "New" // mine\r\n  "emoji": "x"\r\n}')
    fixed(store)
    assert (
        store.profile.path.read_bytes() == b'{\r\n  "name": "New", // mine\r\n  "emoji": "x"\r\n}'
    )


def test_a_reformatted_log_loses_nothing(store):
    put(store.data_dir / "sessions/s.jsonl", [{"role": "user", "content": c} for c in "ab"])
    fixed(store)
    assert [message.content for message in store.sessions.get("s").messages] == ["a", "b"]


def test_a_session_cut_anywhere_keeps_exactly_its_whole_messages(store):
    messages = [
        {"role": "user", "content": f'é "{n}", ]}}', "tool_calls": [{"name": "a"}, {"name": "b"}]}
        for n in range(3)
    ]
    text = json.dumps({"id": "s", "messages": messages, "title": "t"}, ensure_ascii=False).encode()
    ends = [i + 3 for i in range(len(text)) if text.startswith(b"}]}", i)]
    for length in range(ends[0], len(text), 5):
        path = put(store.data_dir / f"sessions/{length}.json", text[:length])
        store.health()[0].repair()
        assert (
            json.loads(path.read_bytes())["messages"] == messages[: sum(e <= length for e in ends)]
        )
        path.unlink()


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_torn_lines_are_dropped_and_the_others_keep_their_bytes(store, codec):
    good = ['{"_session":true,"id":"s"}\r\n', '{"role":"user", "content":"a\u2028é"}\r\n']
    broken = f'{good[0]}not json\r\n{good[1]}{{"role":"us'.encode(codec)
    path = put(store.project_folder.root / "sessions/s.jsonl", broken)
    [finding] = store.health()
    assert finding.line == 2 and "and 1 more" in finding.problem
    assert fixed(store) == [broken]
    assert path.read_bytes() == "".join(good).encode(codec)


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("proactive.json", {"preferences": {"max_daily": "many"}}, "line 3, column 18"),
        ("proactive.json", {"preferences": {"preferred_times": "soon"}}, "soon"),
        ("settings.json", {"items": [{"key": "backup.keep", "value": 1}]}, "backup.keep"),
        ("scheduler.json", [{"id": "a", "prompt": "p", "cron": "never"}], "is stopped"),
    ],
)
def test_one_wrong_value_is_left_for_a_person(store, name, content, problem):
    put(store.data_dir / name, content)
    [finding] = store.health()
    assert problem in finding.problem and finding.repair is None and finding.fix


def test_stray_temporary_files_are_moved_not_destroyed(store):
    put(store.data_dir / ".SOUL.md.1234.mindpane-tmp", "one")
    put(store.data_dir / "sessions/a.json.tmp", "two")
    assert sorted(fixed(store)) == [b"one", b"two"]


def test_only_files_with_secrets_must_be_private(store):
    server = {"command": "x", "env": {"KEY": "${KEY}"}}
    put(store.mcp.path, {"servers": {"a": server}}).chmod(0o644)
    assert store.health() == []
    put(store.mcp.path, {"servers": {"a": server | {"env": {"KEY": "hunter2"}}}})
    assert "hunter2" not in repr(store.health())
    fixed(store)
    assert store.mcp.path.stat().st_mode & 0o777 == 0o600


def test_odd_files_are_named(store):
    put(store.soul.path, "x" * (checks.LARGE_MARKDOWN + 1))
    (store.data_dir / "kv.json").symlink_to("nowhere")
    (store.data_dir / "storage.json").mkdir()
    problems = {finding.path.name: finding.problem for finding in store.health()}
    assert problems == {
        "SOUL.md": "is unusually large (1.0 MiB)",
        "kv.json": "links to nowhere, which does not exist",
        "storage.json": "is a folder, where a file belongs",
    }


def test_a_broken_format_marker_is_set_aside_so_that_writes_work(store):
    put(store.data_folder.internal / "format.json", "{")
    put(store.storage.path, "{")
    fixed(store)
    store.storage.set("a", 1)
    assert store.storage.get("a").value == 1
