import json
import os
from datetime import timedelta

import pytest

from mindpane_store import BrokenFileError, InvalidValueError, NotFoundError, Store
from support.background import raw, type_tasks, utc
from support.files import put, snapshot

NOON = utc("2026-10-05 12:00")


def run(store, task_id, now):
    if claim := store.scheduler.claim(task_id, now):
        ending = {"outcome": "ran", "ended_at": now}
        store.scheduler.finish(claim, claim.run.model_copy(update=ending))
    return claim


def test_a_new_task_has_only_polyclaws_keys_and_remembers_its_project(store, tmp_path):
    task = store.scheduler.add("Report.", cron="@daily", agent="reviewer")
    keys = ["id", "description", "prompt", "cron", "run_at", "created_at", "last_run", "enabled"]
    assert list(raw(store.scheduler.path)[0]) == keys
    elsewhere = Store(store.data_dir, tmp_path).scheduler.get(task.id)
    assert (elsewhere.project, elsewhere.agent) == (str(store.project_dir), "reviewer")


@pytest.mark.parametrize(
    "fields",
    [
        {"cron": "every day"},
        {},
        {"cron": "@daily", "run_at": NOON},
        {"cron": "@daily", "agent": "../x"},
        {"cron": "@daily", "project": "no/such/folder"},
    ],
)
def test_a_bad_task_is_refused_and_nothing_is_written(store, fields):
    with pytest.raises(InvalidValueError):
        store.scheduler.add("Report.", **fields)
    assert not store.data_dir.exists()


def test_reading_creates_nothing(sample):
    store = sample("polyclaw")
    before = snapshot(store.data_dir, internal=True)
    briefing, passport = store.scheduler.tasks()
    assert store.scheduler.next_run(briefing, utc("2026-12-25 04:00")) == utc("2026-12-25 07:00")
    assert store.scheduler.next_run(passport, NOON) == utc("2027-02-01 09:00")
    assert store.scheduler.runs() == store.scheduler.problems() == []
    assert snapshot(store.data_dir, internal=True) == before


def test_an_edit_changes_only_its_value(sample):
    store = sample("polyclaw")
    before = store.scheduler.path.read_text()
    store.scheduler.update("277fe53c", prompt="Go.")
    assert store.scheduler.path.read_text() == before.replace(
        "Remind me to renew my passport.", "Go."
    )


@pytest.mark.parametrize(("name", "hour"), [("profile.json", 0), ("agent_profile.json", 9)])
def test_times_are_the_users_but_utc_in_polyclaws_folder(store, name, hour):
    put(store.data_dir / name, {"location": "Tokyo"})
    type_tasks(store, {"cron": "0 9 * * *"}, {"run_at": "2026-10-06 09:00"})
    scheduler = Store(store.data_dir).scheduler
    slots = [scheduler.next_run(task, NOON) for task in scheduler.tasks()]
    assert slots == [utc(f"2026-10-06 {hour:02}:00")] * 2


def test_a_file_as_people_save_it_reads_like_a_clean_one(store):
    text = '[ // mine\r\n{"ID": 7, "Prompt": "Go", "Cron": "", "runAt": "6 Oct 2026 9:00 am",\r\n'
    put(store.scheduler.path, (text + '"lastRun": "", "Enabled": "yes"}, null,]').encode("utf-16"))
    (task,) = store.scheduler.tasks()
    assert (task.id, task.run_at, task.is_active) == ("7", utc("2026-10-06 09:00"), True)


def test_each_mistake_stops_one_task_and_is_shown_with_its_line(store):
    good = {"id": "good", "cron": "* * * * *", "created_at": "2026-10-01"}
    bad = [{"cron": "61 * * * *"}, {"run_at": "soon"}, {"cron": "@daily", "enabled": "maybe"}, good]
    type_tasks(store, good, *bad)
    assert [task.id for task in store.scheduler.due(NOON)] == ["good"]
    problems = list(map(str, store.scheduler.problems()))
    for problem, cause in zip(problems, ["minute", "soon", "enabled", "id 'good'"], strict=True):
        assert cause in problem
    assert "scheduler.json: line 8:" in problems[0]


def test_a_stopped_task_can_be_mended(store):
    type_tasks(store, {"id": "t", "run_at": "soon", "mine": 1})
    assert store.scheduler.update("t", cron="@daily").is_active
    assert raw(store.scheduler.path)[0]["mine"] == 1


