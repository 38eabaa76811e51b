import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from mindpane_store import BrokenFileError, InvalidValueError, NotFoundError, ReadOnlyError, Store
from support.files import put, snapshot

PAST = "2020-01-01T00:00:00Z"


def items(collection):
    return json.loads(collection.path.read_bytes())["items"]


def reopened(store):
    return Store(store.data_dir, store.project_dir)


def test_new_files_have_the_documented_fields(store):
    store.storage.set("a", 1, ttl=60, tags=["ui"])
    store.kv.set("a", 1, ttl=60)
    store.settings.set("editor.wrap", True)
    store.skill_states.set("s", {"enabled": False})
    store.hook_states.set("h", {"totalRuns": 1})
    assert [*items(store.storage)[0]] == ["key", "value", "createdAt", "updatedAt", "metadata"]
    assert [*items(store.storage)[0]["metadata"]] == ["ttl", "expiresAt", "tags"]
    assert [*items(store.kv)[0]] == ["key", "value", "ttl", "expiresAt"]
    assert items(store.settings)[0]["group"] == "editor"
    assert {*items(store.skill_states)[0]} == {"id", "enabled", "updatedAt"}
    assert items(store.hook_states) == [{"id": "h", "totalRuns": 1}]


def test_reading_and_an_idle_sweep_create_nothing(store):
    assert (store.storage.get("a"), store.kv.all(), store.sweep()) == (None, [], 0)
    assert not store.data_dir.exists()


def test_a_caller_cannot_change_the_cache(store):
    given = {"list": [1]}
    store.storage.set("a", given, tags=["t"])
    given["list"].append(2)
    store.storage.get("a").value["list"].append(3)
    store.storage.get("a").tags.append("u")
    assert (store.storage.get("a").value, store.storage.get("a").tags) == ({"list": [1]}, ["t"])


def test_expired_entries_are_hidden_until_a_sweep_or_write_removes_them(store):
    rows = [{"key": "old", "value": 1, "expiresAt": PAST}, {"key": "new", "value": 2}]
    for collection in (store.storage, store.kv):
        put(collection.path, {"items": rows})
    put(store.designs.path, "{broken")
    before = snapshot(store.data_dir, internal=True)
    assert store.kv.get("old") is None and len(store.kv.all()) == 1
    assert snapshot(store.data_dir, internal=True) == before
    store.kv.set("new", 3)
    assert store.sweep() == 1
    assert [row["key"] for row in items(store.kv) + items(store.storage)] == ["new", "new"]
    before = snapshot(store.data_dir, internal=True)
    assert store.sweep() == 0
    assert snapshot(store.data_dir, internal=True) == before


def test_a_ttl_alone_counts_from_the_last_update_and_a_zero_time_is_no_expiry(store):
    rows = [
        {"key": "a", "value": 1, "ttl": "60", "updated_at": PAST},
        {"key": "b", "value": 1, "expires_at": "0001-01-01T00:00:00Z"},
    ]
    put(store.kv.path, rows)
    assert [entry.key for entry in store.kv.all()] == ["b"]


def test_a_repeated_key_does_not_come_back_when_its_last_copy_goes(store):
    rows = [{"key": key, "value": value} for key in "ab" for value in (1, 2)]
    rows[-1]["expiresAt"] = PAST
    put(store.kv.path, {"items": rows})
    assert store.kv.get("a").value == 2
    store.kv.delete("a")
    assert reopened(store).kv.all() == []


@pytest.mark.parametrize("ttl", [0, -1, float("nan"), float("inf"), "5", True])
def test_a_bad_ttl_is_refused(store, ttl):
    with pytest.raises(InvalidValueError, match="TTL"):
        store.storage.set("a", 1, ttl=ttl)


def test_a_batch_that_meets_a_read_only_entry_changes_nothing(store):
    store.settings.set("free", 1)
    store.settings.define("fixed", 1, group="security", readonly=True)
    before = snapshot(store.data_dir)
    for attempt in (
        lambda: store.settings.batch_write({"free": 2, "fixed": 2}),
        lambda: store.settings.batch_write({"free": 2}, delete=["fixed"]),
        lambda: store.settings.define("fixed", 2),
        lambda: store.settings.delete_by_prefix("f"),
        store.settings.clear,
    ):
        with pytest.raises(ReadOnlyError, match="'fixed' is read-only"):
            attempt()
    assert snapshot(store.data_dir) == before
    assert store.settings.get("free").value == 1
    assert [entry.key for entry in store.settings.by_group("security")] == ["fixed"]


