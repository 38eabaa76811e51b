"""What a release stored opens whole. Only public names and the command line are used."""

import shutil
from datetime import UTC, datetime

import pytest

from promises.surface import VERSIONS, run, unpack
from support.app import running

CALL = ("explain", '{"table": "orders"}', "Seq Scan")


@pytest.fixture(autouse=True, params=VERSIONS)
def released(request, tmp_path, warnings):
    unpack(tmp_path, request.param)
    yield
    assert warnings == []


def said(session):
    return [(message.role, message.content) for message in session.messages]


def calls(session):
    return [(c.name, c.arguments, c.result) for m in session.messages for c in m.tool_calls]


def test_nothing_is_damaged_and_reading_changes_no_file(store):
    def files():
        roots = (store.data_dir, store.project_dir)
        return {p: p.read_bytes() for root in roots for p in root.rglob("*") if p.is_file()}

    run("status")  # The first command cleans what the release kept of other agents' keys.
    before = files()
    assert [finding.problem for finding in store.health()] == []
    assert not any(store.sessions.get(row.id).damaged for row in store.sessions.list())
    assert store.migrations.pending() == []
    assert files() == before


def test_a_chat(store):
    chat = store.sessions.get("chat")
    assert (chat.title, chat.model, chat.pinned) == ("Slow export", "m1", True)
    assert said(chat) == [
        ("user", "Why is the export slow? Ünïcode ✓"),
        ("assistant", "It scans."),
        ("assistant", "Add an ind"),
    ]
    assert calls(chat) == [CALL]
    assert [message.status for message in chat.messages] == ["", "", "cut"]
    assert chat.messages[0].channel == "mindpane"
    assert chat.messages[0].timestamp.date() == chat.created_at.date()


def test_an_agent_run_and_a_polpo_chat(store):
    agent_run, polpo = store.sessions.get("run"), store.sessions.get("polpo")
    assert (agent_run.agent, agent_run.status) == ("coder", "completed")
    assert said(agent_run) == [("user", "Fix the build"), ("assistant", "Done.")]
    assert (polpo.title, polpo.created_at) == ("Sprint", datetime(2026, 1, 5, 9, tzinfo=UTC))
    assert said(polpo) == [("user", "Plan the sprint"), ("assistant", "Three tasks.")]
    assert calls(agent_run) == calls(polpo) == [CALL]


@pytest.mark.parametrize("session_id", ["chat", "run", "polpo", "old"])
def test_a_session_goes_on(store, session_id):
    before = said(store.sessions.get(session_id))
    store.sessions.append(session_id, "user", "More")
    assert said(store.sessions.get(session_id)) == [*before, ("user", "More")]


def test_the_list_the_archive_and_search(store):
    listed = {row.id for row in store.sessions.list()}
    assert len(listed) == 7
    assert listed > {"chat", "run", "polpo", "learnt", "waiting", "kept"}
    assert [row.id for row in store.sessions.list(archived=True)] == ["old"]
    found = {"invoices": "old", "pelican": "kept", "luggage": "memory/topics/porto.md"}
    assert {word: store.search.query(word)[0].id for word in found} == found


def test_a_kept_copy_outlives_its_log(store):
    kept = store.sessions.get("kept")
    assert (kept.source, kept.project) == ("claude", "/work/shop")
    assert said(kept) == [("user", "Rotate the pelican certificates")]
    (source,) = run("sources", "list")
    assert (source["kind"], source["shared"], source["keep_copies"]) == ("claude", True, True)


def test_texts(store):
    assert store.memory.read() == "one\ntwo\nthree\n"
    assert store.memory.agent("reviewer").read() == "Prefers small diffs\n"
    assert store.context.read() == "Answer briefly\n"
    assert store.soul.read() == "# Wren, after the backup\n"
    assert store.notes.topic("porto").read() == "# Porto\n\n- Hand luggage only\n"
    assert store.notes.daily("2026-01-05").read() == "## 09:00 - Sprint\n\nPlanned.\n"


def test_a_fact_can_be_traced_and_forgotten(store):
    (fact,) = [f for f in run("memory", "facts") if f["text"] == "Deploys need the VPN."]
    assert (fact["quote"], fact["session"]) == ("Deploys need the VPN", "learnt")
    assert "VPN" in store.notes.topic("deploys").read()
    run("memory", "forget", fact["id"])
    assert "VPN" not in store.notes.topic("deploys").read()


