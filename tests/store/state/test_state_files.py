import json

import pytest

from mindpane_store import (
    BrokenFileError,
    ConflictError,
    InvalidValueError,
    NotFoundError,
    ReadOnlyError,
    Store,
)
from mindpane_store.state.external.files import FILE_NAMES
from mindpane_store.text.masking import MASK
from support.files import put, snapshot


def saved(file):
    return json.loads(file.path.read_bytes())


def test_polyclaws_files_are_typed_and_reading_changes_nothing(sample):
    store = sample("polyclaw")
    before, state = snapshot(store.data_dir, internal=True), store.state
    assert state.plugins.get("wiki-lookup").installed_at.year == 2026
    assert state.deployments.get("8cca8fe1").resources[0].resource_name == "demo-bot"
    assert state.infra.read().channels.telegram.token == "example-token-2"
    assert state.foundry_iq.read().embedding_dimensions == 3072
    assert state.sandbox.read().sync_data
    assert state.conversations.get("telegram:1001").user.name == "demo"
    assert not any(table.problem() for table in store.tables().values())
    shown = [row.shown(reveal=False) for table in store.tables().values() for row in table.rows()]
    assert MASK in shown and "example-token" not in str(shown)
    assert snapshot(store.data_dir, internal=True) == before


@pytest.mark.parametrize("name", FILE_NAMES)
def test_a_new_file_takes_its_folders_name_and_an_existing_one_keeps_its_own(store, name):
    documented, polyclaws = FILE_NAMES[name]
    assert store.state.all()[name].path.name == documented
    put(store.data_dir / polyclaws, {})
    assert store.tables().named(documented).path.name == polyclaws
    (store.data_dir / polyclaws).rename(store.data_dir / "agent_profile.json")
    assert Store(store.data_dir).state.all()[name].path.name == polyclaws


def test_switching_a_plugin_changes_one_word(store):
    text = '{"plugins": {"a.b-c": {"Enabled": false, "x": 1.0}, "a.b_c": {"enabled": false}}}'
    path = put(store.data_dir / "plugins.json", text)
    store.state.plugins.enable("a.b-c")
    assert path.read_text() == text.replace("false", "true", 1)
    store.state.plugins.disable("a.b-c")
    assert path.read_text() == text
    with pytest.raises(NotFoundError, match=r"a\.b-c"):
        store.state.plugins.enable("typo")


def test_bad_values_are_refused_and_a_new_file_holds_only_what_was_set(store):
    for attempt in (
        lambda: store.state.sandbox.set("enabled", "perhaps"),
        lambda: store.state.sandbox.set("nabled", True),
        lambda: store.state.deployments.set("d", {"resources": 5}),
        lambda: store.state.deployments.set(" ", {}),
    ):
        with pytest.raises(InvalidValueError):
            attempt()
    assert snapshot(store.data_dir) == {}
    store.state.infra.set("bot.location", "north")
    assert saved(store.state.infra) == {"bot": {"location": "north"}}


def test_a_wrong_shape_is_placed_and_blocks_writes(store):
    put(store.state.plugins.path, '{"plugins": {\n  "a": {"enabled": []}}}')
    assert (store.state.plugins.problem().line, store.state.plugins.problem().column) == (2, 20)
    with pytest.raises(BrokenFileError):
        store.state.plugins.set("b", {})


def test_typed_text_takes_the_type_of_its_field(store):
    put(store.state.deployments.path, {"deployments": {"v1.2": {"own": 1}}})
    table = store.tables().named("deployments")
    for key, text in {"v1.2.tag": "1.50", "v1.2.config.n": "2", "new.status": "up"}.items():
        table.assign(key, text)
    assert saved(table)["deployments"] == {
        "v1.2": {"own": 1, "tag": "1.50", "config": {"n": 2}},
        "new": {"status": "up"},
    }


def test_unknown_fields_of_a_config_can_be_edited_and_deleted(store):
    put(store.state.infra.path, {"Bot": {"x.y": 1, "Location": "a"}})
    table = store.tables().named("infra")
    table.assign("bot.x.y", "2")
    table.delete(table.require("bot.location"))
    assert saved(table) == {"Bot": {"x.y": 2}}


def test_a_mask_is_never_saved(store):
    store.storage.set("conf", {"token": "hidden", "args": ["--token", "also hidden"], "n": 1})
    table = store.tables().named("storage")
    row = table.require("conf")
    shown = row.shown(reveal=False)
    for moved in ({"other": MASK}, {"token": MASK + "x"}, {"args": ["-v", *shown["args"]]}):
        with pytest.raises(InvalidValueError, match="masked"):
            table.save(row, shown | moved)
    table.save(row, shown | {"n": 2})
    assert store.storage.get("conf").value == row.value | {"n": 2}


def test_an_edit_keeps_what_changed_meanwhile_or_says_that_it_cannot(store):
    store.storage.set("k", {"a": 1, "b": 1, "c": 1}, ttl=500, tags=["t"], category="x")
    table = store.tables().named("storage")
    (row,) = table.rows()
    table.save(row, {"a": 2, "b": 1, "c": 1})
    table.save(row, {"a": 1, "b": 2})
    entry = store.storage.get("k", category="x")
    assert (entry.value, entry.tags, entry.expires_at) == ({"a": 2, "b": 2}, ["t"], row.expires_at)
    with pytest.raises(ConflictError, match=r"k\.a"):
        table.save(row, row.value | {"a": 3})
    table.delete(row)
    with pytest.raises(ConflictError, match="deleted"):
        table.save(row, 1)


def test_a_table_respects_read_only_settings_and_existing_keys(store):
    store.settings.define("fixed", True, readonly=True)
    table = store.tables().named("settings")
    with pytest.raises(ReadOnlyError):
        table.switch(table.require("fixed"))
    with pytest.raises(ConflictError, match="exists"):
        table.add("fixed", 1)


def test_tasks_are_edited_through_the_scheduler(store):
    table = store.tables().named("scheduler.json")
    table.add("Brief me", {"prompt": "Say hello", "cron": "0 9 * * *"})
    (row,) = table.rows()
    for bad in ({"cron": "often"}, {"colour": "red"}, {"run_at": "soon"}, {"enabled": "hm"}):
        with pytest.raises(InvalidValueError):
            table.save(row, row.value | bad)
    table.save(row, row.value | {"run_at": "2099-01-01 09:00"})
    table.switch(row)
    (task,) = store.scheduler.tasks()
    assert (task.description, task.cron, task.run_at.year) == ("Brief me", "", 2099)
    assert not task.enabled
    table.delete(row)
    assert store.scheduler.tasks() == []
