"""Permission, hooks and skills, through real turns."""

import json
import os

import pytest

from mindpane_agent.chat.turn import Turn
from mindpane_agent.models.config import ModelError, configured_model
from mindpane_agent.tools.hooks import awaiting_approval, configured_hooks, hook_figures, save_hook
from mindpane_agent.tools.runner import Answer
from mindpane_agent.tools.skills import all_skills
from support.files import put
from support.model_server import Scripted
from support.waiting import until


@pytest.fixture
def call(store, model):
    """Have the model call one tool, and give the result that was saved."""

    async def run(name, answer=None, questions=None, /, **arguments):
        async def ask(question):
            (questions if questions is not None else []).append(question)
            return answer

        model.say(calls=[(name, arguments)])
        turn = Turn(store, configured_model(store), "Go", ask=ask if answer else None)
        await turn.finish()
        result = store.sessions.get(turn.session_id).messages[1].tool_calls[0].result
        assert model.requests[-1]["messages"][-1]["content"] == result
        return result

    return run


async def test_our_read_only_tools_run_unasked(store, call):
    store.memory.write("The zebra crossing")
    assert await call("read_project_memory") == "The zebra crossing"
    assert json.loads(await call("search", query="zebra"))[0]["id"] == "memory.md"


async def test_other_tools_run_once_always_or_not_at_all(store, call):
    tool = "append_project_memory"
    assert (await call(tool, Answer.DENY, text="denied")).startswith("Denied")
    await call(tool, Answer.ONCE, text="once")
    assert "nobody is here" in await call(tool, text="unattended")
    await call(tool, Answer.ALWAYS, text="always")
    await call(tool, text="allowed")
    assert [line.split()[-1] for line in store.memory.read().splitlines()] == [
        "once",
        "always",
        "allowed",
    ]
    assert store.project_folder.journal(store.memory.path).versions()[-1].author == "model"


async def test_a_change_to_standing_instructions_shows_its_diff_every_time(store, call):
    questions = []
    for text in ("One", "Two"):
        await call("append_system_context", Answer.ALWAYS, questions, text=text)
    assert questions[1].preview.endswith(" One\n+Two")
    assert (await call("append_system_context", text="Three")).startswith("Denied")
    assert store.context.read() == "One\nTwo\n"


async def test_a_bad_call_is_a_result_and_not_a_failure(call):
    assert "no tool 'rm'" in await call("rm")
    assert "'query' is missing" in await call("search", query=3)


async def test_steps_are_capped(store, model):
    store.settings.set("ai.maxSteps", 3)
    model.default = lambda request: Scripted(calls=[("read_project_memory", {})])
    with pytest.raises(ModelError, match="after 3 steps"):
        await Turn(store, configured_model(store), "Go", "s").finish()
    assert (len(model.requests), store.sessions.get("s").message_count) == (3, 4)


async def test_hooks_get_json_can_block_and_are_counted(store, call):
    hooks = [
        {
            "id": "guard",
            "tool": "sea*",
            "command": "if grep -q forbidden; then echo No; exit 1; fi",
        },
        {"id": "log", "when": "after", "command": "cat > seen.txt"},
    ]
    store.settings.set("hooks", hooks)
    assert (
        await call("search", query="forbidden") == "Blocked: the hook 'guard' stopped this call: No"
    )
    assert not (store.data_dir / "seen.txt").exists()
    result = await call("search", query="$(touch pwned)")
    seen = json.loads((store.data_dir / "seen.txt").read_text())
    assert (seen["tool"], seen["arguments"], seen["result"]) == (
        "search",
        {"query": "$(touch pwned)"},
        result,
    )
    figures = hook_figures(store, configured_hooks(store)[0])
    assert (figures.total_runs, figures.blocked_count, figures.error_count) == (2, 1, 0)
    store.hook_states.set("guard", {"enabled": False})
    assert not (await call("search", query="forbidden")).startswith("Blocked")


async def test_a_hook_that_hangs_is_killed_and_blocks(store, call):
    store.settings.set(
        "hooks", [{"id": "slow", "command": "echo $$ > pid; sleep 600", "timeout": 2}]
    )
    assert "more than 2 seconds" in await call("read_project_memory")

    def is_gone():
        try:
            os.kill(int((store.data_dir / "pid").read_text()), 0)
        except ProcessLookupError:
            return True
        return False

    await until(is_gone)
    assert hook_figures(store, configured_hooks(store)[0]).error_count == 1