def test_nothing_is_due_from_a_broken_file(store):
    store.scheduler.add("Report.", cron="* * * * *", now=NOON)
    put(store.scheduler.path, "[{")
    assert len(store.scheduler.tasks()) == 1
    with pytest.raises(BrokenFileError):
        store.scheduler.due(NOON + timedelta(hours=1))


def test_an_id_may_be_a_unique_prefix(store):
    type_tasks(store, {"id": "ab"}, {"id": "abc"})
    assert store.scheduler.resolve("ab") == "ab"
    with pytest.raises(InvalidValueError, match="starts 2"):
        store.scheduler.resolve("a")
    with pytest.raises(NotFoundError):
        store.scheduler.resolve("")


def test_a_long_outage_is_one_run_and_every_slot_is_counted(store):
    task = store.scheduler.add("Report.", cron="* * * * *", now=NOON)
    assert run(store, task.id, later := NOON + timedelta(days=2)).missed == 2879
    assert not run(store, task.id, later)
    runs = store.scheduler.runs(task.id)
    assert (len(runs), sum(row.slots for row in runs), runs[0].slot) == (101, 2880, later)


def test_slots_while_a_task_is_off_are_not_owed(store):
    task = store.scheduler.add("Report.", cron="@hourly", now=NOON)
    store.scheduler.update(task.id, enabled=False, now=utc("2026-10-05 13:30"))
    store.scheduler.update(task.id, enabled=True, now=utc("2026-10-05 18:30"))
    assert store.scheduler.due(utc("2026-10-05 18:59")) == []
    (missed,) = store.scheduler.runs(task.id)
    assert (missed.slot.hour, missed.outcome) == (13, "missed")
    assert "switched off" in missed.reason


def test_a_line_edited_by_hand_counts_from_when_it_was_saved(store):
    row = {"id": "t", "cron": "@yearly", "created_at": "2026-01-02"}
    type_tasks(store, row)
    store.scheduler.catch_up(NOON)
    type_tasks(store, row | {"cron": "@hourly"})
    os.utime(store.scheduler.path, (0, utc("2026-10-05 14:55").timestamp()))
    claim = run(store, "t", utc("2026-10-05 15:05"))
    assert (claim.run.slot.hour, claim.missed) == (15, 0)


def test_undoing_the_file_does_not_run_a_slot_again(store):
    for timing in ({"cron": "@hourly"}, {"run_at": utc("2026-10-05 13:00")}):
        task = store.scheduler.add("Report.", now=NOON, **timing)
        before = store.scheduler.path.read_bytes()
        assert run(store, task.id, utc("2026-10-05 13:00"))
        put(store.scheduler.path, before)
        assert not run(store, task.id, utc("2026-10-05 13:01"))


def test_a_finished_one_off_is_switched_off_and_a_new_time_revives_it(store):
    task = store.scheduler.add("Report.", run_at=NOON, now=NOON)
    run(store, task.id, NOON)
    assert raw(store.scheduler.path)[0]["enabled"] is False
    store.scheduler.update(task.id, run_at=NOON + timedelta(days=1), now=NOON)
    assert run(store, task.id, NOON + timedelta(days=1))


def test_a_damaged_run_log_is_kept_aside_and_doubles_nothing(store, warnings):
    task = store.scheduler.add("Report.", cron="@hourly", now=NOON)
    run(store, task.id, utc("2026-10-05 13:00"))
    (log,) = (store.data_dir / ".internal/schedule").glob("*.json")
    put(log, "{ruined")
    assert not run(store, task.id, utc("2026-10-05 13:01"))
    assert run(store, task.id, utc("2026-10-05 14:00"))
    assert [kept.read_text() for kept in log.parent.glob("*.damaged")] == ["{ruined"]
    assert "set aside" in warnings[0]


def test_a_run_under_a_wrong_clock_does_not_silence_the_task(store):
    task = store.scheduler.add("Report.", cron="@hourly", now=NOON)
    run(store, task.id, utc("2036-01-01 00:00"))
    assert run(store, task.id, utc("2026-10-05 14:00"))


def test_a_read_only_file_still_runs_each_slot_once(store, warnings):
    put(store.scheduler.path, json.dumps([{"prompt": "Go", "run_at": "2026-10-05"}])).chmod(0o444)
    (task,) = store.scheduler.due(NOON)
    assert run(store, task.id, NOON)
    assert not run(store, task.id, NOON)
    assert "read-only" in warnings[0]
