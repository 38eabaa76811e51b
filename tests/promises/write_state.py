"""Write `state-VERSION.tar.gz`. Run it with the Python of a release, never of this checkout:

env -i PYTHONPATH=tests RELEASE/.venv/bin/python tests/promises/write_state.py VERSION
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mcp import Client, StdioServerParameters

from mindpane_store import Store
from mindpane_store.files.drafts import Draft, DraftFile
from support.model_server import ScriptedModel

ROOT = Path("/tmp/released")  # The files hold paths, so the folder has a fixed and neutral one.
VPN = "Deploys need the VPN."
LOGIN, TOKEN, ERASED = "made-up-login-5c1e77", "made-up-token-9d42ab", "plover-4471-quay"


def cli(*arguments):
    command = [sys.executable, "-m", "mindpane", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_lines(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def sessions(store):
    store.sessions.append("old", "user", "An idle chat about invoices")
    store.archive.apply("24h", datetime.now(UTC) + timedelta(days=2))
    call = {"name": "explain", "arguments": '{"table": "orders"}', "result": "Seq Scan"}
    store.sessions.append("chat", "user", "Why is the export slow? Ünïcode ✓", channel="mindpane")
    store.sessions.append("chat", "assistant", "It scans.", tool_calls=[call], model="m1")
    store.sessions.append("chat", "assistant", "Add an ind", cut=True)
    store.sessions.rename("chat", "Slow export")
    store.sessions.pin("chat")
    store.sessions.create("run", agent="coder")
    store.sessions.append("run", "user", "Fix the build")
    store.sessions.append("run", "assistant", "Done.", tool_calls=[call])
    store.sessions.set_status("run", "completed")
    header = {"_session": True, "id": "polpo", "title": "", "createdAt": "2026-01-05T09:00:00Z"}
    write_lines(store.project_dir / ".polpo/sessions/polpo.jsonl", header)
    store.sessions.append("polpo", "user", "Plan the sprint")
    store.sessions.append("polpo", "assistant", "Three tasks.", tool_calls=[call])
    store.sessions.rename("polpo", "Sprint")
    store.sessions.append("deleted", "user", "A chat in the trash")
    store.sessions.delete("deleted")


def kept_copy():
    log = Path.home() / ".claude/projects/-work-shop/kept.jsonl"
    said = {"role": "user", "content": "Rotate the pelican certificates"}
    line = {"type": "user", "uuid": "u1", "cwd": "/work/shop", "message": said}
    write_lines(log, line | {"timestamp": "2026-01-06T10:00:00Z"})
    for action in ("add", "keep", "share"):
        cli("sources", action, "claude")
    log.unlink()


def other_agents():
    """What the commands that write other agents' files, and `erase`, leave behind."""
    home = Path.home()
    servers = {"github": {"command": "github-mcp", "env": {"GITHUB_TOKEN": TOKEN}}}
    write_lines(home / ".claude.json", {"primaryApiKey": LOGIN, "mcpServers": servers})
    write_lines(home / ".cursor/mcp.json", {"mcpServers": {"docs": {"command": "docs-mcp"}}})
    (ROOT / "project/CLAUDE.md").write_text(f"# Shop\n\nThe door code is {ERASED}\n")
    cli("memory", "files")
    subprocess.run([sys.executable, "-m", "mindpane", "erase", ERASED, "--yes"], check=False)
    cli("sessions", "rename", "kept", "Certificates")
    cli("mcp", "import", "claude", "--yes")
    cli("mcp", "disable", "docs", "--in", "cursor")
    cli("memory", "remember", "Use pnpm", "--for", "claude")
    cli("mcp", "copy", "github", "--from", "claude", "--to", "codex", "--yes")
    with open(ROOT / "project/CLAUDE.md", "a") as file:
        file.write("- An agent added this\n")


def texts(store):
    for text in ("one\n", "one\ntwo\n", "one\ntwo\nthree\n"):
        store.memory.write(text)
    store.memory.agent("reviewer").write("Prefers small diffs\n")
    store.context.append("Answer briefly")
    store.soul.write("# Wren\n")
    store.notes.topic("porto").write("# Porto\n\n- Hand luggage only\n")
    store.notes.daily("2026-01-05").write("## 09:00 - Sprint\n\nPlanned.\n")
    store.notes.topic("scrap").write("A note in the trash\n")
    store.trash.put(store.notes.topic("scrap").path)
    draft = Draft("Answer briefly\n", "Answer briefly\nUnsaved typing\n")
    DraftFile(store.project_folder, store.context.path).save(draft)


