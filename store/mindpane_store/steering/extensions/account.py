"""All that an agent is sent when it starts, beside the measured size of its first request."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.model.extensions.extension import Extension
from mindpane_store.model.extensions.finder import Finder
from mindpane_store.model.loading.entry import LoadedFile, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.rules import INSTRUCTIONS, MEMORY
from mindpane_store.model.mcp.dialect import OUR_SERVER
from mindpane_store.model.sessions.log import Log
from mindpane_store.steering.extensions.cells import cells_of
from mindpane_store.steering.extensions.extensions import Extensions
from mindpane_store.steering.extensions.history import Request, Tally
from mindpane_store.steering.extensions.table import use_of
from mindpane_store.steering.extensions.uses import Use
from mindpane_store.steering.mcp.definitions import Definition
from mindpane_store.steering.mcp.servers import AgentServers
from mindpane_store.steering.mcp.sizes import ServerSizes
from mindpane_store.text.masking import MASK, redact
from mindpane_store.text.plurals import counted
from mindpane_store.text.size import estimate_tokens

MCP, TRIM = "mcp", "trim"
_LOGS_SEARCHED, _RECORDS_SEARCHED, _TREND, _CHANGES_SEARCHED = 3, 200, 12, 50


class Part(NamedTuple):
    """A part of the first request. `tokens` and `use` are None where they are unknown."""

    kind: str
    name: str
    path: Path
    tokens: int | None
    source: LoadedFile | Extension | Definition
    note: str = ""
    text: str = ""
    use: Use | None = None
    plugin: str = ""
    is_ours: bool = False

    @property
    def is_unused(self) -> bool:
        return bool(self.use and not self.use.recent and not self.is_ours)

    def as_json(self) -> dict[str, Any]:
        about = {key: getattr(self, key) for key in ("kind", "name", "path", "tokens")}
        more = {"plugin": self.plugin or None, "note": self.note or None}
        return about | more | {"uses": self.use.recent if self.use else None}


class Saving(NamedTuple):
    """The first requests before and after the last trim. There may be none after it yet."""

    time: float
    before: Request
    after: Request | None


@dataclass
class Account:
    """`parts` are the largest first, and `requests` the latest first.

    `too_little` says why the sessions cannot show what is unused. `waste` is the number of recent
    requests, and what the unused parts cost in them, in US dollars.
    """

    loading: Loading
    finder: Finder
    parts: list[Part]
    requests: list[Request] = field(default_factory=list)
    too_little: str = ""
    waste: tuple[int, float | None] = (0, None)
    saving: Saving | None = None
    has_history: bool = False  # Whether the logs were read for it.

    @property
    def tokens(self) -> int:
        return sum(part.tokens or 0 for part in self.parts)

    @property
    def rest(self) -> int | None:
        """What we cannot account for. It is negative if the parts have grown since."""
        return self.requests[0].tokens - self.tokens if self.requests else None

    @property
    def trend(self) -> list[Request]:
        return self.requests[:_TREND][::-1]

    @property
    def unused(self) -> list[Part]:
        return [] if self.too_little else [part for part in self.parts if part.is_unused]

    def as_json(self) -> dict[str, Any]:
        def measured(request: Request | None) -> dict[str, Any] | None:
            if not request:
                return None
            when = datetime.fromtimestamp(request.time, UTC)
            return {"tokens": request.tokens, "session": request.session, "timestamp": when}

        saving, tokens = self.saving, sum(part.tokens or 0 for part in self.unused)
        return {
            "parts": [part.as_json() for part in self.parts],
            "measured": measured(next(iter(self.requests), None)),
            "rest": self.rest,
            "trend": [*map(measured, self.trend)],
            "unused": None if self.too_little else {"tokens": tokens, "cost": self.waste[1]},
            "trimmed": saving
            and {"before": measured(saving.before), "after": measured(saving.after)},
        }


def account_of(
    extensions: Extensions, servers: AgentServers, loading: Loading, *, with_history: bool = True
) -> Account:
    """Add all the other parts to an agent's instruction files. Only `with_history` reads logs."""
    kind, history = loading.agent.kind, extensions.history
    finder = extensions.finder(kind, loading.folder, loading.probe)
    for problem in finder.problems:
        extensions.workspace.warn(problem)
    tallies = history.tallies([kind]) if with_history else {}
    requests = history.first_requests(kind) if tallies else []
    parts = [
        *(_file_part(file) for file in loading.files),
        *_inline_parts(finder),
        *_extension_parts(finder, tallies, requests),
        *_server_parts(finder, servers, ServerSizes(extensions.workspace), tallies.get(kind)),
    ]
    parts.sort(key=lambda part: -(part.tokens or 0))
    account = Account(loading, finder, parts, requests, has_history=with_history)
    if with_history:
        account.too_little = history.too_little(kind)
        if tokens := sum(part.tokens or 0 for part in account.unused):
            account.waste = history.cost_of(kind, tokens)
        account.saving = _saving(extensions, loading.agent.title, requests)
    return account


