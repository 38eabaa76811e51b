"""Small logs of each agent in one project, laid out as the agents do it."""

import json
import re
import sqlite3
from contextlib import closing

from support.files import put

ID = "11111111-2222-4333-8444-555555555555"
FORK = "99999999-2222-4333-8444-666666666666"
TIME = "2020-01-01T00:00:00.000Z"


def lines(*records):
    dumped = (json.dumps(record, separators=(",", ":"), ensure_ascii=False) for record in records)
    return "".join(f"{text}\n" for text in dumped)


def records(log):
    return [json.loads(line) for line in log.read_bytes().splitlines()]


def claude_folder(home, folder):
    return home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def claude_turn(folder, text, session=ID, role="user"):
    message = {"role": role, "content": text}
    head = {"type": role, "message": message, "cwd": str(folder)}
    return lines(head | {"sessionId": session, "timestamp": TIME})


def claude(home, folder, session=ID):
    """The session names its folder in a prompt and in a call, and writes `export.py`."""
    write = {"file_path": f"{folder}/export.py", "content": "PAGE = 50\n", "cwd": str(folder)}
    call = [{"type": "tool_use", "id": "t1", "name": "Write", "input": write}]
    text = claude_turn(folder, f"Look in {folder}/src", session)
    text += claude_turn(folder, call, session, "assistant")
    return put(claude_folder(home, folder) / f"{session}.jsonl", text)


def codex_turn(text):
    content = [{"type": "input_text", "text": text}]
    payload = {"type": "message", "role": "user", "content": content}
    return lines({"timestamp": TIME, "type": "response_item", "payload": payload})


def codex(home, folder, thread=ID, base=None):
    meta = {"id": thread, "cwd": str(folder), "timestamp": TIME}
    if base:
        meta["history_base"] = {"thread_id": ID, "end_byte_offset": base.stat().st_size}
    context = {"cwd": str(folder), "approval_policy": "never"}
    text = lines(
        {"timestamp": TIME, "type": "session_meta", "payload": meta},
        {"timestamp": TIME, "type": "turn_context", "payload": context},
    )
    name = f".codex/sessions/2020/01/01/rollout-2020-01-01T00-00-00-{thread}.jsonl"
    return put(home / name, text + codex_turn(f"Ask {thread[:4]}"))


def opencode(home, folder=None):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""PRAGMA journal_mode = WAL;
            CREATE TABLE project (id TEXT PRIMARY KEY, worktree TEXT);
            CREATE TABLE session (id TEXT PRIMARY KEY, project_id, parent_id, directory, title,
                permission, time_created, time_updated);
            CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, data);
            CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, data);
            INSERT INTO project VALUES ('global', '/')""")
        if folder:
            row = "ses_00000000abcdefghijklmnop", "global", None, str(folder), "Export", "all"
            database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, 1e12, 1e12)", row)
    if folder:
        opencode_turn(path, "one")
    return path


def opencode_turn(path, text):
    with closing(sqlite3.connect(path)) as database, database:
        (session,) = database.execute("SELECT id FROM session").fetchone()
        (count,) = database.execute("SELECT count(*) FROM message").fetchone()
        name, part = f"msg_{count}{text}", json.dumps({"type": "text", "text": text})
        message = name, session, 10**12 + count, '{"role":"user"}'
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", message)
        database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", (f"p{name}", name, session, part))