def records(store):
    store.profile.update({"name": "Wren", "location": "Lisbon", "preferences": {"tone": "warm"}})
    store.proactive.update({"enabled": True, "preferences.max_daily": 2})
    now = datetime.now(UTC)
    store.proactive.propose("Did it finish?", now, "export")
    store.proactive.record_delivery(store.proactive.read().pending, now)
    cli("proactive", "queue", "Happy new century", "--at", "2100-01-01 09:00")
    cli("mcp", "add", "notes", "-e", "TOKEN=${NOTES_TOKEN}", "--disabled", "--", "notes-mcp", "-v")
    cli("mcp", "add", "wiki", "http://127.0.0.1:9/mcp", "--disabled")
    cli("tools", "allow", "append_project_memory")
    store.storage.set("theme", {"dark": True}, tags=["ui"])
    store.storage.set("theme", "narrow", category="editor", project_id=7)
    store.storage.set("rates", [1.08], ttl=100 * 365 * 86400)
    store.kv.set("big", 2**70)
    store.settings.set("theme.name", "light")
    store.settings.set("background.enabled", False)
    store.settings.define("myapp.confirm", True, group="security", readonly=True)
    store.pins.pin("project", "billing")
    store.designs.set("v1", {"name": "Logo", "category": "brand", "metadata": {"deprecated": True}})
    store.designs.set("v2", {"name": "Logo", "category": "brand", "metadata": {"replaces": "v1"}})
    store.project_settings.set("project", {"settings": {"name": "Billing", "icon": "B"}})
    store.skill_states.set("release-notes", {"enabled": False})
    store.hook_states.set("lint", {"enabled": False, "totalRuns": 3})
    store.mcp_states.set("wiki", {"status": "failed", "toolCount": 2})
    store.state.plugins.set("wiki", {"enabled": True})
    resources = [{"resource_name": "db"}]
    store.state.deployments.set("d1", {"status": "active", "resources": resources})
    store.state.conversations.set("c1", {"channel_id": "telegram"})
    store.state.infra.set("bot.location", "westeurope")
    store.state.sandbox.set("pool_name", "pool")
    store.state.foundry_iq.set("index_name", "notes")
    store.migrations.register("myapp-step", lambda draft: draft.kv.set("migrated", True))
    store.migrations.run()


async def propose_an_instruction():
    serve = ["-m", "mindpane", "mcp", "serve"]
    server = StdioServerParameters(command=sys.executable, args=serve, env=dict(os.environ))
    async with Client(server) as client:
        await client.call_tool("append_system_context", {"text": "Use British spelling"})


def with_a_model(store, model):
    def learn(session, fact):
        store.sessions.append(session, "user", fact)
        stated = {"fact": fact, "quote": fact, "topic": "deploys", "replaces": ""}
        model.say({"title": "A talk", "summary": "We had a talk.", "facts": [stated]})
        cli("memory", "form", session, "--yes")

    learn("learnt", VPN)
    store.settings.set("memory.review", True)
    learn("waiting", "Releases happen on Tuesdays.")
    asyncio.run(propose_an_instruction())
    task = cli("schedule", "add", "Summarise failures", "--cron", "30 8 * * 1-5").strip()
    model.say("Nothing failed.")
    cli("schedule", "run", task)


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main():
    (ROOT / "project/.git").mkdir(parents=True)
    (ROOT / "home").mkdir()
    target = Path(__file__).resolve().with_name(f"state-{sys.argv[1]}.tar.gz")
    os.chdir(ROOT / "project")
    os.environ.update(HOME=str(ROOT / "home"), MINDPANE_DATA_DIR=str(ROOT / "data"), TZ="UTC")
    store = Store()
    with ScriptedModel() as model:
        os.environ.update(MINDPANE_MODEL="scripted", MINDPANE_BASE_URL=model.url)
        sessions(store)
        kept_copy()
        texts(store)
        records(store)
        with_a_model(store, model)
    other_agents()
    store.backups.create()
    store.soul.write("# Wren, after the backup\n")
    shutil.rmtree(ROOT / "home/.cache", ignore_errors=True)
    with tarfile.open(target, "w:gz") as archive:
        for name in ("data", "project", "home"):
            archive.add(ROOT / name, name, filter=anonymous)
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
