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
        await ui.press("tab", "a")
        await ui.sees("1 ✗", "f puts it in a file that Claude Code loads")
        await ui.press("f")
        await ui.sees("Give the rule to Claude Code?")
        await ui.press("ctrl+y")
        await ui.wait(lambda: "npm install" in store.instructions.text_loaded("claude"))
        await ui.sees("CLAUDE.md:1", "1 ✗")
        await ui.press("g")
        await ui.sees("would have blocked 1 call")
        await ui.press("ctrl+y")
        await ui.sees("guarded")
        await ui.press("space")
        await ui.sees("npm i left-pad")
        await ui.press("enter")
        await ui.sees("Why does the export time out?")
