"""The requests in a log that were paid for, including those that its transcript leaves out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Message, Usage
from mindpane_store.text.parsing.dates import moment_or_none


@dataclass(slots=True)
class Charge(Message):
    """A reply's usage, or a prompt if the role is "user". Copies of one request share an `id`.

    `hour_cache_tokens` counts the cache writes that last an hour, which cost more. `provider`
    served the request, and `tier` is its speed or class of service, if the log names them. It ran
    `web_searches` searches, each of which has a fee.
    """

    id: str = ""
    hour_cache_tokens: int = 0
    provider: str = ""
    tier: str = ""
    web_searches: int = 0

    @classmethod
    def of(
        cls, role: object, name: object, time: object, model: object, usage: Usage | None
    ) -> Self:
        """Build a charge from a record's raw values. `name` need only be unique at that time."""
        key = f"{name} {time}" if name else ""
        return cls(
            text_of(role), "", moment_or_none(time), model=text_of(model), usage=usage, id=key
        )


def charges_in(log: Log, charge_of: Callable[[Record], Charge | None]) -> Iterator[Charge]:
    """Yield the charges of a log in which each request is described by a single line."""
    place = 0
    for line in log.lines():
        log.mark(line, place)
        if charge := charge_of(line[2]):
            place += 1
            yield charge
