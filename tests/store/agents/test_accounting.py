"""Every record of real history is shown, folded, or left out for a named reason."""

import json
import os
from pathlib import Path

import pytest

from mindpane_store.agents.claude.sessions import ClaudeSource
from mindpane_store.agents.codex.sessions import CodexSource
from support.accounting import account, account_for_folder
from support.files import put
from support.logs import claude_line, lines

REAL = os.environ.get("REAL", "")  # Each test's environment is scrubbed.
SOURCES = {"claude": ClaudeSource, "codex": CodexSource}


@pytest.mark.parametrize("kind", SOURCES)
def test_real_history(kind):
    folder = Path(REAL, "home", f".{kind}")
    if not (REAL and folder.is_dir()):
        pytest.skip(f"REAL names no folder with home/.{kind}")
    outcomes, faults = account_for_folder(SOURCES[kind](folder, pytest.fail), kind)
    print(*(f"{count:7} {name}" for name, count in outcomes.most_common()), sep="\n")
    assert outcomes["shown"] and faults == []


@pytest.mark.parametrize("kind", SOURCES)
def test_the_public_samples(sample, tmp_path, kind):
    sample("public")
    source = SOURCES[kind](tmp_path / "public" / kind, pytest.fail)
    # That sample is made of invented kinds of record.
    outcomes, faults = account_for_folder(source, kind, without=["schema_drift"])
    # So are this call and its result, of kinds that we know from no release of Codex.
    invented = [("large.jsonl", n, "response_item") for n in (6, 7) if kind == "codex"]
    assert outcomes["shown"] and faults == invented


class WholeRecords(ClaudeSource):
    def decoder(self):
        return json.loads


def readings(source, log):
    for transcript in (source.read(str(log)), source.read_charges(str(log))):
        yield list(transcript.messages), vars(transcript) | {"messages": None}


def test_the_fields_that_are_not_decoded_change_nothing(sample, tmp_path):
    sample("public")
    logs = [*(tmp_path / "public" / "claude").rglob("*.jsonl")]
    logs += Path(REAL, "home/.claude").rglob("*.jsonl") if REAL else ()
    narrow, whole = ClaudeSource(tmp_path, pytest.fail), WholeRecords(tmp_path, pytest.fail)
    assert logs
    assert [log for log in logs if [*readings(narrow, log)] != [*readings(whole, log)]] == []


@pytest.mark.parametrize("odd", [{"toolUseResult": 7}, {"data": [1]}, {"toolUseResult": True}])
def test_a_field_of_an_unusual_type_loses_no_record(tmp_path, odd):
    log = put(tmp_path / "c.jsonl", lines(claude_line("a", None, "user", "Kept") | odd))
    transcript = ClaudeSource(tmp_path, pytest.fail).read(str(log))
    assert [message.content for message in transcript.messages] == ["Kept"]
    assert transcript.problems == []


def test_a_lost_prompt_and_an_unknown_kind_are_faults(tmp_path):
    log = put(tmp_path / "c.jsonl", lines(claude_line("a", None, "user", "Lost"), {"type": "new"}))
    assert account("claude", log, [])[1] == [("c.jsonl", 1, "user"), ("c.jsonl", 2, "new")]
