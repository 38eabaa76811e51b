"""A first pass over a Claude Code log, which settles what only later lines can tell."""

import re
from array import array
from collections.abc import Iterable
from itertools import islice

from mindpane_store.agents.claude.prompts import prompt_in, typed
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.fields import content_text, object_of, text_of

_FARTHEST_PARENT = 100_000  # In lines. It bounds the memory that a huge log takes.
_BARE_COMMAND = re.compile(r"/[\w:-]+")
# What a line is to the tree. Only a prompt or the start of a reply can begin another branch.
_SIDE, _PROMPT, _REPLY = range(3)
_BESIDE = 2  # The flag of a line that is in force, but does not lead to the last message.


class Queue:
    """Follows the prompts that were typed while the agent worked.

    Some versions log such a prompt only here, and others again when they deliver it. `only_here`
    has those that no other record repeats, by the place of the line at which they were delivered.
    """

    def __init__(self) -> None:
        self.only_here: dict[int, str] = {}
        self._waiting: list[tuple[int, str]] = []
        self._delivered: dict[int, bool] = {}  # Since the last reply: whether it starts a turn.

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or self._delivered)

    def operate(self, place: int, record: Record) -> None:
        operation, text = record.get("operation"), typed([content_text(record.get("content"))])[0]
        if operation == "enqueue":
            self._waiting.append((place, text))
            self._keep(place, text)
        elif operation == "popAll":  # The user took them back to edit them.
            while self._waiting:
                self._take(0)
        elif self._waiting:
            texts = [waiting for _, waiting in self._waiting]
            if text in texts or not text:
                self._keep(place, self._take(texts.index(text) if record.get("content") else 0))
                self._delivered[place] = operation == "dequeue"

    def prompted(self, text: str, starts_turn: bool) -> None:
        """Drop the queued prompts that a record with this text repeats."""

        def is_repeated(queued: str) -> bool:
            return bool(queued) and f"\n{queued.strip()}\n" in f"\n{text.lstrip('!').strip()}\n"

        for place, is_dequeued in self._delivered.items():
            if (is_dequeued and starts_turn) or is_repeated(self.only_here.get(place, "")):
                self.only_here.pop(place, None)
        if not self._delivered:
            repeated = [n for n, (_, queued) in enumerate(self._waiting) if is_repeated(queued)]
            if repeated:  # It keeps its turn, as the record of its removal may still follow.
                self.only_here.pop(place := self._waiting[repeated[0]][0], None)
                self._waiting[repeated[0]] = place, ""
            elif starts_turn:  # The agent was idle, so a restart has emptied its queue.
                self._waiting.clear()

    def replied(self) -> None:
        self._delivered.clear()

    def _keep(self, place: int, text: str) -> None:
        if text and not _BARE_COMMAND.fullmatch(text.strip()):
            self.only_here[place] = text

    def _take(self, index: int) -> str:
        place, text = self._waiting.pop(index)
        self.only_here.pop(place, None)
        return text


class Outline:
    """Which lines were not rewound, which prompts only the queue has, and which summary is ours.

    `needs_start` is True if these lines cannot be understood without those before them.
    """

    def __init__(self, lines: Iterable[Line]) -> None:
        self.queue, self.needs_start = Queue(), False
        self.places: dict[str, int] = {}
        self._busy: set[int] = set()  # The lines at which the queue is in use.
        self._parents, self._kinds = array("i"), bytearray()
        self._orphans: list[int] = []
        self._summaries: list[tuple[str, str]] = []
        self.in_force = self._in_force(self._follow(lines))
        self.needs_start |= bool(self.foreign_leaves)

    def can_start_at(self, place: int) -> bool:
        """Return False if a read from this line would have to start again, or lose the queue."""
        return place not in self._busy and _BESIDE not in self.in_force[place : place + 1]

    @property
    def summary(self) -> str:
        """The last summary of this log. Claude Code also writes those of other logs into it."""
        own = (text for leaf, text in reversed(self._summaries) if not leaf or leaf in self.places)
        return next(own, "")

    @property
    def foreign_leaves(self) -> list[str]:
        return [leaf for leaf, _ in self._summaries if leaf and leaf not in self.places]

    def _follow(self, lines: Iterable[Line]) -> int:
        """Link each line to its parent, and return the place of the last prompt or reply."""
        previous = leaf = -1
        reply_id, queue = None, self.queue
        for place, (_, _, record) in enumerate(lines):
            parent = record.get("parentUuid") or record.get("logicalParentUuid")
            found = self.places.get(parent) if type(parent) is str else previous
            if found is None:  # Attach an orphan to the previous message, so that none is hidden.
                found = previous
                self._orphans.append(place)
            if type(own := record.get("uuid")) is str:
                self.places[own] = place
                if len(self.places) > 2 * _FARTHEST_PARENT:
                    self.places = dict(islice(self.places.items(), _FARTHEST_PARENT, None))
            role, kind = None if record.get("isSidechain") else record.get("type"), _SIDE
            if queue.is_busy:
                self._busy.add(place)
            if role == "assistant":
                before, reply_id = reply_id, object_of(record.get("message")).get("id")
                kind = _SIDE if reply_id and reply_id == before else _REPLY
                previous = leaf = place
                queue.replied()
            elif role == "user":
                previous = place
                if self._take_prompt(record, starts_turn=not record.get("isCompactSummary")):
                    kind, leaf = _PROMPT, place
            elif role == "attachment":
                self._take_prompt(record, starts_turn=False)
            elif role == "queue-operation":
                queue.operate(place, record)
                self._busy.add(place)
            elif role == "summary":
                text = text_of(record.get("summary") or record.get("title"))
                self._summaries.append((text_of(record.get("leafUuid")), text))
            self._parents.append(found)
            self._kinds.append(kind)
        return leaf

    def _take_prompt(self, record: Record, *, starts_turn: bool) -> bool:
        """Tell the queue of a record's prompt. Return False if it holds none."""
        prompt = prompt_in(record)
        if prompt and self.queue.is_busy and (text := typed(prompt)[0]):
            self.queue.prompted(text, starts_turn)
        return prompt is not None

    def _in_force(self, leaf: int) -> bytearray:
        """Flag the lines that lead to the leaf, and all that hangs from them but other branches."""
        parents, kinds = self._parents, self._kinds
        flags, answered = bytearray(len(parents)), set()
        while leaf >= 0:
            if kinds[leaf] == _REPLY:
                answered.add(parents[leaf])
            flags[leaf], leaf = 1, parents[leaf]
        self.needs_start |= flags[:1] != b"\1"
        # An orphan's parent may be in earlier lines, which then decide whether it is in force.
        self.needs_start |= any(flags[n] or kinds[n] != _PROMPT for n in self._orphans if n)
        for place, (parent, kind) in enumerate(zip(parents, kinds, strict=True)):
            hangs_on = kind == _SIDE or (kind == _REPLY and parent not in answered)
            if hangs_on and not flags[place] and (parent < 0 or flags[parent]):
                flags[place] = _BESIDE
        return flags
