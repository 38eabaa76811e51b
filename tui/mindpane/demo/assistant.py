"""Made-up state of mindpane's own assistant, so that every pane has something to show."""

import random
import sys
import time
from datetime import UTC, datetime, timedelta

from mindpane.demo.chats import CHATS, FACTS, MEMORY, SENT, SKILLS
from mindpane_agent.mcp_client.approval import ServerApprovals
from mindpane_store import Store
from mindpane_store.state.config.known_settings import BACKGROUND
from mindpane_store.state.memory.fact import Fact
from mindpane_store.text.parsing.json_document import JsonDocument


def fill_store(store: Store) -> None:
    store.settings.set(BACKGROUND.key, False)  # A demo must not spend the user's tokens unasked.
    store.settings.set("hooks", [{"id": "no-passwords", "command": "! grep -qi password"}])
    store.storage.set("user.locale", {"language": "en-GB"}, tags=["ui"])
    store.storage.set("cache.rates", {"EUR": 1.17}, ttl=3600)
    for number in range(len(CHATS)):
        _write_chat(store, number)
    store.sessions.delete(f"demo-{len(CHATS)}")
    for fill in (_fill_profile, _fill_servers, _fill_background, _fill_memory):
        fill(store)
    store.backups.create()


def _fill_memory(store: Store) -> None:
    store.memory.agent("reviewer").write("# reviewer\n\n- Reject a migration with no down step\n")
    store.context.write("Answer briefly, and lead with the fix.\nUse British spelling.\n")
    store.soul.write("# Wren\n\nCalm and exact. Says so when it does not know.\n")
    store.notes.log(
        "Nightly export", "An index on `orders.created_at` cut the export to 4 seconds."
    )
    for number, (chat, message, topic, text) in enumerate(FACTS):
        said = datetime.now(UTC) - timedelta(hours=CHATS[chat][0])
        source = {"session": f"demo-{chat + 1}", "message": message, "model": "a-demo-model"}
        source |= {"quote": CHATS[chat][2][message][1], "said_at": said, "formed_at": said}
        fields = {
            "id": f"{0xFAC70000 + number:x}",
            "topic": topic,
            "text": text,
            "state": "pending",
        }
        store.facts.record(f"demo-{chat + 1}", [], [Fact.interpret(fields | source)], by_model=True)
    store.facts.settle()
    store.inbox.propose("memory", "The staging database is reset on Sundays.", author="codex")
    for name, (description, body) in SKILLS.items():
        text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
        _put(store, f"skills/{name}/SKILL.md", text.encode())
    store.memory.write(MEMORY.partition("\n## Known Issues")[0])
    store.memory.write(MEMORY)


def _fill_servers(store: Store) -> None:
    """Add the demo's servers. Only mindpane's own is started, on the demo's folders."""
    folders = "--data-dir", str(store.data_dir), "--project", str(store.project_dir)
    arguments = ["-P", "-m", "mindpane", "mcp", "serve", "--read-only", *folders]
    ours = {"command": sys.executable, "args": arguments, "description": "The demo's own memory"}
    store.mcp.add("memory", ours)
    ServerApprovals(store).grant(store.mcp.get("memory"))
    store.mcp.add("wiki", {"url": "https://wiki.example/mcp", "enabled": False})
    tickets = {"command": "tickets-mcp", "env": {"TOKEN": "${TICKETS_TOKEN}"}, "enabled": False}
    store.mcp.add("tickets", tickets)


def _fill_background(store: Store) -> None:
    now, scheduler = datetime.now(UTC), store.scheduler
    began = now - timedelta(days=9)
    task = scheduler.add("Summarise yesterday's failed exports.", cron="30 8 * * *", now=began)
    for back in reversed(range(9)):
        moment = now - timedelta(back)
        if claim := scheduler.claim(task.id, moment):
            ending = {"outcome": "ran", "tokens": 1900 + 137 * back, "ended_at": moment}
            scheduler.finish(claim, claim.run.model_copy(update=ending | {"session_id": ""}))
    scheduler.add("List the invoices that are a week overdue.", cron="0 9 * * 1")
    for days_ago, text, topic in SENT:
        store.proactive.propose(text, context=topic)
        if pending := store.proactive.read().pending:
            store.proactive.record_delivery(pending, now - timedelta(days_ago))
    store.proactive.propose("Did last night's export finish?", now + timedelta(hours=9), "export")


def _fill_profile(store: Store) -> None:
    chance, today = random.Random(4), datetime.now(UTC).date()
    days = [
        day
        for back in range(300)
        if chance.random() < (0.85 if (day := today - timedelta(back)).weekday() < 5 else 0.25)
    ]
    store.profile.update(
        {
            "name": "Wren",
            "emoji": "🐦",
            "emotional_state": "focused",
            "preferences": {"tone": "concise", "units": "metric"},
            "skill_usage": {"release-notes": 14, "sql-review": 9, "trip-planner": 3},
            "contribution_heatmap": {
                str(day): {
                    str(round(chance.triangular(7, 22, 11))): chance.randint(1, 4)
                    for _ in range(chance.randint(1, 5))
                }
                for day in days
            },
        }
    )


def _write_chat(store: Store, number: int) -> None:
    hours, title, said = CHATS[number]
    session_id, start = f"demo-{number + 1}", time.time() - hours * 3600
    messages = [
        {
            "role": role,
            "content": text,
            "timestamp": start + n,
            "channel": "demo",
            "tool_calls": calls,
        }
        for n, (role, text, calls) in enumerate(said)
    ]
    session = {
        "id": session_id,
        "messages": messages,
        "model": "",
        "created_at": start,
        "updated_at": start,
        "title": title,
    }
    _put(store, f"sessions/{session_id}.json", JsonDocument.new(session).data)


def _put(store: Store, name: str, data: bytes) -> None:
    store.data_folder.update(store.data_dir / name, lambda _: data)
