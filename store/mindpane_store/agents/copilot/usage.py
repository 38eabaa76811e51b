"""What Copilot paid for. Each shutdown logs running totals, and newer releases each request."""

from collections.abc import Iterator

from mindpane_store.agents.formats.dialogue import dig, uncached
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Usage

USAGE = "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"


def read_charges(log: Log) -> Iterator[Charge]:
    """Yield each request, and at each shutdown whatever its totals add to those so far."""
    requests = (n for _, n, event in log.lines() if event.get("type") == "session.usage_record")
    per_request = "session.usage_record" if next(requests, None) else "assistant.message"
    totals: dict[str, Usage] = {}  # By model, as of the last shutdown.
    since: dict[str, Usage] = {}  # By model, what was counted after that.
    model = ""
    for _, _, event in log.lines():
        kind, data = event.get("type"), object_of(event.get("data"))
        model = text_of(data.get("newModel") or data.get("selectedModel")) or model
        name, time = event.get("id"), event.get("timestamp")
        if kind == "user.message" and not (data.get("parentToolCallId") or event.get("agentId")):
            if not text_of(data.get("source")).startswith(("skill", "system")):
                yield Charge.of("user", name, time, "", None)
        elif kind == per_request:
            counts = object_of(data.get("usage")) or data
            used, usage = text_of(counts.get("model")) or model, _counted(counts)
            since[used] = usage + since.get(used)
            yield Charge.of("assistant", name, time, used, usage)
        elif kind == "session.shutdown":
            metrics = object_of(data.get("modelMetrics"))
            for used, total in ((used, _counted(dig(metrics, used, "usage"))) for used in metrics):
                before = totals.get(used, Usage())
                if _beyond(before, total).total:  # An older release counted each run from zero.
                    before = Usage()
                totals[used], rest = total, _beyond(total, before + since.pop(used, None))
                yield Charge.of("assistant", name and f"{name} {used}", time, used, rest)


def _counted(counts: object) -> Usage:
    return uncached(read_usage(counts, USAGE)) or Usage()


def _beyond(total: Usage, counted: Usage) -> Usage:
    return Usage(*(max(0, count - getattr(counted, name)) for name, count in total))
