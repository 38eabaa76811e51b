"""Reading any agent's session in the app: its work, finding, following, grouping and usage."""

import pytest

from mindpane_store import Usage
from support.app import running
from support.files import put
from support.logs import (
    call,
    chat,
    claude_line,
    claude_log,
    codex_log,
    codex_message,
    lines,
    worked,
)


@pytest.fixture
def work(store):
    worked(
        store.data_dir,
        "work",
        call("Bash", "Exit code 2\n[/bold] a walrus broke it", command="make test"),
        call("Edit", "ok", file_path="/srv/shop/a.py", old_string="one", new_string="two"),
        call("Read", "x\ny", file_path="/srv/shop/b.py"),
        project="/srv/shop",
    )
    for number in range(12):
        store.sessions.append("work", "user", f"Question {number}")
        reply = "A Walrus\n\n```\nfirst\n```\n```\nsecond\n```" if number == 11 else "Answer"
        store.sessions.append("work", "assistant", reply, model="gpt-5", usage=Usage(1200, 30))
    return store


async def test_the_work_is_drawn_found_and_copied(work):
    async with running(work, (100, 24)) as ui:
        await ui.enter("/resume work")
        await ui.sees("1.2k in, 30 out · gpt-5", "14.8k tokens · $0.02", "1 file changed")
        await ui.press("ctrl+f")
        await ui.wait(lambda: ui.app.focused is not ui.app.prompt)
        await ui.type("walrus")
        await ui.sees("found: 2 of 2 messages")
        await ui.press("escape", "Y", "ctrl+y", "Y", "ctrl+y")
        await ui.wait(lambda: ui.app.clipboard == "second\n")
        await ui.press("greater_than_sign")
        await ui.sees("$ make test  ✗ exit 2", "│ [/bold] a walrus", "Edit a.py  +1 −1", "│ +two")
        assert "Read b.py  2 lines" in ui.screen and "old_string" not in ui.screen
        await ui.press("enter")
        await ui.stops_seeing("│ +two")
        await ui.press(*["right_curly_bracket"] * 3, "left_curly_bracket")
        assert ui.app.chat.transcript.current.content == "Question 1"
        await ui.press("w")
        await ui.sees("Files changed", "a.py")


async def test_sessions_are_grouped_and_subagents_are_under_their_parent(store, home):
    log = claude_log(home, "c1", "Refunds", timestamp="2026-03-02T10:00:00Z")
    run = claude_line("s", None, "user", "Count the files", isSidechain=True)
    put(log.with_suffix("") / "subagents/agent-a.jsonl", lines(run))
    codex_log(home, "x1", codex_message("user", "Rate limits"))
    chat(store.data_dir, "own", "Holiday", updated_at=1.7e9)
    store.sources.add("claude")
    store.sources.add("codex")
    async with running(store) as ui:
        pane = await ui.open("sessions")

        async def listed(*ids):
            await ui.wait(lambda: ui.session_ids == list(ids))

        await listed("c1", "x1", "own")
        await ui.press("right")
        await listed("c1", "agent-a", "x1", "own")
        await ui.press("w")
        await listed("/srv/shop", "c1", "/srv/api", "")
        await ui.press("end", "up", "enter")
        await listed("/srv/shop", "c1", "/srv/api", "x1", "")
        await ui.press("w")
        await listed("claude", "c1", "codex", "mindpane")
        await ui.press("w")
        await ui.sees("Monday 2 March", "3 sessions")
        pane.box.fill("source:codex")
        await listed("x1")
        await ui.press("end", "delete")
        await listed()
        await ui.press("A", "A", "A")
        await ui.sees("Hidden", "Rate limits")
        await ui.press("end")
        await ui.act("u")
        await ui.wait(lambda: len(store.sessions.list()) == 3)


async def test_a_key_hands_a_session_over(store, home, tmp_path, monkeypatch):
    put(
        tmp_path / "bin/codex",
        '#!/bin/sh\nfor w in $1; do [ -f "$w" ] && /bin/cat "$w" > brief; done; exit 0',
    ).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    claude_log(home, "c1", "Fix the refunds", cwd=str(home))
    store.sources.add("claude")
    async with running(store) as ui:
        await ui.open("sessions")
        await ui.press("H")
        await ui.sees("## Goal", "1 codex")
        await ui.press("1")
        await ui.wait((home / "brief").exists)
    assert "Fix the refunds" in (home / "brief").read_text()


async def test_usage_and_the_profile_cover_every_agent(store, home):
    claude_log(home, "c1", "One", "Yes", "Two")
    store.sources.add("claude")
    store.sessions.append("own", "assistant", "Hi", model="gpt-5", usage=Usage(2_000_000))
    async with running(store) as ui:
        await ui.open("profile")
        await ui.sees("2 interactions", "2.0M $2.50")
        await ui.open("usage", "agent")
        await ui.sees("Usage by source", "$2.50")
        await ui.press("w", "w", "w")
        await ui.sees("Usage by model", "gpt-5")