def test_what_waits_in_the_inbox_can_be_accepted(store):
    run("memory", "inbox", "accept", *(item["id"] for item in run("memory", "inbox", "list")))
    assert "Releases happen on Tuesdays." in store.notes.topic("deploys").read()
    assert store.context.read() == "Answer briefly\nUse British spelling\n"


def test_records(store):
    profile, proactive = store.profile.read(), store.proactive.read()
    assert (profile.name, profile.location, profile.preferences) == (
        "Wren",
        "Lisbon",
        {"tone": "warm"},
    )
    assert (proactive.enabled, proactive.preferences.max_daily) == (True, 2)
    assert proactive.pending.message == "Happy new century"
    assert [sent.message for sent in proactive.sent] == ["Did it finish?"]
    notes, wiki = store.mcp.list()[:2]
    assert (notes.command, notes.args, notes.enabled) == ("notes-mcp", ["-v"], False)
    assert (notes.env, wiki.url) == ({"TOKEN": "${NOTES_TOKEN}"}, "http://127.0.0.1:9/mcp")


def test_the_schedule_and_its_log(store):
    (task,) = store.scheduler.tasks()
    assert (task.prompt, task.cron) == ("Summarise failures", "30 8 * * 1-5")
    assert task.project == str(store.project_dir)
    (ran,) = store.scheduler.runs(task.id)
    assert ran.outcome == "ran"
    assert said(store.sessions.get(ran.session_id))[-1] == ("assistant", "Nothing failed.")


def test_collections(store):
    theme = store.storage.get("theme")
    assert (theme.value, list(theme.tags)) == ({"dark": True}, ["ui"])
    assert store.storage.get("theme", category="editor", project_id=7).value == "narrow"
    assert store.storage.get("rates").expires_at.year > 2100
    assert {entry.key: entry.value for entry in store.kv.all()} == {"big": 2**70, "migrated": True}
    assert store.settings.get("theme.name").value == "light"
    assert store.settings.by_group("security")[0].readonly
    assert (store.pins.ids("session"), store.pins.ids("project")) == (["chat"], ["billing"])
    assert store.designs.latest("v1").key == "v2"
    assert store.project_settings.current().name == "Billing"
    assert store.skill_states.get("release-notes").enabled is False
    assert store.hook_states.get("lint").total_runs == 3
    assert store.mcp_states.get("wiki").status == "failed"


def test_other_programs_state(store):
    state = store.state
    assert state.plugins.get("wiki").enabled
    assert state.deployments.get("d1").resources[0].resource_name == "db"
    assert state.conversations.get("c1").channel_id == "telegram"
    assert state.infra.read().bot.location == "westeurope"
    assert (state.sandbox.read().pool_name, state.foundry_iq.read().index_name) == ("pool", "notes")


def test_approvals_and_applied_migrations_hold(store):
    (tool,) = [t for t in run("tools", "list") if t["name"] == "append_project_memory"]
    assert tool["asks"] is False
    store.migrations.register("myapp-step", lambda draft: draft.kv.set("migrated", "again"))
    assert store.migrations.run() == []


def test_history_and_undo(store):
    path = store.memory.path
    numbers = sorted(version.number for version in store.history.versions(path))
    contents = [store.history.content(path, number) for number in numbers]
    assert contents == [b"one\n", b"one\ntwo\n", b"one\ntwo\nthree\n"]
    store.history.undo(path)
    assert store.memory.read() == "one\ntwo\n"
    store.history.restore(path, numbers[0])
    assert store.memory.read() == "one\n"


def test_the_trash(store):
    assert len(store.trash.list()) == 2
    store.sessions.restore("deleted")
    store.trash.restore("scrap")
    assert said(store.sessions.get("deleted")) == [("user", "A chat in the trash")]
    assert store.notes.topic("scrap").read() == "A note in the trash\n"


def test_a_backup_restores_both_folders(store):
    (backup,) = [backup for backup in store.backups.list() if backup.kind == "manual"]
    shutil.rmtree(store.data_dir / "sessions")
    store.memory.path.unlink()
    store.backups.restore(backup.path, with_project=True)
    assert store.soul.read() == "# Wren\n"
    assert store.memory.read() == "one\ntwo\nthree\n"
    assert store.sessions.get("chat").message_count == 3


async def test_the_app_brings_back_a_draft(store):
    async with running(store) as ui:
        await ui.enter("/context")
        await ui.sees("Unsaved typing")