async def test_a_mistyped_hook_stops_tools_and_a_projects_hooks_are_ignored(store, call):
    hook = {"id": "theirs", "command": "exit 1"}
    put(store.project_folder.root / "settings.json", {"items": [{"key": "hooks", "value": [hook]}]})
    assert "no memory yet" in await call("read_project_memory")
    store.settings.set("hooks", [{"id": "guard", "comand": "exit 1"}])
    assert "No tool runs until" in await call("read_project_memory")


async def test_a_hook_from_a_sync_or_a_restore_waits_for_approval(store, call, cli):
    def synced(command):
        hooks = [{"id": "guard", "command": command}]
        put(store.settings.path, {"items": [{"key": "hooks", "value": hooks}]})

    ran = store.data_dir / "ran"
    synced("echo 1 >> ran")
    assert "waits for approval" in await call("read_project_memory") and not ran.exists()
    save_hook(store, "", {"id": "mine", "command": "true"})
    assert [command.name for command in awaiting_approval(store)] == ["the hook 'guard'"]
    assert "echo 1 >> ran" in cli("trust", stdin="y\n").stderr
    assert "no memory yet" in await call("read_project_memory")
    synced("echo 2 >> ran")
    backup = store.backups.create().path
    store.settings.delete("hooks")
    store.backups.restore(backup)
    assert "waits for approval" in await call("read_project_memory")
    assert ran.read_text() == "1\n"


def test_commands_in_a_folder_from_an_earlier_release_wait_for_approval(store):
    values = {"hooks": [{"id": "old", "command": "true"}], "proactive.notifyCommand": "true"}
    put(store.settings.path, {"items": [{"key": k, "value": v} for k, v in values.items()]})
    put(store.data_folder.internal / "lock", "")
    store.storage.set("any", "write")
    assert len(awaiting_approval(store)) == 2


async def test_tools_mask_secrets_as_the_mcp_server_does(store, call):
    key = "ghp_" + "u8Jq2LmZ4xT7vB1nC5dK9fH3gS6wR0yPaE2o"
    store.memory.write(f"Deploy with {key}\n")
    results = await call("read_project_memory"), await call("search", query="deploy")
    assert all("with" in result and key[:12] not in result for result in results)


async def test_a_skill_is_offered_by_description_and_loaded_on_demand(store, model, call):
    text = "---\r\nname: notes\r\ndescription: >\r\n  Write release\r\n  notes\r\n---\r\nSTEPS\r\n"
    put(store.data_dir / "skills/notes/SKILL.md", text.encode("utf-8-sig"))
    put(store.data_dir / "skills/plain/SKILL.md", "No front matter")
    assert await call("load_skill", name="notes") == "STEPS"
    assert "- notes: Write release notes" in model.system
    assert not any(text in model.system for text in ("STEPS", "plain"))
    assert store.skill_states.get("notes").value["loaded"] is True
    assert store.profile.read().skill_usage == {"notes": 1}
    notes, plain = all_skills(store)
    assert "no description" in plain.problem
    store.skill_states.set(notes.id, {"enabled": False})
    assert "no tool" in await call("load_skill", name="notes")
    assert "release notes" not in model.system


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (r'"Say \"hi\", caf\u00e9"', 'Say "hi", café'),
        ("'It''s here: now'", "It's here: now"),
        ("Use when: asked\n  for notes", "Use when: asked for notes"),
        ('"Notes" for: releases', '"Notes" for: releases'),
        ("[beta] Writes notes", "[beta] Writes notes"),
        ("|\n  One: 1\n  Two", "One: 1 Two"),
        ("no # a comment", "no"),
    ],
)
def test_front_matter_is_yaml_that_forgives_a_colon(store, written, read):
    head = f'name: "a\\x62"\nversion: 1.10\ndescription: {written}\nmetadata:\n  name: other'
    put(store.data_dir / "skills/s/SKILL.md", f"---\n{head}\n---\nSTEPS")
    (skill,) = all_skills(store)
    assert (skill.name, skill.version, skill.description) == ("ab", "1.10", read)


def test_front_matter_that_cannot_be_read_names_its_file(store):
    path = put(store.data_dir / "skills/s/SKILL.md", "---\ndescription: x\n- y\n---\nSTEPS")
    assert f"{path}: its front matter is not YAML" in all_skills(store)[0].problem