def _file_part(file: LoadedFile) -> Part:
    kind = MEMORY if file.role == MEMORY else INSTRUCTIONS
    return Part(kind, file.path.name, file.path, file.tokens, file, text=file.text)


def _inline_parts(finder: Finder) -> Iterator[Part]:
    for path, text in [*finder.inline_instructions()][-1:]:
        why, owner = f"its setting {finder.instructions_key}", finder.loading.user
        yield _file_part(LoadedFile(path, State.LOADED, why, INSTRUCTIONS, owner, text=text))


def _extension_parts(
    finder: Finder, tallies: dict[str, Tally], requests: list[Request]
) -> Iterator[Part]:
    cells = cells_of(finder)
    has_start_hooks = any(cell.tokens is None for cell in cells)
    outputs = _hook_outputs(finder, requests) if has_start_hooks else {}
    for one, cell in zip(finder.found, cells, strict=True):
        part = Part(one.kind, cell.name, one.path, cell.tokens, one, one.cut, one.sent)
        part = part._replace(plugin=one.plugin, is_ours=cell.is_ours, use=use_of(cell, tallies))
        if one.hook and cell.tokens is None:
            note, text = f"runs {cell.command}", outputs.get(one.hook.command)
            if text is None and "" in outputs:  # The log has the output of all hooks as one.
                text, outputs[""] = outputs[""], ""
                note += "; the output of all start hooks is counted under the first"
            note += "; no log shows its output yet" if text is None else ""
            note += f"; {cell.origin}" if cell.origin else ""
            tokens = None if text is None else estimate_tokens(text)
            yield part._replace(tokens=tokens, note=note, text=redact(text or "", MASK))
        elif one.sent:
            yield part


def _hook_outputs(finder: Finder, requests: list[Request]) -> dict[str, str]:
    """Return what each start hook printed, by its command, from the latest log that says."""
    outputs: dict[str, str] = {}
    for request in requests[:_LOGS_SEARCHED]:
        with suppress(StoreError, OSError):
            lines = Log(request.log).lines() if ".jsonl" in request.log else ()
            for _, _, record in islice(lines, _RECORDS_SEARCHED):
                outputs = dict(finder.printed(record)) | outputs
    return outputs


def _server_parts(
    finder: Finder, servers: AgentServers, sizes: ServerSizes, tally: Tally | None
) -> Iterator[Part]:
    for found in servers.running_in(finder.loading.agent.kind):
        name, config = found.server.name, found.config
        note, tokens = "its size is unknown until you test it", None
        if size := sizes.get(found.runnable()):
            tools = {t: n for t, n in size.tools.items() if found.server.allows(t)}
            tokens, note = sum(tools.values()), f"{counted(len(tools), 'tool')}, as last tested"
            if (preview := finder.tool_preview) is not None:
                tokens = estimate_tokens("".join(f"mcp__{name}__{tool}\n" for tool in tools))
                tokens += sum(min(whole, preview) for whole in tools.values())
                note += "; each is only named until it is needed"
            tokens += size.instructions if finder.sends_server_instructions else 0
        use = tally.of_server(name, bool(config.project)) if tally else None
        yield Part(
            MCP, name, config.path, tokens, found, note, "", use, config.plugin, name == OUR_SERVER
        )


def _saving(extensions: Extensions, title: str, requests: list[Request]) -> Saving | None:
    records = islice(extensions.workspace.changes.log.newest_first(), _CHANGES_SEARCHED)
    trim = next((r for r in records if r.title == f"{TRIM} {title}"), None) if requests else None
    before = trim and next((request for request in requests if request.time < trim.time), None)
    if not (trim and before):
        return None
    return Saving(trim.time, before, next((r for r in requests[::-1] if r.time >= trim.time), None))
