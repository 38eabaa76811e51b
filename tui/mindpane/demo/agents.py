"""A made-up home in which three other agents have worked on four projects."""

import json
import os
import random
import string
import tomllib
from collections.abc import Iterator
from pathlib import Path

from mindpane.demo.logs import Session
from mindpane_store import Store
from mindpane_store.agents.formats.project_memory import slug
from mindpane_store.steering.mcp.sizes import ServerSize, ServerSizes

_UNREVIEWED_HOURS = 24
_TOOLS = {"browser": 18, "tickets": 9, "wiki": 4, "postgres": 3, "errors": 5}


def fill_home(home: Path, store: Store) -> None:
    """Fill a home folder with agents' files. The last day's changes are left for review."""
    files = (Path(__file__).with_name("files.toml")).read_text("utf-8")
    for name, text in tomllib.loads(files).items():
        path = home / name.replace("PROJECT", slug(store.project_dir))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    for project in (home / "code").iterdir():
        (project / ".git").mkdir(exist_ok=True)
    _record_server_sizes(store)
    sessions = sorted(_sessions(home), key=lambda session: session.start)
    for path in store.project_dir.glob("*.md"):
        os.utime(path, (sessions[0].ended,) * 2)
    for rule in store.rules.all():
        if rule.proposal:
            store.rules.set_check(rule, rule.proposal)
    earlier = [session for session in sessions if session.hours_ago > _UNREVIEWED_HOURS]
    for session in earlier:
        _play(session, home)
    store.audit.changed(store.instructions.files())
    for session in sessions[len(earlier) :]:
        _play(session, home)
    _leave_waiting([session for session in sessions if session.agent == "claude"][-1], home)


def _record_server_sizes(store: Store) -> None:
    """Record the servers as tested, since none of them exists to be started."""
    for found in store.agent_servers.running_in("claude"):
        tools = {f"tool{n}": 290 + 17 * n for n in range(_TOOLS[found.server.name])}
        ServerSizes(store).put(found.runnable(), ServerSize(tools, 0))


def _leave_waiting(session: Session, home: Path) -> None:
    """Record a session as waiting for permission, with this process in Claude Code's place."""
    record = {"pid": os.getpid(), "sessionId": session.id, "cwd": str(session.project)}
    record |= {"status": "waiting", "waitingFor": "permission prompt"}
    (folder := home / ".claude/sessions").mkdir(exist_ok=True)
    (folder / f"{os.getpid()}.json").write_text(json.dumps(record), "utf-8")


def _sessions(home: Path) -> Iterator[Session]:
    chance, text = random.Random(7), Path(__file__).with_name("history.toml").read_text("utf-8")
    token = "ghp_" + "".join(chance.choices(string.ascii_letters + string.digits, k=36))
    history, hours = tomllib.loads(text.replace("SECRET", token)), 0.0
    for told in history["told"]:
        project = home / "code" / told["project"]
        yield Session(told["agent"], project, told["hours_ago"], told["steps"])
    for agent, name, question, command, answer in history["brief"]:
        hours += chance.uniform(8, 36)
        steps = [["user", question], ["run", command, "ok"], ["say", answer]]
        yield Session(agent, home / "code" / name, hours, steps)


def _play(session: Session, home: Path) -> None:
    """Make the session's edits to those of the files that exist, and write its log."""
    for step in session.steps:
        if step[0] in ("edit", "write") and (path := session.project / step[1]).exists():
            text = path.read_text("utf-8")
            if step[0] == "write":
                step.append(text)
            else:
                path.write_text(text.replace(step[2], step[3]), "utf-8")
            os.utime(path, (session.ended,) * 2)
    session.write(home)
