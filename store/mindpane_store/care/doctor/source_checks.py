"""Check that the other agents' history can be read, and is understood."""

from collections.abc import Iterable, Iterator

from mindpane_store.activity.sources.sources import Status
from mindpane_store.care.doctor.finding import Finding
from mindpane_store.text.plurals import counted


def check_sources(statuses: Iterable[Status]) -> Iterator[Finding]:
    for status in statuses:
        path, kind = status.source.path, status.source.kind
        for problem in status.problems:
            fix = f"Until then, sessions of {kind} may be missing or out of date."
            yield Finding(path, problem.removeprefix(str(path)).lstrip(":/ "), fix)
        if status.unknown_records:
            problem = f"{kind} has {counted(status.unknown_records, 'unknown record')}"
            fix = "They are skipped, and the rest is shown. A newer mindpane may read them."
            yield Finding(path, problem, fix)
