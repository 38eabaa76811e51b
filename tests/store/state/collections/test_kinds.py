"""What settings, pins, designs and project settings add to the generic collection."""

import json

import pytest

from mindpane_store import InvalidValueError, NotFoundError
from mindpane_store.state.config.known_settings import HISTORY_MESSAGES, MODEL
from support.files import put


def keys(entries):
    return [entry.key for entry in entries]


def test_a_known_setting_is_checked_and_a_bad_saved_one_gives_way_to_the_default(store, warnings):
    with pytest.raises(InvalidValueError, match="historyMessages"):
        store.settings.set(HISTORY_MESSAGES.key, -1)
    with pytest.raises(InvalidValueError, match="never kept"):
        store.settings.set("ai.apiKey", "x")
    put(store.settings.path, {HISTORY_MESSAGES.key: "lots"})
    assert store.settings.value(HISTORY_MESSAGES) == 20
    assert "historyMessages" in warnings[0]


def test_settings_in_force_say_where_each_value_comes_from(store, monkeypatch):
    store.settings.batch_write({MODEL.key: "saved", "editor.wrap": True})
    monkeypatch.setenv("MINDPANE_MODEL", "named")
    found = {s.key: (s.value, s.origin) for s in store.settings.in_force()}
    assert found[MODEL.key] == ("named", "MINDPANE_MODEL")
    assert found["editor.wrap"] == (True, "file")
    assert found[HISTORY_MESSAGES.key] == (20, "default")


def test_pins_keep_an_order_that_can_be_changed(store):
    for key in "abca":
        store.pins.pin("note" if key == "b" else "session", key)
    store.pins.reorder(["c"])
    assert store.pins.ids("session") == ["c", "a"]
    store.pins.move("b", -1)
    store.pins.move("c", -1)
    store.pins.move("a", 1)
    assert keys(store.pins.all()) == ["c", "b", "a"]
    with pytest.raises(NotFoundError):
        store.pins.move("z", 1)


def test_pins_keep_constructs_name_for_the_position(sample):
    pins = sample("construct").pins
    pins.pin("session", "s")
    pins.move("s", -1)
    assert [item["sortOrder"] for item in json.loads(pins.path.read_text())["items"]] == [1, 0]
    assert [pin.name for pin in pins.all()] == ["s", "Billing"]


def test_designs_filter_and_follow_replacements(store):
    store.designs.batch_write(
        {
            "v1": {"tags": ["ui"], "metadata": {"deprecated": True}},
            "v2": {"tags": ["ui"], "metadata": {"replaces": "v1"}},
            "v3": {"tags": ["ui"], "category": "web", "metadata": {"replaces": "v2", "version": 3}},
            "v4": {"metadata": {"replaces": "v3", "deprecated": True}},
            "lone": {"category": "print"},
        }
    )
    designs = store.designs
    assert (designs.latest("v1").key, designs.latest("v1").version) == ("v3", "3")
    assert designs.latest("v4") is None and designs.latest("missing") is None
    assert keys(designs.by_tag("ui")) == ["v1", "v2", "v3"]
    assert keys(designs.by_category("print")) == ["lone"]
    assert keys(designs.active()) == ["v3", "lone"]
    assert keys(designs.active(tag="ui")) == keys(designs.active(category="web")) == ["v3"]


def test_designs_that_replace_each_other_both_stay_in_use(store):
    store.designs.batch_write({"a": {"replaces": "b"}, "b": {"replaces": "a"}})
    assert keys(store.designs.active()) == ["a", "b"]


def test_the_open_project_is_found_by_path_before_name(store):
    projects = store.project_settings
    assert projects.current() == ("", "", "", "", "")
    look = {"name": "Bill", "icon": "B", "theme": {"color": "red", "bg": "#000"}}
    projects.set("project", {"settings": look | {"defaultAgent": "dev"}})
    assert projects.current() == ("Bill", "B", "red", "#000", "dev")
    projects.set("7", {"localPath": f"{store.project_dir}/", "settings": {"name": "Exact"}})
    assert projects.current().name == "Exact"


def test_broken_project_settings_are_a_warning(store, warnings):
    put(store.project_settings.path, "{")
    assert store.project_settings.current().name == ""
    assert "project-settings.json" in warnings[0]


def test_a_pins_type_is_read_in_any_case(store):
    put(store.pins.path, [{"id": "s", "type": " Session"}])
    assert store.pins.ids("session") == ["s"]


def test_an_id_written_as_a_whole_float_is_that_number(store):
    put(store.designs.path, '[{"id": 1.0, "name": "Card"}]')
    assert keys(store.designs.all()) == ["1"]
    assert store.designs.delete("1")
    assert store.designs.all() == []
