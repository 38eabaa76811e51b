import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from mindpane.cli import root
from mindpane_agent.background.status import runs_unattended
from mindpane_store import InvalidValueError
from support.background import type_tasks
from support.files import put
from support.waiting import wait_until

OVERDUE = {"id": "t", "cron": "@yearly", "created_at": "2020-01-01"}


def mindpane(*arguments, status=0):
    result = CliRunner().invoke(root, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments):
    return json.loads(mindpane(*arguments, "--json").stdout)


@contextmanager
def started(*commands):
    command = [sys.executable, "-m", "mindpane"]
    processes = [
        subprocess.Popen([*command, c], stderr=subprocess.PIPE, text=True) for c in commands
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_three_processes_ticking_at_once_do_each_job_once(store, model):
    type_tasks(store, OVERDUE)
    put(store.proactive.path, {"enabled": True, "pending": {"message": "Hello"}})
    with started("tick", "tick", "tick") as ticks:
        assert [tick.wait() for tick in ticks] == [0, 0, 0]
    assert len(model.requests) == len(store.proactive.read().sent) == 1
    assert [run.outcome for run in store.scheduler.runs() if run.outcome != "missed"] == ["ran"]
    assert len(store.sessions.list()) == 2
    assert len(store.backups.list()) == 1
    assert runs_unattended(store)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_a_restart_during_a_run_shows_as_interrupted_and_does_not_repeat_it(
    store, model, sent, status
):
    type_tasks(store, OVERDUE)
    model.say("Half", hold=(hold := threading.Event()))
    with started("daemon") as (daemon,):
        wait_until(lambda: model.requests)
        assert runs_unattended(store)
        assert store.scheduler.runs()[0].outcome == "running"
        daemon.send_signal(sent)
        assert daemon.wait() == status
        assert "Traceback" not in daemon.stderr.read()
    hold.set()
    assert not runs_unattended(store)
    assert store.scheduler.runs()[0].outcome == "interrupted"
    mindpane("tick")
    run = store.scheduler.runs()[0]
    assert run.outcome == store.sessions.get(run.session_id).status == "interrupted"
    assert len(model.requests) == 1


def test_tick_tells_of_a_bad_task_and_fails_only_for_a_broken_file(store, model):
    type_tasks(store, {"cron": "61 * * * *"}, OVERDUE)
    assert "bad minute" in mindpane("tick").stderr
    assert len(model.requests) == 1
    put(store.scheduler.path, "[{")
    assert "scheduler.json: line 1" in mindpane("tick", status=1).stderr


def test_a_task_from_adding_to_removing(store, model):
    added = mindpane("schedule", "add", "Sum up \x1b[2J", "--cron", "0 7 * * 1-5")
    task_id = added.stdout.strip()
    assert "At 07:00 on Monday through Friday" in added.stderr and "Nothing runs" in added.stderr
    assert "\x1b" not in mindpane("schedule", "list").stdout
    mindpane("schedule", "edit", task_id[:3], "--at", "in 2 days", "--description", "Once")
    mindpane("schedule", "disable", task_id)
    assert mindpane("schedule", "run", task_id).stdout == "Fine.\n"
    (row,) = as_json("schedule", "list")
    assert (row["description"], row["cron"], row["next_run"]) == ("Once", None, None)
    assert (row["project"], row["last_outcome"]) == (str(store.project_dir), "ran")
    assert as_json("schedule", "enable", task_id)["next_run"] == row["run_at"]
    model.say("No", status=401)
    mindpane("schedule", "run", task_id, status=1)
    mindpane("schedule", "remove", task_id)
    assert as_json("schedule", "list") == []
    assert [run["outcome"] for run in as_json("schedule", "log")] == ["failed", "ran"]


def test_bad_input_is_refused(store):
    mindpane("schedule", "add", "No timing", status=2)
    with pytest.raises(InvalidValueError, match="bad hour"):
        mindpane("schedule", "add", "Go", "--cron", "0 24 * * *")
    with pytest.raises(InvalidValueError, match="needs a start and an end"):
        mindpane("proactive", "set", "preferences.preferred_times", "mornings")
    assert not store.data_dir.exists()


def test_a_proactive_message_from_queue_to_reaction(store):
    assert as_json("proactive", "show")["enabled"] is False
    mindpane("proactive", "set", "enabled", "true")
    mindpane("proactive", "set", "preferences.avoided_topics", "diet, taxes")
    assert "can go now" in mindpane("proactive", "queue", "Rain!", "--topic", "weather").stderr
    assert mindpane("tick").stdout == "Rain!\n"
    message_id = as_json("proactive", "show")["sent"][0]["id"]
    assert "--avoid 'weather'" in mindpane("proactive", "react", message_id[:4], "negative").stderr
    mindpane("proactive", "react", message_id, "negative", "--avoid", "weather")
    assert "minimum gap" in mindpane("proactive", "queue", "Again").stderr
    mindpane("proactive", "cancel")
    record = as_json("proactive", "show")
    assert record["preferences"]["avoided_topics"] == ["diet", "taxes", "weather"]
    assert (record["pending"], record["daily_count"], record["sent_today"]) == (None, 1, 1)
    assert "negative  Rain!" in mindpane("proactive", "show").stdout
