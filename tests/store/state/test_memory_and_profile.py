import json
import re
from datetime import UTC, date, datetime

import pytest

from mindpane_store import InvalidValueError, Store
from mindpane_store.text.masking import MASK, masked, redact
from mindpane_store.text.parsing.dates import parse_time
from support.files import put


def test_the_template_has_its_sections_and_never_replaces_text(store):
    assert store.memory.init()
    headings = re.findall(r"(?m)^#+ (.*)", store.memory.read())
    assert headings == [
        "Project Memory",
        "Overview",
        "Build & Run",
        "Architecture",
        "Conventions",
        "Known Issues",
    ]
    store.memory.write("Mine")
    assert not store.memory.init()
    assert store.memory.read() == "Mine"


def test_each_markdown_file_appends_in_its_own_way(store):
    today = f"{store.now():%Y-%m-%d}"
    store.memory.append("Deploys need the VPN")
    store.memory.agent("reviewer").append("Be strict")
    store.context.append("Answer briefly")
    store.notes.log("Export", "It is fast now.")
    assert store.memory.read() == f"- {today}: Deploys need the VPN\n"
    assert (
        store.project_dir / ".polpo/memory/reviewer.md"
    ).read_text() == f"- {today}: Be strict\n"
    assert (store.project_dir / ".polpo/system-context.md").read_text() == "Answer briefly\n"
    assert re.fullmatch(
        r"## \d\d:\d\d - Export\nIt is fast now.\n", store.notes.daily(today).read()
    )
    assert (store.memory.agents(), store.notes.days()) == (["reviewer"], [today])


def test_a_file_named_in_another_case_is_the_same_file(store):
    path = put(store.data_dir / "soul.md", "Dry\n")
    store.soul.append("Brief")
    assert path.read_text() == "Dry\nBrief\n"


def test_the_project_is_the_nearest_folder_with_state_or_git(store, monkeypatch):
    inner = store.project_dir / "a/b"
    inner.mkdir(parents=True)
    monkeypatch.chdir(inner)
    assert Store().project_dir == store.project_dir
    (inner.parent / ".polpo").mkdir()
    assert Store().project_dir == inner.parent


@pytest.mark.parametrize("polyclaw", [False, True])
def test_use_feeds_the_profile_in_the_folders_own_shape(store, polyclaw, monkeypatch):
    if polyclaw:
        monkeypatch.setenv("POLYCLAW_DATA_DIR", str(store.data_dir))
    profile = Store(store.data_dir).profile
    profile.set("location", "Tokyo, Japan")
    for _ in range(2):
        profile.record_interaction(at=datetime(2026, 3, 1, 20, tzinfo=UTC))
    profile.record_skill_use("review")
    found = profile.read()
    assert found.activity() == {(date(2026, 3, 2), 5): 2}
    assert (found.skill_usage, len(found.interaction_log)) == ({"review": 1}, 2)
    names = {path.name for path in store.data_dir.glob("*.json")}
    assert names == (
        {"agent_profile.json", "skill_usage.json", "interactions.json"}
        if polyclaw
        else {"profile.json"}
    )
    assert len(json.loads(profile.path.read_bytes())) == (5 if polyclaw else 8)


@pytest.mark.parametrize(
    ("location", "zone"),
    [("Zürich", "Europe/Zurich"), ("america/new york", "America/New_York"), ("At sea", "UTC")],
)
def test_the_location_sets_the_zone_if_it_names_one(store, location, zone):
    store.profile.set("location", location)
    assert str(store.profile.zone()) == zone


@pytest.mark.parametrize(
    ("key", "value"),
    [("nmae", "x"), ("skill_usage.a", "many"), ("preferences", 3), ("location", "Europe/Lisbn")],
)
def test_a_bad_field_or_value_is_refused(store, key, value):
    with pytest.raises(InvalidValueError):
        store.profile.set(key, value)
    assert not store.profile.path.exists()


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-11-23T14:30:00Z",
        "2026-11-23t14:30:00z",
        "2026-11-23 15:30:00.000000000 +01:00",
        "2026/11/23 14:30",
        "23.11.2026 14:30",
        "11/23/2026 2:30 PM",
        "23/11/2026 14:30:00",
        "Mon, 23 Nov 2026 14:30:00 GMT",
        "November 23, 2026 14:30",
        1795444200,
        "1795444200",
        1795444200000.0,
    ],
)
def test_a_time_reads_the_same_however_it_is_spelt(spelling):
    assert parse_time(spelling) == datetime(2026, 11, 23, 14, 30, tzinfo=UTC)


def test_an_ambiguous_date_gets_a_message():
    with pytest.raises(ValueError, match="day or month first"):
        parse_time("01/02/2026")


def test_secrets_are_masked_but_placeholders_and_prose_are_not():
    server = {
        "env": {"A": "x", "B": "${B}"},
        "args": ["--api-key", "k", "dir"],
        "url": "http://u:pw@h/",
    }
    assert masked(server) == {
        "env": {"A": MASK, "B": "${B}"},
        "args": ["--api-key", MASK, "dir"],
        "url": f"http://u:{MASK}@h/",
    }
    assert (
        redact("use sk-" + "a1" * 12 + " and password=hunter22")
        == "use [redacted] and password=[redacted]"
    )
    prose = "The token budget of sk-learn-style-estimators is low"
    assert redact(prose) == prose


def test_null_counts_are_absent_ones_and_can_be_counted_up(store):
    heatmap = {"2026-03-01": {"9": None, "10": 2}, "2026-03-02": None}
    put(store.profile.path, {"skill_usage": {"pdf": None}, "contribution_heatmap": heatmap})
    store.profile.set("location", "UTC")
    assert store.profile.read().activity() == {(date(2026, 3, 1), 10): 2}
    store.profile.record_skill_use("pdf")
    store.profile.record_interaction(at=datetime(2026, 3, 2, 8, tzinfo=UTC))
    profile = store.profile.read()
    assert profile.skill_usage == {"pdf": 1}
    assert profile.activity()[date(2026, 3, 2), 8] == 1


def test_json_pasted_with_its_code_fence_is_read_and_edited_in_place(store, warnings):
    put(store.profile.path, '```json\n{"name": "Juno", "emoji": "```"}\n```\n')
    put(store.data_dir / "sessions/s.jsonl", '```jsonl\n{"role": "user", "content": "a"}\n```\n')
    store.profile.set("name", "Vesta")
    assert store.profile.path.read_text() == '```json\n{"name": "Vesta", "emoji": "```"}\n```\n'
    assert [message.content for message in store.sessions.get("s").messages] == ["a"]
    assert not warnings