def test_scoped_entries_survive_writes_to_the_same_key(sample):
    storage = sample("construct").storage
    scoped = items(storage)[1:]
    storage.set("layout", 1)
    storage.set("recent.files", [])
    assert "created_at" in items(storage)[-1] and "createdAt" not in items(storage)[-1]
    assert storage.get("layout", category="editor", project_id="7").value == {"sidebar": 300}
    assert storage.delete("layout") and storage.delete_by_prefix("") == 1
    assert items(storage) == scoped


def test_every_sample_collection_is_sound(sample):
    store = sample("construct")
    for path in store.data_dir.glob("*.json"):
        collection = store.collection(path.name)
        assert collection.problem() is None and collection.all()


def test_a_write_touches_only_its_own_item(store):
    text = '\ufeff{\r\n  // mine\r\n  "Items": [\r\n    {"Key": "a", "Value": 1.50, "x": 1e3},\r\n'
    text += '    {"Key": "b", "Value": 1},\r\n  ],\r\n  "v": 2\r\n}\r\n'
    put(store.kv.path, text)
    store.kv.set("b", 2)
    assert store.kv.path.read_bytes() == text.replace('"Value": 1}', '"Value": 2}').encode()


def test_a_map_of_bare_values_stays_one(store):
    put(store.storage.path, {"a": 1})
    store.storage.batch_write({"a": 2, "b": [3]})
    assert json.loads(store.storage.path.read_text()) == {"a": 2, "b": [3]}


def test_records_merge_fields_in_their_own_spelling(store):
    put(store.hook_states.path, {"items": [{"id": 4, "total_runs": 1, "other": True}]})
    store.hook_states.set("4", {"totalRuns": 2, "id": 9})
    store.hook_states.set("5", {})
    assert items(store.hook_states) == [{"id": 4, "total_runs": 2, "other": True}, {"id": 5}]
    assert store.hook_states.get("4").value == {"total_runs": 2, "other": True}
    assert store.hook_states.get("4").total_runs == 2
    for bad in ({"totalRuns": "many"}, 5):
        with pytest.raises(InvalidValueError):
            store.hook_states.set("4", bad)


def test_a_broken_file_shows_its_last_good_value_and_refuses_writes(store, warnings):
    store.storage.set("a", 1)
    put(store.storage.path, '{"items": [\n  7]}')
    assert store.storage.get("a").value == reopened(store).storage.get("a").value == 1
    assert "line 2, column 3" in warnings[0]
    with pytest.raises(BrokenFileError):
        store.storage.set("b", 2)
    assert store.storage.path.read_text() == '{"items": [\n  7]}'


def test_one_unreadable_field_is_reported_and_hides_nothing(store, warnings):
    put(store.storage.path, {"items": [{"key": "a", "value": 1, "created_at": "01/02/2026"}]})
    assert store.storage.get("a").value == 1
    assert "line 6" in warnings[0] and "day or month" in warnings[0]
    assert store.storage.problem().line == 6
    assert [finding.line for finding in store.health()] == [6]


def test_another_process_is_seen_at_once(store):
    store.storage.set("a", 1)
    assert store.storage.get("a").value == 1
    code = "from mindpane_store import Store; Store().storage.set('a', 2)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert store.storage.get("a").value == 2


def test_threads_lose_no_write(store):
    stores = [store, reopened(store)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: stores[n % 2].storage.set(f"k{n}", n), range(60)))
    assert sorted(entry.value for entry in store.storage.all()) == list(range(60))


def test_a_failed_write_leaves_the_cache_as_the_file_is(store):
    store.storage.set("a", 1)
    store.storage.path.chmod(0o400)
    with pytest.raises(ReadOnlyError):
        store.storage.batch_write({"a": 2, "b": 2}, ttl=1)
    store.storage.clock = lambda: datetime.now(UTC) + timedelta(days=1)
    assert [(entry.key, entry.value) for entry in store.storage.all()] == [("a", 1)]


def test_collections_are_found_by_file_name(store):
    assert store.collection("pinned.json") is store.pins
    assert store.collection("Project_Settings") is store.project_settings
    with pytest.raises(NotFoundError, match="storage"):
        store.collection("profile")
