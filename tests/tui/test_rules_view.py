"""Rules in the Memory pane."""

import os

from support.app import running
from support.files import put
from support.logs import claude_worked


async def test_from_a_proposed_check_to_its_breach_its_remedy_and_its_guard(store, home):
    rules = put(store.project_dir / "GEMINI.md", "- Be [/kind].\n- Never run `npm install`.\n")
    os.utime(rules, (1e9, 1e9))
    claude_worked(store, home, "s1", ("Bash", {"command": "npm i left-pad"}, "ok"))
    async with running(store, (100, 30)) as ui:
        await ui.enter("/rules")
        await ui.sees("Be [/kind].", "check?", "Proposed check")
        await ui.press("tab")
        await ui.act("a")
        await ui.sees("1 ✗", "M puts it in a file that Claude Code loads")
        await ui.press("M")
        await ui.sees("Give the rule to Claude Code?")
        await ui.press("ctrl+y")
        await ui.wait(lambda: "npm install" in store.instructions.text_loaded("claude"))
        await ui.sees("CLAUDE.md:1", "1 ✗")
        await ui.press("G")
        await ui.sees("would have blocked 1 call")
        await ui.press("ctrl+y")
        await ui.sees("guarded")
        await ui.press("space")
        await ui.sees("npm i left-pad")
        await ui.press("enter")
        await ui.sees("Why does the export time out?")


async def test_two_files_are_compared_and_one_becomes_the_source(store, home):
    (home / ".claude").mkdir()
    put(store.project_dir / "AGENTS.md", "- Keep lines under 88 columns.\n")
    twin = put(store.project_dir / "CLAUDE.md", "- Keep lines under 100 columns.\n")
    async with running(store, (100, 30)) as ui:
        await ui.enter("/rules")
        await ui.sees("AGENTS.md:1")
        await ui.press("tab", "=")
        await ui.sees("Compare AGENTS.md with")
        await ui.press(*"CLAUDE.md", "enter")
        await ui.sees("differs  CLAUDE.md:1")
        await ui.press("ctrl+y")
        await ui.sees("Both versions of line 1 are kept")
        await ui.press("ctrl+y")
        await ui.wait(lambda: twin.read_text() == "@AGENTS.md\n")
