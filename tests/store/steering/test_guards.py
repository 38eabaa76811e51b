"""Guards, run as an agent's hook runs them."""

import json
import shutil
import subprocess

import pytest

from mindpane_store.steering.rules.check import Check
from support.files import put
from support.logs import claude_worked

RULES = "- Never run `npm install`.\n- Run `make lint` before a commit.\n- Never print.\n"


@pytest.fixture
def rules(store, home):
    put(home / ".claude/settings.json", '{"model": "opus"}\n')
    path = put(store.project_dir / "CLAUDE.md", RULES)
    for line in (1, 2, 3):
        rule = store.rules.at(path, line)
        store.rules.set_check(rule, rule.proposal or Check(never_write="print("))
    return path


def enforce(store, path, line):
    rule = store.rules.at(path, line)
    store.rules.guards.enforce(rule.id, store.rules.record_of(rule, rule.check)).apply()


def hook_of(home):
    groups = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    ((hook,),) = (group["hooks"] for group in groups)
    return hook["command"]


def refusal(store, home, tool="Bash", cwd=None, session="s", **given):
    event = {"tool_name": tool, "tool_input": given, "session_id": session}
    text = json.dumps(event | {"cwd": str(cwd or store.project_dir)})
    done = subprocess.run(hook_of(home), shell=True, input=text, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["permissionDecisionReason"]


def test_a_guard_is_previewed_refuses_with_the_rule_and_is_undone(
    store, home, rules, cli, tmp_path
):
    claude_worked(store, home, "s1", ("Bash", {"command": "npm i left-pad"}, "ok"))
    settings = (home / ".claude/settings.json").read_text()
    shown = cli("rules", "enforce", "CLAUDE.md:1", "--dry-run").stdout
    assert "would have blocked 1 call" in shown and "npm i left-pad" in shown
    assert (home / ".claude/settings.json").read_text() == settings
    cli("rules", "enforce", "CLAUDE.md:1", "--yes")
    assert "Never run `npm install`." in refusal(store, home, command="cd web; npm install")
    assert not refusal(store, home, command="grep 'npm install' README.md")
    assert not refusal(store, home, cwd=tmp_path, command="npm install")
    assert [rule.enforced for rule in store.rules.all()] == [True, False, False]
    cli("undo")
    assert (home / ".claude/settings.json").read_text() == settings
    assert not any(rule.enforced for rule in store.rules.all())


def test_a_guard_follows_a_rewording_and_ends_with_its_rule(store, home, rules, cli):
    enforce(store, rules, 1), enforce(store, rules, 3)
    rules.write_text(RULES.replace("Never run", "Do not ever run"))
    assert "Do not ever run" in refusal(store, home, command="npm install")
    cli("rules", "relax", "CLAUDE.md:3")
    assert refusal(store, home, command="npm install")
    rules.write_text("<!-- Never run `npm install`. -->\n- Never run `pip install`.\n")
    assert not refusal(store, home, command="npm install")
    rules.write_text(RULES)
    cli("rules", "relax", "all")
    assert "guard" not in (home / ".claude/settings.json").read_text()


def test_a_guard_of_order_follows_each_session_and_one_of_text_only_what_is_new(store, home, rules):
    enforce(store, rules, 2), enforce(store, rules, 3)
    file = str(put(store.project_dir / "a.py", "print(1)\n"))
    assert not refusal(store, home, "Write", file_path=file, content="print(2)\n")
    assert "Never print" in refusal(
        store, home, "Edit", file_path=file, old_string="2", new_string="print("
    )
    assert "First run: make lint" in refusal(store, home, command="git commit")
    assert not refusal(store, home, session="other", command="git commit")
    assert not refusal(store, home, command="make lint")
    assert not refusal(store, home, command="git commit")


def test_a_guard_of_paths_refuses_a_shell_edit_and_loads_no_matcher_for_others(store, home, rules):
    store.rules.set_check(store.rules.at(rules, 3), Check(never_edit="gen/*.[ch]"))
    enforce(store, rules, 3)
    assert "never edit gen/" in refusal(store, home, command="cd gen && cp /tmp/a.c .")
    event = {"tool_name": "Bash", "tool_input": {"command": "cp gen/a.c src/"}}
    text = json.dumps(event | {"cwd": str(store.project_dir)})
    hook = f"PYTHONPROFILEIMPORTTIME=1 {hook_of(home)}"
    done = subprocess.run(hook, shell=True, input=text, text=True, capture_output=True)
    assert not done.stdout and "tree_sitter" in done.stderr and "pathspec" not in done.stderr


def test_on_a_fault_the_call_goes_ahead_and_doctor_says_so(store, home, rules):
    enforce(store, rules, 1)
    assert list(store.rules.guards.problems()) == []
    with subprocess.Popen(hook_of(home), shell=True, stdin=subprocess.PIPE) as stuck:
        assert stuck.wait(30) == 0
    settings = home / ".claude/settings.json"
    put(settings, json.loads(settings.read_text()) | {"disableAllHooks": True})
    found = "".join(finding.problem for finding in store.health())
    assert "took over 1 second" in found and "hook (disableAllHooks is set)" in found
    store.rules.guards.path.write_text("{")
    assert not refusal(store, home, command="npm install")
    assert "no guard works" in str([*store.rules.guards.problems()][-1])
    gone = subprocess.run(f"/gone{hook_of(home)}", shell=True, capture_output=True)
    assert (gone.returncode, gone.stdout) == (0, b"")


def test_a_synced_data_folder_brings_no_guard_and_changes_none(store, home, rules):
    enforce(store, rules, 1)
    records = store.rules.records.path
    records.write_text(records.read_text().replace('"npm install"', '"ls"'))
    assert not refusal(store, home, command="ls")
    shutil.move(store.rules.guards.path, store.data_dir)
    assert not refusal(store, home, command="npm install")


def test_cursor_is_guarded_as_its_manual_says_without_the_slow_imports(store, home, rules):
    hooks = put(home / ".cursor/hooks.json", {"version": 1, "hooks": {}})
    enforce(store, rules, 1)
    (hook,) = json.loads(hooks.read_text())["hooks"]["preToolUse"]
    event = {"tool_name": "Shell", "tool_input": {"command": "npm i", "working_directory": ""}}
    event |= {"cwd": "", "conversation_id": "c", "workspace_roots": [str(store.project_dir)]}
    (store.project_dir / ".git").mkdir(exist_ok=True)
    done = subprocess.run(
        f"PYTHONPROFILEIMPORTTIME=1 {hook['command']}",
        shell=True,
        cwd=hooks.parent,
        input=json.dumps(event),
        text=True,
        capture_output=True,
    )
    reply, imported = json.loads(done.stdout), {*done.stderr.split()}
    assert reply["permission"] == "deny" and "Never run `npm install`" in reply["agent_message"]
    assert "tree_sitter" in imported and not imported & {"dataclasses", "orjson"}
