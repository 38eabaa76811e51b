"""Describe the public surface, one fact to a line, by using it as a program would.

`released-surface.txt` gains this script's output under the Python of each release:

env -i PYTHONPATH=tests RELEASE/.venv/bin/python tests/promises/surface.py
"""

import asyncio
import dataclasses
import hashlib
import inspect
import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path

import click
from mcp import Client, StdioServerParameters

import mindpane_store
from mindpane_store import Store
from support.api import serving
from support.model_server import ScriptedModel

HERE = Path(__file__).resolve().parent
VERSIONS = "0", "1"  # What the first release stored, then each released format.
WRITTEN_IN = "/tmp/released"
NAMING_PATHS = "data", "sessions", "mindpane", ".internal"  # Folders whose JSON holds that path.
COLLECTIONS = (
    "storage kv settings pins designs project_settings skill_states hook_states mcp_states"
)
MEMBERS = {
    "sessions": "list get exists resolve create append set_status rename pin fork export delete"
    " restore",
    "archive": "policy preview apply",
    "search": "query recall refresh",
    "memory": "init agent agents",
    "memory context soul": "path exists read write append update",
    "notes": "daily topic days topics log",
    "profile proactive": "path read set update",
    "mcp": "list get add update set_enabled remove",
    "scheduler": "tasks get add update remove runs",
    COLLECTIONS: "path get all by_prefix by_tag set batch_write delete delete_by_prefix clear"
    " sweep problem",
    "settings": "define by_group in_force",
    "pins": "pin ids reorder move",
    "designs": "by_category active latest",
    "project_settings": "current",
    "state.plugins state.deployments state.conversations": "path all get set delete problem",
    "state.plugins": "enable disable",
    "state.infra state.sandbox state.foundry_iq": "path read set update problem",
    "history": "versions content diff restore undo",
    "trash": "list restore purge",
    "backups": "list create verify restore",
    "migrations": "register status pending run",
}
# In order: those that write come last. A word in capitals stands for an id of the fixture.
COMMANDS = """
sessions list; sessions list --archived; sessions show chat; sessions show run
sessions export chat --format json; sessions archive --dry-run --policy 24h; search export
search luggage; sources list; memory show; memory facts; memory inbox list; context show
memory form chat --dry-run; profile show; proactive show; schedule list; schedule log; mcp list
settings list; settings get theme.name; kv list; kv get theme; state list; state show infra
state show deployments d1; history; history memory.md; history memory.md --diff 2; trash list
history memory.md --show 1; backup list; backup verify BACKUP; migrate --dry-run; doctor; status
backup restore BACKUP --dry-run; prompt hello; tools list; mcp import IMPORT --dry-run
recall why is the export slow; usage; sessions handoff chat; memory files; memory changes
blame CLAUDE.md; context loaded claude; projects list; mcp list --all; brief; memory check
connect claude --dry-run; mcp copy github --from claude --to gemini --dry-run; secrets scan
ask hello; sessions fork chat; sessions rename chat Title; sessions restore deleted
sessions delete learnt; sources add codex .; memory append fact; undo; kv set a 1; kv delete a
kv batch {}; settings set ai.maxSteps 3; profile set name Robin; proactive queue Hello
schedule add Report --cron @daily; schedule run TASK; schedule edit TASK --description Report
mcp add own -- PYTHON -m mindpane mcp serve; mcp check own; memory inbox accept ITEM
memory forget FACT; trash restore scrap; history memory.md --restore 1; backup create; tick
"""
KEYED_BY_DATA = (".contribution_heatmap", "verify BACKUP -> .files")
PROJECT = "/api/v1/projects/project"
DOCUMENTS = [f"{PROJECT}/{name}" for name in ("memory", "memory/agent/reviewer", "system-context")]
GETS = ["/api/v1/projects", "/api/v1/sessions", "/api/v1/sessions/chat", "/api/v1/search?q=export"]


