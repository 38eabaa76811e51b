"""A log that grew is read from its cursor, with the same result as from its start."""

import json
import random

import pytest

from mindpane_store import Store
from mindpane_store.activity.search import documents
from mindpane_store.agents.claude import records
from mindpane_store.agents.registry import source_type
from mindpane_store.model.sessions import log
from support.indexing import found
from support.logs import claude_line, claude_log, codex_item, codex_message, gemini_message, lines


def claude_record(n, chance):
    parent = str(n - 1 if chance.random() < 0.85 else chance.randrange(-1, n + 1))
    use = [{"type": "tool_use", "id": f"t{n}", "name": "Read", "input": {}}]
    result = [
        {"type": "tool_result", "tool_use_id": f"t{n - chance.randint(1, 3)}", "content": "r"}
    ]
    prompt = {"type": "queued_command", "prompt": f"queued {n}"}
    return chance.choice(
        [
            claude_line(str(n), parent, "user", f"ask {n}"),
            claude_line(str(n), parent, "user", result),
            claude_line(str(n), parent, "assistant", f"say {n}", f"m{n // 3}"),
            claude_line(str(n), parent, "assistant", use, f"m{n // 3}"),
            {"type": "attachment", "uuid": str(n), "parentUuid": parent, "attachment": prompt},
            {"type": chance.choice(["summary", "ai-title", "novel"]), "title": f"title {n}"},
        ]
    )


def claude_record_with_a_queue(n, chance):
    text, parent = f"typed {n // 4}", str(n - 1)
    operation = chance.choice(["enqueue", "enqueue", "remove", "dequeue", "popAll"])
    refusal = f"The user doesn't want to proceed with this tool use, the user said: no {n}"
    result = {"type": "tool_result", "tool_use_id": f"t{n - 1}", "content": refusal}
    others = [
        {"type": "queue-operation", "operation": operation, "content": text},
        {"type": "queue-operation", "operation": "remove"},
        {"type": "system", "subtype": "compact_boundary"},
        claude_line(str(n), parent, "user", text),
        claude_line(str(n), parent, "user", [result | {"is_error": True}]),
    ]
    record = chance.choice([chance.choice(others), claude_record(n, chance)])
    return record | {"uuid": str(n), "parentUuid": parent}


def codex_record(n, chance):
    counts = {"total_token_usage": n // 4 + 1, "last_token_usage": {"input_tokens": 1}}
    events = [{"type": "token_count", "info": counts}] * 4
    events.append({"type": "thread_rolled_back", "num_turns": chance.randint(1, 2)})
    return chance.choice(
        [
            codex_message("user", f"ask {n}"),
            codex_message("assistant", f"say {n}"),
            codex_item("function_call", call_id=str(n), name="shell"),
            codex_item("function_call_output", call_id=str(n - chance.randint(1, 3)), output="r"),
            {"type": "event_msg", "payload": chance.choice(events)},
            {"type": chance.choice(["turn_context", "novel"]), "payload": {"model": f"gpt-{n}"}},
        ]
    )


def gemini_record(n, chance):
    name = str(max(0, n - chance.choice([0, 0, 0, 1, 5])))
    rare = [{"$rewindTo": name}, {"$set": {"messages": []}}, {"novel": 1}]
    message = gemini_message(name, chance.choice(["user", "gemini", "info", "novel"]), f"say {n}")
    return chance.choice([*[message] * 4, {"$set": {"summary": f"title {n}"}}, chance.choice(rare)])


def run_record(n, chance):
    number = max(1, n // 2 - chance.choice([0, 0, 0, 0, 3]))
    turn = {chance.choice(["request", "response"]): f"say {n}"}
    turns = chance.choice([*[[turn | {"n": number}]] * 6, [turn], []])
    return {"sessionID": "r", "turns": turns, "status": f"step {n}"}


def whole(transcript):
    messages = list(transcript.messages)
    return messages, vars(transcript) | {"messages": None, "cursor": None, "start": None}


@pytest.mark.parametrize(
    ("kind", "record"),
    [
        ("claude", claude_record),
        ("claude", claude_record_with_a_queue),
        ("codex", codex_record),
        ("gemini", gemini_record),
        ("polyclaw", run_record),
    ],
)
def test_any_growth_reads_the_same_from_a_cursor(tmp_path, monkeypatch, kind, record):
    monkeypatch.setattr(log, "_WORTH_A_CURSOR", 0)
    source, resumed = source_type(kind)(tmp_path, print), 0
    for seed in range(60):
        chance, path = random.Random(seed), tmp_path / f"{seed}.jsonl"
        data = lines(*(record(n, chance) for n in range(40))).encode()
        messages, cursor = [], None
        # The cuts also fall inside lines, as a reader may find a writer halfway.
        for end in [*sorted(chance.sample(range(len(data)), 12)), len(data)]:
            with path.open("ab") as file:
                file.write(data[file.tell() : end])
            transcript = source.read(str(path), cursor)
            newer, details = whole(transcript)
            messages = messages[: transcript.start] + newer
            assert (messages, details) == whole(source.read(str(path))), (seed, end)
            cursor, resumed = (
                json.loads(json.dumps(transcript.cursor)),
                resumed + bool(transcript.start),
            )
    assert resumed > 100


@pytest.fixture
def long_log(store, home):
    path = claude_log(home, "c1", "walrus", *["lorem " * (documents.CHUNK // 20)] * 20, "narwhal")
    store.sources.add("claude")
    assert found(store, "walrus narwhal") == ["c1"]
    return path


def test_a_line_added_to_a_long_log_costs_two_lines(store, long_log, monkeypatch):
    parsed, decode = [], records.decode
    monkeypatch.setattr(records, "decode", lambda line: parsed.append(line) or decode(line))
    with long_log.open("a") as file:
        file.write(lines(claude_line("u22", "u21", "user", "beluga")))
    (hit,) = Store(store.data_dir).search.query("beluga narwhal")
    assert (hit.title, hit.summary.message_count, hit.position) == ("walrus", 23, 21)
    assert len([line for line in parsed if "parentUuid" in str(line)]) == 2
    assert found(store, "walrus beluga") == ["c1"]


@pytest.mark.parametrize("growth", ["", lines(claude_line("u22", "u21", "user", "more"))])
def test_an_edit_before_the_cursor_is_seen(store, long_log, growth):
    long_log.write_text(long_log.read_text().replace("walrus", "beluga") + growth)
    assert (found(store, "walrus"), found(store, "beluga")) == ([], ["c1"])


def test_a_rewind_past_the_cursor_takes_the_branch_out_of_the_index(store, long_log):
    with long_log.open("a") as file:
        file.write(lines(claude_line("again", "u1", "user", "beluga")))
    assert (found(store, "narwhal"), found(store, "walrus beluga")) == ([], ["c1"])
    assert store.sessions.list()[0].message_count == 3
