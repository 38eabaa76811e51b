"""A seeded, made-up chat history for the benchmarks.

Words follow Zipf's law, and sentences have the capitals, identifiers, paths and accents that
cost an index time on real text.
"""

import json
import os
import random
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

NEEDLE = "zephyrquartz"  # In one session of each thousand, starting with the first.

_ONSETS = ["", "b", "br", "ch", "d", "f", "g", "k", "l", "m", "n", "p", "r", "s", "st", "t", "v"]
_RIMES = ["a", "al", "an", "e", "en", "er", "i", "in", "is", "o", "on", "or", "u", "um"]
_SENTENCES = 120_000
_SENTENCES_IN = {"user": 2, "assistant": 9}


def sentences(count=_SENTENCES, seed=1):
    chance = random.Random(seed)
    syllables = [onset + rime for onset in _ONSETS for rime in _RIMES]
    made = {"".join(chance.choices(syllables, k=chance.randint(1, 3))) for _ in range(45_000)}
    words = sorted(made, key=lambda word: (len(word) // 4, word[::-1]))
    for _ in range(count):
        # An exponent that is uniform gives each rank a chance of about one over that rank.
        said = [words[int(len(words) ** chance.random()) - 1] for _ in range(12)]
        flavour = chance.random()
        if flavour < 0.1:
            said[5:8] = [f"`{said[5]}{said[6].title()}{said[7].title()}()`"]
        elif flavour < 0.15:
            said[5:8] = [f"src/{said[5]}/{said[6]}_{said[7]}.py"]
        elif flavour < 0.17:
            said[6] = f"— {said[6]}é"
        yield f"{said[0].title()} {' '.join(said[1:])}."


def write_corpus(folder, sessions, messages=30, form="polyclaw"):
    """`polyclaw` makes `folder` a data folder, and `claude` a HOME."""
    chance, now = random.Random(2), time.time()
    pool = list(sentences(min(_SENTENCES, 6 * sessions * messages + 10)))
    within, ending, encode = _FORMS[form]
    directory = Path(folder, within)
    directory.mkdir(parents=True, exist_ok=True)
    for number in range(sessions):
        name = str(uuid.UUID(bytes=chance.randbytes(16), version=4))
        start = now - messages - chance.uniform(3600, 5 * 86_400)
        said = []
        for index in range(messages):
            role = "assistant" if index % 2 else "user"
            text = " ".join(chance.choices(pool, k=_SENTENCES_IN[role]))
            has_needle = number % 1000 == 0 and index == messages // 2
            said.append((role, f"{text} {NEEDLE}" if has_needle else text, start + index))
        path = directory / f"{name}{ending}"
        path.write_text(encode(name, said), encoding="utf-8")
        os.utime(path, (start + messages, start + messages))


def write_coding_corpus(home, sessions, turns=6):
    """Claude Code logs in which each turn reads, edits and tests. Gives a question for each."""
    chance, now, pool, questions = random.Random(4), time.time(), list(sentences()), []
    directory = Path(home, _FORMS["claude"][0])
    directory.mkdir(parents=True, exist_ok=True)

    def prose(count, between=" "):
        return between.join(chance.choices(pool, k=count))

    for number in range(sessions):
        name, start, said = str(uuid.UUID(int=chance.getrandbits(128))), now - number * 900, []
        for turn in range(turns):
            file = "src/{}/{}.py".format(*chance.choice(pool).lower().split()[:2])
            path = {"file_path": f"/projects/billing/{file}"}
            said.append(("user", prose(2)))
            for tool, given, output in (
                ("Read", path, prose(chance.randint(5, 60), "\n")),
                ("Edit", path | {"old_string": prose(2), "new_string": prose(3)}, "Updated."),
                ("Bash", {"command": f"pytest -q {file}"}, prose(chance.randint(1, 20), "\n")),
            ):
                use = {"type": "tool_use", "id": f"t{len(said)}", "name": tool, "input": given}
                result = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
                said += ("assistant", [use]), ("user", [result])
            said.append(("assistant", prose(9) + f" {NEEDLE}" * (number % 1000 == turn == 0)))
        questions.append(f"How did we {' '.join(said[-1][1].lower().split()[:5])}?")
        timed = [(role, text, start - len(said) + n) for n, (role, text) in enumerate(said)]
        log = _claude(name, timed).replace("/projects/billing", f"{home}/project")
        (directory / f"{name}.jsonl").write_text(log, encoding="utf-8")
    return questions


def write_corpus_like_real(home, sessions):
    """Claude Code logs with the shape of real ones, and return their size in bytes.

    A real log averages 1.2 MiB. By bytes, 61% are tool results, which Claude Code stores twice,
    20% are `progress` records and 18% are replies, which are mostly thinking and tool calls.
    """
    chance, now, pool, size = random.Random(5), time.time(), list(sentences()), 0
    directory = Path(home, _FORMS["claude"][0])
    directory.mkdir(parents=True, exist_ok=True)

    def prose(count, between=" "):
        return between.join(chance.choices(pool, k=count))

    for number in range(sessions):
        name, lines, said = str(uuid.UUID(int=chance.getrandbits(128))), [], []
        for step in range(int(chance.expovariate(1 / 80)) + 1):
            if step % 10 == 0:
                said.append(("user", prose(3) + f" {NEEDLE}" * (number % 1000 == step == 0), {}))
            given = {"file_path": f"/projects/billing/{chance.choice(pool).split()[1]}.py"}
            given |= {"old_string": prose(4), "new_string": prose(6)} if step % 4 == 3 else {}
            use = {"type": "tool_use", "id": f"t{step}", "input": given}
            use["name"] = "Edit" if step % 4 == 3 else "Read"
            thought = {"type": "thinking", "thinking": prose(12), "signature": "s" * 900}
            output = prose(chance.randint(5, 125), "\n")
            result = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
            said.append(("assistant", [thought, {"type": "text", "text": prose(2)}, use], {}))
            said.append(("user", [result], {"toolUseResult": {"stdout": output}}))
        for place, (role, content, more) in enumerate(said):
            line = _claude_line(name, place, role, content, now - number * 900 + place)
            lines.append(line[:-2] + ", " + json.dumps(more)[1:] + "\n" if more else line)
            if more:
                progress = {"type": "progress", "sessionId": name, "data": {"output": prose(44)}}
                lines.append(json.dumps(progress) + "\n")
        size += (directory / f"{name}.jsonl").write_bytes("".join(lines).encode())
    return size


def write_huge_log(home, size):
    """One Claude Code log of at least `size` bytes, with the needle in its last message."""
    chance, pool = random.Random(3), list(sentences(20_000))
    path = Path(home, _FORMS["claude"][0], "huge.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as log:
        number = written = 0
        while written < size:
            text = " ".join(chance.choices(pool, k=20))
            role = "assistant" if number % 2 else "user"
            written += log.write(_claude_line("huge", number, role, text, 1.79e9 + number))
            number += 1
        log.write(_claude_line("huge", number, "user", NEEDLE, 1.79e9 + number))
    return path


def add_line(log, text):
    """Go on with a Claude Code log, as its agent would."""
    with log.open("rb+") as file:
        file.seek(max(0, log.stat().st_size - 65_536))
        last = json.loads(file.read().splitlines()[-1])
        said = {"role": "user", "content": text}
        line = {"type": "user", "uuid": str(uuid.uuid4()), "parentUuid": last["uuid"]}
        file.write(json.dumps(last | line | {"message": said}).encode() + b"\n")


def _polyclaw(session_id, said):
    messages = [
        {"role": role, "content": text, "timestamp": at, "channel": "cli", "tool_calls": []}
        for role, text, at in said
    ]
    times = {"created_at": said[0][2], "updated_at": said[-1][2]}
    session = {"id": session_id, "messages": messages, "model": "gpt-4.1", **times, "title": ""}
    return json.dumps(session, indent=2) + "\n"


def _claude(session_id, said):
    return "".join(_claude_line(session_id, number, *one) for number, one in enumerate(said))


def _claude_line(session_id, number, role, text, at):
    content = [{"type": "text", "text": text}] if role != "user" and type(text) is str else text
    line = {
        "type": role,
        "uuid": f"{session_id[:24]}{number:012}",
        "parentUuid": f"{session_id[:24]}{number - 1:012}" if number else None,
        "sessionId": session_id,
        "cwd": "/projects/billing",
        "isSidechain": False,
        "timestamp": datetime.fromtimestamp(at, UTC).isoformat("T", "milliseconds")[:23] + "Z",
        "message": {"role": role, "content": content},
    }
    return json.dumps(line, ensure_ascii=False) + "\n"


_FORMS = {
    "polyclaw": ("sessions", ".json", _polyclaw),
    "claude": (".claude/projects/-projects-billing", ".jsonl", _claude),
}