def unpack(root, version=VERSIONS[-1]):
    """Put the released `data`, `project` and `home` into `root`."""
    with tarfile.open(HERE / f"state-{version}.tar.gz") as archive:
        archive.extractall(root, filter="tar")
    for path in [*Path(root).rglob("*")]:
        if path.suffix == ".json" and path.parent.name in NAMING_PATHS:
            path.write_text(path.read_text().replace(WRITTEN_IN, str(root)))
    # What we keep of other agents' files is filed by their absolute paths.
    internal = Path(root, "data/.internal")
    for log in [*internal.glob("foreign/history/*.log")]:
        data = log.read_bytes().replace(WRITTEN_IN.encode(), os.fsencode(root))
        file = json.loads(data.partition(b"\n")[0])["file"]
        digest = hashlib.sha256(file.encode()).hexdigest()[:16]
        log.unlink()
        log.with_name(f"{log.name.rsplit('.', 2)[0]}.{digest}.log").write_bytes(data)
    if (seen := Path(f"{internal}/seen{WRITTEN_IN}")).exists():
        os.renames(seen, f"{internal}/seen{root}")


def run(*arguments):
    command = [sys.executable, "-m", "mindpane", "--json", *arguments]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, text=True)
    # These exit with 1 when they have something to report.
    may_report = arguments[:2] in (("secrets", "scan"), ("memory", "check"))
    assert done.returncode in (0, may_report), (arguments, done.stdout, done.stderr)
    return json.loads(done.stdout) if done.stdout.strip() else None


def keys(name, value):
    """Each key of a JSON value, and the type of what it holds unless that is null."""
    yield name
    if value is not None:
        yield f"{name} is {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict) and not name.endswith(KEYED_BY_DATA):
        for key, inner in value.items():
            yield from keys(f"{name}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from keys(f"{name}[]", inner)


def arguments(name, function):
    yield name
    if not callable(function):
        return
    required = []
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        if p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL):
            yield f"{name} takes {p.kind.description}"
            continue
        if p.kind != p.KEYWORD_ONLY:
            yield f"{name} takes {p.name} at {position}"
        if p.kind != p.POSITIONAL_ONLY:
            yield f"{name} takes {p.name} by name"
        if p.default is p.empty:
            required.append(p.name)
        elif isinstance(p.default, str | int | float):
            yield f"{name} has {p.name}={p.default!r}"
    yield f"{name} requires ({', '.join(required)})"


