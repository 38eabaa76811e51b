"""One rule's record: each occasion, whether it was followed, and whether the agent had the rule."""

import re
import shlex
from collections import Counter
from typing import Any, NamedTuple

from mindpane_store.model.sessions.summary import iso_seconds
from mindpane_store.steering.rules.delivery import NOT_WRITTEN
from mindpane_store.steering.rules.replay import Occasion
from mindpane_store.text.masking import redact
from mindpane_store.text.quoting import one_line

_HERE_TEXT = re.compile(r"(?s)^\$\(cat <<[^\n]*\n([^\n]*).*")  # As in a commit's message.


class Report(NamedTuple):
    """`occasions` are paired with their delivery. The calls in `stopped` never ran."""

    since: float
    occasions: list[tuple[Occasion, str]]
    stopped: list[Occasion]

    @property
    def breaches(self) -> list[tuple[Occasion, str]]:
        return [pair for pair in self.occasions if not pair[0].followed and pair[1] != NOT_WRITTEN]

    def by_agent(self, *, before: bool = False) -> dict[str, tuple[int, int]]:
        """Return each agent's times followed and broken since the rule was written, or before."""
        counts = Counter(
            (one.session.source, one.followed)
            for one, delivery in self.occasions
            if (delivery == NOT_WRITTEN) == before
        )
        return {kind: (counts[kind, True], counts[kind, False]) for kind, _ in sorted(counts)}

    def as_json(self) -> dict[str, Any]:
        counts = self.by_agent().values()
        return {
            "since": iso_seconds(self.since),
            "followed": sum(followed for followed, _ in counts),
            "broken": sum(broken for _, broken in counts),
            "occasions": [_as_json(one) | {"delivery": how} for one, how in self.occasions],
            "stopped": [_as_json(one) | {"denied_by": one.denied_by} for one in self.stopped],
        }


def what_was_done(occasion: Occasion) -> str:
    step = occasion.step
    name = step.path.removeprefix(f"{occasion.session.project}/")
    words = (_HERE_TEXT.sub(r"\1", word) for word in step.words)
    return one_line(redact(shlex.join(words) if step.words else f"edit {name}"))


def _as_json(occasion: Occasion) -> dict[str, Any]:
    return {
        "session": occasion.session.id,
        "source": occasion.session.source,
        "message": occasion.message,
        "timestamp": iso_seconds(occasion.time),
        "followed": occasion.followed,
        "call": what_was_done(occasion),
    }
