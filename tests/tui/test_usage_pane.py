"""Usage in the app, and the causes that an empty answer names."""

from collections import Counter
from datetime import date, timedelta

from textual.geometry import Size

from mindpane.panes.profile import charts
from mindpane_store import Usage
from mindpane_store.activity.usage.report import Total
from support.app import running
from support.logs import claude_log, codex_log, codex_message


async def test_enter_leads_from_a_day_to_a_session_a_turn_and_its_conversation(store, home):
    for prompt, tokens in (("Cheap ask", 10), ("Costly ask", 2_000_000)):
        store.sessions.append("own", "user", prompt)
        store.sessions.append(
            "own", "assistant", f"Re {tokens}", model="gpt-5", usage=Usage(tokens)
        )
    store.sessions.rename("own", "Refund work")
    claude_log(home, "c1", "hello")
    async with running(store) as ui:
        await ui.open("usage", "2020-01-01 2020-02-01")
        await ui.sees("No tokens were used in that time", "on record from")
        await ui.open("usage", "day month")
        await ui.sees("Usage by day · month", "$2.50", "Claude Code is not added")
        await ui.press("enter")
        await ui.sees("Usage by session", "Refund work")
        await ui.press("enter")
        await ui.sees("Costliest turns", "▸Costly ask", "Cheap ask")
        await ui.press("escape")
        await ui.sees("▸Refund work")
        await ui.press("enter")
        await ui.sees("▸Costly ask")
        await ui.press("enter")
        await ui.sees("Re 2000000")
        await ui.press("escape")
        await ui.sees("Costliest turns", "▸Costly ask")


def test_charts_cover_the_time_that_has_data():
    days, today = [date(2025, 1, 6), date(2025, 5, 2)], date(2026, 6, 1)
    totals = [Total(str(day), Usage(100)) for day in days]
    *bars, axis = charts.columns(totals, today, Size(40, 4)).plain.split("\n")
    assert bars[-1].count("█") == 2 and axis.endswith("2 May 2025")
    totals = [Total(str(days[0] + timedelta(day)), Usage(100)) for day in range(42)]
    *bars, axis = charts.columns(totals, today, Size(73, 4)).plain.split("\n")
    assert bars[-1].split() == ["██"] * 21 and axis.split()[:2] == ["6", "Jan"]
    assert "■" in charts.calendar(Counter({(days[1], 9): 1}), today, 30).plain


def test_an_empty_answer_names_its_cause(store, home, cli):
    claude_log(home, "c1", "walrus")
    for command in (("recall", "walrus"), ("search", "walrus"), ("usage",), ("sessions", "list")):
        assert "sources add claude" in cli(*command, "--json").stderr
    store.sources.add("claude", keep=False)
    assert "0 of 1 sessions" in cli("search", "walrus", "--model", "other").stderr
    assert "codex is not a source" in cli("sessions", "list", "--source", "codex").stderr
    store.sessions.hide("c1")
    codex_log(home, "x1", codex_message("user", "walrus"))
    told = cli("search", "walrus").stderr
    assert all(cause in told for cause in ("--hidden", "sources add codex", "sources keep claude"))
