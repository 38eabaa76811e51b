"""Tokens and cost: each request counts once, however often the logs repeat it."""

import json
from datetime import UTC, date

import pytest
from genai_prices import Usage as Priced
from genai_prices import calc_price

from mindpane_store import Usage
from support.files import put
from support.logs import STAMP, claude_line, codex_log, codex_message, lines

SONNET = "claude-sonnet-4-5"


def reply(uuid, parent, reply_id, output=10, given=100, model=SONNET, more=None, **fields):
    line = claude_line(uuid, parent, "assistant", f"Reply {uuid}", reply_id, **fields)
    usage = {"input_tokens": given, "output_tokens": output} | (more or {})
    line["message"] |= {"model": model, "usage": usage}
    return line


def log(home, name, *records):
    return put(home / f".claude/projects/-srv-shop/{name}.jsonl", lines(*records))


def totals(store, by="source", since=None):
    return {total.key: total.usage for total in store.usage.totals(by, since)}


def count(total, last=None):
    def tokens(given):
        return {"input_tokens": given, "cached_input_tokens": given // 4, "output_tokens": 7}

    info = {"total_token_usage": tokens(total), "last_token_usage": last and tokens(last)}
    payload = {"type": "token_count", "info": info}
    return {"timestamp": STAMP, "type": "event_msg", "payload": payload}


ASK = claude_line("u1", None, "user", "Go")
TURN = {"type": "turn_context", "payload": {"model": "gpt-5"}}


def test_repeated_lines_and_copies_count_once_and_rewinds_and_subagents_count(store, home):
    first = ASK, reply("a1", "u1", "m1", output=1), reply("a2", "a1", "m1")
    log(home, "one", *first, reply("rewound", "a2", "m2"), reply("a3", "a2", "m3"))
    log(home, "fork", *first, reply("b3", "a2", "m4"))
    log(home, "one/subagents/agent-x", reply("s1", None, "m5", isSidechain=True))
    store.sources.add("claude")
    assert totals(store) == {"claude": Usage(500, 50)}
    assert sum(usage.total for usage in totals(store, "session").values()) == 550
    assert store.sessions.get("one").usage == Usage(300, 30)
    assert store.usage.prompts(UTC) == {(date(2026, 3, 1), 10): 1}


def test_a_session_in_two_folders_counts_once_even_if_its_replies_have_no_ids(store, tmp_path):
    for machine in ("desk", "laptop"):
        nameless = reply("", None, "m") | {"uuid": None}
        del nameless["message"]["id"]
        log(tmp_path / machine, "one", ASK, nameless, reply("a", None, "m1"))
        store.sources.add("claude", tmp_path / machine)
    assert totals(store) == {"claude": Usage(200, 20)}


def test_codex_counts_are_cumulative_and_a_fork_repeats_them(store, home):
    said = TURN, codex_message("user", "Go"), codex_message("assistant", "Gone")
    counts = count(400, 400), count(400, 400), count(1200, 800)
    codex_log(home, "x1", *said, *counts)
    parent = {"type": "session_meta", "payload": {"id": "x1"}}
    later = [record | {"timestamp": "2026-03-05T10:00:00Z"} for record in counts]
    codex_log(home, "x2", parent, *said, *later, count(1600))
    codex_log(home, "unrelated", *said, count(400, 400))
    store.sources.add("codex")
    assert totals(store, "day") == {"2026-03-01": Usage(1500, 21, 500)}


def test_the_ledger_follows_a_log_that_grows_shrinks_and_goes(store, home):
    replies = [reply(f"a{n}", f"a{n - 1}", f"m{n}") for n in range(400)]
    path = log(home, "long", *replies)
    store.sources.add("claude")
    assert totals(store) == {"claude": Usage(40_000, 4000)}
    sql = "SELECT cursor FROM cursors WHERE name = 'charges'"
    assert json.loads(store.catalog.database.value(sql))
    with path.open("a") as file:
        file.write(lines(reply("b", "a399", "m399", output=30), reply("c", "b", "new")))
    assert totals(store) == {"claude": Usage(40_100, 4030)}
    log(home, "long", *replies[:2])
    assert totals(store) == {"claude": Usage(200, 20)}
    path.unlink()
    assert totals(store) == {}


def test_indexing_counts_tokens_and_a_kept_copy_still_counts(store, home):
    path = log(home, "one", ASK, reply("a1", "u1", "m1"), reply("a2", "u1", "m2"))
    store.sources.add("claude")
    assert store.search.query("reply")
    assert store.catalog.database.value("SELECT sum(output) FROM charges") == 20
    store.sources.set_keep_copies("claude")
    store.sources.keep_copies()
    path.unlink()
    assert totals(store) == {"claude": Usage(200, 20)}


def test_each_request_is_priced_in_its_own_tier(store, home):
    sizes = 150_000, 150_001, 70, 250_000
    cached = {"cache_read_input_tokens": 11, "cache_creation_input_tokens": 1000}
    cached["cache_creation"] = {"ephemeral_1h_input_tokens": 400}
    log(home, "one", *(reply(f"a{n}", None, f"m{n}", given=n, more=cached) for n in sizes))
    store.sources.add("claude")
    rest = {"cache_read_tokens": 11, "cache_write_tokens": 1000, "cache_write_1h_tokens": 400}
    each = (Priced(input_tokens=size + 1011, output_tokens=10, **rest) for size in sizes)
    (total,) = store.usage.totals()
    assert total.cost == pytest.approx(float(sum(calc_price(u, SONNET).total_price for u in each)))


def test_the_command_line_gives_our_own_usage_too_and_no_cost_for_an_unknown_model(
    store, home, cli, model
):
    cli("ask", "Hello")
    for name in ("openai:gpt-5", "openai/gpt-5"):
        store.sessions.append("mine", "assistant", "Hi", model=name, usage=Usage(1_000_000))
    store.sessions.fork("mine")
    log(home, "one", ASK, reply("a1", "u1", "m1", given=2**70), reply("a2", "a1", "m2", given=-1))
    store.sources.add("claude")
    rows = {row["key"]: row for row in json.loads(cli("usage", "--by", "model", "--json").stdout)}
    assert [rows[name]["cost"] for name in ("openai:gpt-5", "openai/gpt-5")] == [1.25, 1.25]
    assert (rows["scripted"]["input_tokens"], rows["scripted"]["cost"]) == (29, None)
    assert (rows[SONNET]["input_tokens"], rows[SONNET]["output_tokens"]) == (0, 20)
    shown = cli("usage", "--by", "agent", "--since", "2026-03-02")
    assert "$2.50+" in shown.stdout and "claude" not in shown.stdout
    assert "none for scripted" in shown.stderr
    listed = {row["id"]: row for row in json.loads(cli("sessions", "list", "--json").stdout)}
    for name in ("mine", "one"):
        session = json.loads(cli("sessions", "show", name, "--json").stdout)
        assert session["usage"] and listed[name]["usage"] == session["usage"]
    assert "soon" in cli("usage", "--since", "soon", status=1).stderr
