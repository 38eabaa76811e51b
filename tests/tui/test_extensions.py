"""The account in Context, and the table of extensions."""

import json
import sys

import psutil

from support.app import running
from support.extensions import hooks, session, skill
from support.files import put


async def test_context_draws_the_account_and_trims_it(store, home):
    skill(home / ".claude/skills", "stale")
    skill(home / ".claude/skills", "pdf")
    for days in (1, 2, 3, 4, 5, 40):
        session(home, store.project_dir, days, uses=["pdf"])
    store.sources.add("claude")
    async with running(store) as ui:
        await ui.open("context", "claude")
        await ui.sees("measured 30,000", "░ the rest 29,989", "skill · 5 uses", "1 part, 6 tokens")
        await ui.press("S")
        await ui.sees("Switch off 1 unused part", "stale")
        await ui.press("ctrl+y")
        await ui.sees("is given 1 part", "will be measured")


async def test_a_key_in_context_offers_to_test_a_server_of_unknown_size(store, home):
    server = (
        "from mcp.server import MCPServer as S; s = S('w'); s.tool(name='x')(lambda: 1); s.run()"
    )
    servers = {"wiki": {"command": sys.executable, "args": ["-c", server]}}
    put(home / ".gemini/settings.json", {"mcpServers": servers})
    async with running(store) as ui:
        await ui.open("context", "gemini")
        await ui.press("down")
        await ui.sees("unknown until you test it")
        await ui.press("t")
        await ui.sees("MCPServer", "^y")
        await ui.press("ctrl+y")
        await ui.wait(lambda: store.account("gemini").tokens)
    assert not [child for child in psutil.Process().children() if server in child.cmdline()]


async def test_the_table_switches_copies_and_marks_what_is_new(store, home):
    skill(home / ".claude/skills", "pdf", "Reads [/x] files")
    (home / ".codex").mkdir()
    store.extensions.arrivals.look()
    path = put(store.project_dir / ".claude/settings.json", hooks("./setup.sh --all"))
    async with running(store, (80, 24)) as ui:
        await ui.open("skills")
        await ui.sees("claude codex", "mindpane", "Reads [/x] files")
        await ui.press("right")
        await ui.sees("codex does not have this skill. y copies it there.")
        await ui.press("y")
        await ui.sees("Copy pdf to Codex?")
        await ui.press("escape", "left", "y")
        await ui.sees("Copy pdf from claude")
        await ui.press("ctrl+s")
        await ui.sees("Copy pdf to Codex?")
        await ui.press("ctrl+y")
        await ui.sees("Copied pdf")
        assert (home / ".codex/skills/pdf/SKILL.md").exists()
        await ui.press("right")
        await ui.sees("codex has a skill of its own by this name")
        await ui.open("memory", "changes")
        await ui.sees("New or changed: the hook SessionStart:setup.sh")
        await ui.open("hooks")
        await ui.sees("./setup.sh --all", "New or changed", "from this repository")
        await ui.act("space")
        await ui.wait(lambda: json.loads(path.read_text()) == {})
