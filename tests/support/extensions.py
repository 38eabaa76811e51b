"""Write skills, hooks, plugins and the sessions that use them."""

import json
from datetime import UTC, datetime, timedelta

from support.files import put


def skill(folder, name, about="Does a thing", extra=""):
    return put(
        folder / name / "SKILL.md", f"---\nname: {name}\ndescription: {about}\n{extra}---\nSteps\n"
    )


def hooks(*commands):
    return {
        "hooks": {
            "SessionStart": [{"hooks": [{"type": "command", "command": c} for c in commands]}]
        }
    }


def plugin(home):
    folder = home / ".claude/plugins/cache/shop/kit/1"
    put(folder / ".claude-plugin/plugin.json", {"name": "kit"})
    skill(folder / "skills", "lint")
    installs = {"kit@shop": [{"scope": "user", "installPath": str(folder)}]}
    put(home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": installs})
    put(home / ".claude/settings.json", {"enabledPlugins": {"kit@shop": True}})
    return folder


def session(home, project, days_ago, tokens=30_000, uses=(), first=()):
    name, when = f"s{days_ago}-{project.name}", datetime.now(UTC) - timedelta(days=days_ago)
    common = {"sessionId": name, "cwd": str(project), "timestamp": when.isoformat()}
    calls = [
        {"type": "tool_use", "id": f"t{n}", "name": "Skill", "input": {"skill": n}} for n in uses
    ]
    reply = {"id": name, "role": "assistant", "model": "claude-sonnet-4-5"}
    reply["content"] = [{"type": "text", "text": "Done"}, *calls]
    reply["usage"] = {
        "input_tokens": 10,
        "cache_read_input_tokens": tokens - 10,
        "output_tokens": 5,
    }
    records = [
        *first,
        {"type": "user", "message": {"role": "user", "content": "Hello"}},
        {"type": "assistant", "message": reply},
    ]
    lines = (
        json.dumps(
            common | {"uuid": f"{name}{n}", "parentUuid": f"{name}{n - 1}" if n else None} | r
        )
        for n, r in enumerate(records)
    )
    put(home / f".claude/projects/p/{name}.jsonl", "\n".join(lines) + "\n")
