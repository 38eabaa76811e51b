"""Tokens and cost: each request counts once, however often the logs repeat it."""

import json
from datetime import UTC, date

import pytest
from genai_prices import Usage as Priced
from genai_prices import calc_price

from mindpane_store import Usage
from mindpane_store.activity.usage.period import parse_range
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
    store.sources.add("claude", keep=False)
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


def cost_by(store, by="session", **options):
    return {total.key: total.cost for total in store.usage.totals(by, **options)}


def test_a_request_is_priced_in_its_own_class_of_service(store, home):
    for speed in ("standard", "fast"):
        log(home, speed, reply("a", None, speed, model="claude-opus-4-8", more={"speed": speed}))
    log(home, "older", reply("a", None, "o", model="claude-opus-4-6", more={"speed": "fast"}))
    log(home, "unlisted", reply("a", None, "m", more={"speed": "fast"}))
    for tier in ("default", "priority", "flex"):
        settings = {"type": "thread_settings_applied", "thread_settings": {"service_tier": tier}}
        codex_log(home, tier, {"type": "event_msg", "payload": settings}, TURN, count(400, 400))
    store.sources.add_all()
    cost = cost_by(store)
    assert cost["fast"] == pytest.approx(2 * cost["standard"])
    assert cost["older"] == pytest.approx(6 * cost["standard"])
    assert cost["flex"] < cost["default"] < cost["priority"]
    (total,) = store.usage.totals("source", within={"source": "claude"})
    assert total.unpriced == {f"{SONNET} (fast)"}


@pytest.mark.parametrize(
    ("model", "provider", "dollars"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "", 16.5),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", "amazon-bedrock", 15),
        ("claude-sonnet-4-5@20250929", "", 15),
        ("gpt-5", "openai-codex", 10),
        ("openai/gpt-oss-120b", "lmstudio", 0),
        ("deepseek-r1:8b", "", 0),
        ("qwen3:30b-a3b", "", 0),
        ("deepseek/deepseek-r1:free", "openrouter", 0),
        ("gpt-oss:120b-cloud", "ollama", None),
    ],
)
def test_a_request_is_priced_by_its_provider(store, home, model, provider, dollars):
    body = {"role": "assistant", "model": model, "provider": provider, "usage": {"output": 10**6}}
    put(home / ".pi/agent/sessions/p/1.jsonl", lines({"timestamp": STAMP, "message": body}))
    store.sources.add("pi")
    assert cost_by(store, "model") == {model: dollars}


def test_a_logged_web_search_adds_its_fee_once(store, home, cli):
    searched = {"server_tool_use": {"web_search_requests": 3}}
    first = reply("a1", None, "m1", given=0, output=100_000)
    later = [reply(name, None, "m1", given=0, output=100_000, more=searched) for name in "bc"]
    log(home, "one", first, *later)
    store.sources.add("claude")
    assert cost_by(store, "model") == {SONNET: pytest.approx(1.5 + 0.03)}
    assert "no logged fee" in cli("usage", "--json").stderr


def test_nested_requests_count_once(store, home):
    steps = [
        {"type": "message", "input_tokens": 100, "output_tokens": 10},
        {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 7000},
        {"type": "compaction", "input_tokens": 900},
    ]
    runs = [reply(f"s{n}", None, f"run{n}", isSidechain=True) for n in (1, 2)]
    progress = [{"type": "progress", "data": {"message": run}} for run in runs]
    said = [reply(name, None, "m1", more={"iterations": steps}) for name in ("a1", "a2")]
    log(home, "one", *said, *progress)
    log(home, "one/subagents/agent-x", runs[0])
    store.sources.add("claude")
    assert totals(store, "model") == {SONNET: Usage(1200, 30), "claude-opus-4-6": Usage(7000)}


@pytest.mark.parametrize("logs_requests", [True, False])
def test_copilot_totals_count_once_however_often_it_resumes(store, home, logs_requests):
    events = []
    for runs in (1, 2, 3):
        used = {"model": "gpt-5", "inputTokens": 1000, "outputTokens": 10}
        events += [("session.usage_record", {"usage": used})] if logs_requests else []
        events += [("assistant.message", {"content": "Hi", "model": "gpt-5", "outputTokens": 10})]
        total = {"usage": {"inputTokens": 1000 * runs, "outputTokens": 10 * runs}}
        events += [("session.shutdown", {"modelMetrics": {"gpt-5": total}})]
    records = ({"type": kind, "data": data, "id": f"e{n}"} for n, (kind, data) in enumerate(events))
    put(home / ".copilot/session-state/s1/events.jsonl", lines(*records))
    store.sources.add("copilot")
    if logs_requests:
        assert [one.usage.total for one in store.sessions.get("s1").messages] == [1010] * 3
    assert totals(store) == {"copilot": Usage(3000, 30)}


def test_a_range_includes_its_last_day_and_a_session_splits_into_turns(store, home):
    records, parent = [], None
    for day, given in (("02-28", 100), ("03-01", 900), ("03-02", 300)):
        time = {"timestamp": f"2026-{day}T23:00:00Z"}
        records += [claude_line(f"u{day}", parent, "user", f"Ask on {day}") | time]
        records += [reply(parent := f"a{day}", f"u{day}", day, given=given) | time]
    log(home, "one", *records)
    store.sources.add("claude")

    def days(text):
        since, until = parse_range(text)
        return [*cost_by(store, "day", since=since, until=until)]

    assert days("2026-02-28 2026-03-01") == ["2026-02-28", "2026-03-01"]
    assert days("2026-03") == days("2026-03-01..") == ["2026-03-01", "2026-03-02"]
    assert days("last month") == []
    (row,) = store.usage.totals("session", within={"day": "2026-03-02"})
    assert (row.as_json()["title"], row.usage) == ("Ask on 02-28", Usage(300, 10))
    turns = [(turn.key, turn.title) for turn in store.usage.turns("one")]
    assert turns == [("2", "Ask on 03-01"), ("4", "Ask on 03-02"), ("0", "Ask on 02-28")]
