"""Codex: `sessions/YYYY/MM/DD/rollout-*.jsonl`, perhaps compressed or archived."""

import os
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial

from mindpane_store.agents.codex.lineage import Find, id_in
from mindpane_store.agents.codex.rollout import item_of, read_rollout, said, spent
from mindpane_store.files import disk
from mindpane_store.files.file_set import Facts
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, inside
from mindpane_store.model.sessions.message import Message
from mindpane_store.text.parsing.dates import moment_or_none

TITLES = "session_index.jsonl"


class CodexSource(LogSource):
    marker = "sessions"
    endings = (".jsonl", ".jsonl.zst")
    has_twins = True  # Each edited prompt starts another file of the same thread.
    side_files = (TITLES,)
    parse_charges = staticmethod(lambda log: _charges(log))

    def directories(self) -> Iterator[str]:
        root = inside(self.folder, ".codex")
        for top in (root, f"{root}/sessions", f"{root}/archived_sessions"):
            yield from self._dated(top, 3)

    def members(self, directory: str, names: list[str]) -> list[str]:
        present = set(names)
        return [n for n in names if n not in (TITLES, "history.jsonl") and n[:-4] not in present]

    def facts(self, directory: str, names: list[str]) -> Facts:
        root = inside(self.folder, ".codex")
        titles = titles_in(root)
        place = {"archived": True} if directory.startswith(f"{root}/archived_sessions") else {}
        named = ((name, titles.get(id_in(name))) for name in names)
        return {name: place | {"title": title} if title else place for name, title in named}

    def parse(self, log: Log) -> Iterator[Message]:
        find = cache(partial(self._find, str(log.path.parent)))
        messages = read_rollout(log, find)
        first = next(messages, None)
        if log.transcript.parent and not log.is_resumed:
            # A subagent's rollout begins with what it was told of its parent's history.
            for told in _history(log.transcript.parent, find):
                if first and (told.role, told.content) == (first.role, first.content):
                    first = next(messages, None)
                    log.leave_out_one()
        if first:
            yield first
            yield from messages

    def _find(self, near: str, name: str) -> list[str]:
        """Return the files with an id in their names, newest first. `near` may hold kept copies."""
        while os.path.basename(near).isdigit():
            near = os.path.dirname(near)
        directories = dict.fromkeys([*self._dated(near, 3), *self.directories()])
        found = {
            file.removesuffix(".zst"): f"{directory}/{file}"
            for directory in directories
            for file in self.names_in(directory)
            if name in file and file.endswith(self.endings)
        }
        return [found[file] for file in sorted(found, reverse=True)]

    def _dated(self, directory: str, depth: int) -> Iterator[str]:
        yield directory
        for name in sorted(filter(str.isdigit, self.names_in(directory))) if depth else ():
            yield from self._dated(f"{directory}/{name}", depth - 1)


def _history(thread: str, find: Find) -> Iterable[Message]:
    for path in find(thread):
        if id_in(os.path.basename(path)) == thread:
            return Log(path).read(partial(read_rollout, find=find), {}).messages
    return ()


def titles_in(home: str) -> dict[str, str]:
    """Return the title of each thread that has one, by its id."""
    return _titles(f"{home}/{TITLES}", disk.signature(f"{home}/{TITLES}"))


@lru_cache(maxsize=2)
def _titles(index: str, signature: object) -> dict[str, str]:
    titles: dict[str, str] = {}

    def take(log: Log) -> list[Message]:
        for _, _, record in log.lines():
            name = record.get("thread_name") or record.get("name") or record.get("title")
            titles[text_of(record.get("id"))] = text_of(name)
        return []

    Log(index).read(take, {})
    return titles


def _charges(log: Log) -> Iterator[Charge]:
    """Yield each request's usage, identified by its running total and its turn or first thread.

    Codex's counts are cumulative, and a fork repeats them under new times.
    """
    total, model, thread, turn, provider, tier = log.state or (None, "", "", "", "", "")
    place = 0
    for line in log.lines():
        log.mark(line, place, (total, model, thread, turn, provider, tier))
        (kind, item), charge = item_of(line[2]), None
        if kind == "session_meta":  # A fork repeats its parent's after its own.
            thread = text_of(item.get("forked_from_id") or item.get("id"))
            provider = provider or text_of(item.get("model_provider"))
        elif kind == "event_msg" and item.get("type") == "thread_settings_applied":
            settings = object_of(item.get("thread_settings"))
            model = text_of(settings.get("model")) or model
            provider = text_of(settings.get("model_provider_id")) or provider
            tier = text_of(settings.get("service_tier"))
        elif kind == "turn_context":
            tier = text_of(item.get("service_tier", tier))
            model, turn = text_of(item.get("model")) or model, text_of(item.get("turn_id"))
        elif kind == "message" and item.get("role") == "user" and (text := said(item).content):
            charge = Charge("user", "", id=f"{turn or thread} {total} {text}")
        elif kind == "event_msg" and item.get("type") == "token_count":
            info = object_of(item.get("info"))
            usage, total = spent(info, total), info.get("total_token_usage") or total
            if usage:
                request = f"{turn or thread} {total or place} {usage}"
                charge = Charge("assistant", "", model=model, usage=usage, id=request)
                charge.provider, charge.tier = provider, tier
        if charge:
            charge.timestamp = moment_or_none(line[2].get("timestamp"))
            place += 1
            yield charge