def attributes(name, value):
    """The fields and properties of a returned record, and of the records in it."""
    kind = type(value)
    if kind in (list, tuple):
        for inner in value:
            yield from attributes(f"{name}[]", inner)
    elif kind.__module__.startswith("mindpane"):
        fields = [*getattr(kind, "model_fields", ()), *getattr(kind, "_fields", ())]
        fields += (
            [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
        )
        fields += [n for n in dir(kind) if isinstance(getattr(kind, n, None), property)]
        for field in fields:
            if not field.startswith(("_", "model_")):
                yield f"{name}.{field}"
                yield from attributes(f"{name}.{field}", getattr(value, field))


def library():
    store = Store()
    for name in mindpane_store.__all__:
        yield f"mindpane_store.{name}"
        for base in getattr(getattr(mindpane_store, name), "__mro__", ())[1:]:
            if base.__name__ in (*mindpane_store.__all__, "ValueError", "LookupError"):
                yield f"mindpane_store.{name} is a {base.__name__}"
    yield from arguments("Store", Store)
    names = ["data_dir", "project_dir", "collection", "sweep", "health"]
    for parts, members in MEMBERS.items():
        names += [f"{part}.{member}" for part in parts.split() for member in members.split()]
    for name in names:
        yield from arguments(f"store.{name}", attrgetter(name)(store))
    for name, value in _returned(store):
        yield from attributes(f"store.{name}()", value)


def _returned(store):
    memory, backup = store.memory.path, store.backups.list()[0].path
    without_arguments = """sessions.list profile.read proactive.read mcp.list scheduler.tasks
        scheduler.runs settings.in_force project_settings.current state.infra.read trash.list
        state.sandbox.read state.foundry_iq.read backups.list migrations.status backups.create"""
    calls = {
        **dict.fromkeys(without_arguments.split(), ()),
        **{f"{name}.all": () for name in COLLECTIONS.split()},
        "sessions.get": ["chat"],
        "archive.preview": ["24h", datetime(2200, 1, 1, tzinfo=UTC)],
        "search.query": ["export"],
        "search.recall": ["why is the export slow"],
        "state.plugins.get": ["wiki"],
        "state.deployments.get": ["d1"],
        "state.conversations.get": ["c1"],
        "history.versions": [memory],
        "history.undo": [memory],
        "history.restore": [memory, 1],
        "trash.restore": ["scrap"],
        "backups.verify": [backup],
        "backups.restore": [backup],
    }
    for name, given in calls.items():
        yield name, attrgetter(name)(store)(*given)
    store.kv.path.write_text("{")
    yield "health", store.health()


def flags(command=None, parent=None):
    from mindpane.cli import root

    command = command or root
    context = click.Context(command, parent, command.name)
    name = context.command_path
    yield name
    given = [p for p in command.params if isinstance(p, click.Argument)]
    required = sum(p.required for p in command.params)
    for count in range(required, max(required, len(given)) + 1):  # To require less breaks nothing.
        yield f"{name} requires {count}"
    for p in command.params:
        spellings = [f"argument {given.index(p)}"] if p in given else [*p.opts, *p.secondary_opts]
        for spelling in spellings:
            yield f"{name} {spelling}{' (no value)' if getattr(p, 'is_flag', False) else ''}"
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from flags(command.get_command(context, inner), context)


def outputs():
    store, other = Store(), Path.home() / "other.json"
    other.write_text('{"mcpServers": {"other": {"command": "other-mcp"}}}')
    ids = {
        "BACKUP": str(store.backups.list()[0].path),
        "TASK": store.scheduler.tasks()[0].id,
        "ITEM": run("memory", "inbox", "list")[0]["id"],
        "FACT": run("memory", "facts")[0]["id"],
        "IMPORT": str(other),
        "PYTHON": sys.executable,
    }
    for line in re.split("; |\n", COMMANDS.strip()):
        printed = run(*(ids.get(word, word) for word in shlex.split(line)))
        yield from keys(f"{line} -> ", printed) if printed is not None else ()


def routes():
    with serving() as served, served.http() as http:
        for path, methods in http.get("/openapi.json").json()["paths"].items():
            for method, route in methods.items():
                yield f"{method.upper()} {path}"
                for parameter in route.get("parameters", ()):
                    yield f"{method.upper()} {path} takes {parameter['name']}"
        chat = {"model": "any", "messages": [{"role": "user", "content": "Hello"}]}
        requests = [
            *(("GET", path, None) for path in (*GETS, *DOCUMENTS, "/v1/models")),
            *(("GET", path, None) for path in ("/", "/memory-client.js", "/api/v1/sessions/no")),
            *(("PUT", path, {"content": "New\n"}) for path in DOCUMENTS),
            ("POST", "/v1/chat/completions", chat),
        ]
        for method, path, body in requests:
            reply, name = http.request(method, path, json=body), f"{method} {path} -> "
            yield f"{name}{reply.status_code}"
            yield from (name + h for h in ("ETag", "X-Mindpane-Session") if h in reply.headers)
            if "json" in reply.headers["Content-Type"]:
                yield from keys(name, reply.json())


def tools():
    return asyncio.run(_tools())


async def _tools():
    serve = ["-m", "mindpane", "mcp", "serve"]
    server = StdioServerParameters(command=sys.executable, args=serve, env=dict(os.environ))
    async with Client(server) as client:
        lines = []
        for tool in (await client.list_tools()).tools:
            lines += [f"{tool.name} takes {name}" for name in tool.input_schema["properties"]]
            lines.append(f"{tool.name} requires {sorted(tool.input_schema.get('required', ()))}")
        for name, given in (("search", {"query": "export"}), ("list_sessions", {})):
            result = await client.call_tool(name, given)
            lines += keys(f"{name} -> ", json.loads(result.content[0].text))
        lines += [str(found.uri) for found in (await client.list_resources()).resources]
        templates = (await client.list_resource_templates()).resource_templates
        return lines + [template.uri_template for template in templates]


PARTS = {"python": library, "command": flags, "json": outputs, "http": routes, "mcp": tools}


def describe(part):
    return {f"{part}: {line}".strip() for line in PARTS[part]()}


def main():
    lines = set()
    for part in PARTS:
        with tempfile.TemporaryDirectory() as root, ScriptedModel() as model:
            unpack(root)
            os.chdir(f"{root}/project")
            os.environ.update(HOME=f"{root}/home", MINDPANE_DATA_DIR=f"{root}/data", TZ="UTC")
            os.environ.update(MINDPANE_MODEL="scripted", MINDPANE_BASE_URL=model.url)
            lines |= describe(part)
    path = HERE / "released-surface.txt"
    lines |= set(path.read_text().splitlines())
    path.write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
