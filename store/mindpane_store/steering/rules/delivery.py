"""Work out whether an agent had been given a rule at the moment of a call."""

import os
from collections.abc import Mapping
from pathlib import Path

from mindpane_store.agents.registry import with_instructions
from mindpane_store.model.loading.entry import State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.steering.instructions.instructions import Instructions
from mindpane_store.steering.instructions.statements import parse
from mindpane_store.steering.rules.past import Lineage, Past
from mindpane_store.steering.rules.replay import Occasion

LOADED, COMPACTED, NOT_LOADED = "loaded", "compacted", "not-loaded"
CUT_OFF, NOT_WRITTEN, UNKNOWN = "cut-off", "not-written", "unknown"


class Deliveries:
    """Answers for one rule, by running each agent's loading rules on the files as they were."""

    def __init__(self, instructions: Instructions, project: str, past: Past, rule: Lineage) -> None:
        self._instructions, self._project, self._past, self._rule = (
            instructions,
            project,
            past,
            rule,
        )
        self._answers: dict[object, str] = {}

    def of(self, occasion: Occasion) -> str:
        row = occasion.session
        if occasion.time < self._rule.absent_until:
            return NOT_WRITTEN
        # An agent reads its files when it starts. It may have been restarted since, or not.
        answers = {
            self._at(time, row.source, row.project) for time in (row.created_at, occasion.time)
        }
        answer = answers.pop() if len(answers) == 1 else UNKNOWN
        return COMPACTED if answer == LOADED and occasion.is_compacted else answer

    def _at(self, time: float, kind: str, folder: str) -> str:
        texts = self._past.at(time)
        is_inside = folder.startswith(f"{self._project}/") and os.path.isdir(folder)
        folder = folder if is_inside and not os.path.exists(f"{folder}/.git") else self._project
        if (key := (kind, folder, *texts.items())) not in self._answers:
            self._answers[key] = UNKNOWN
            if kind in with_instructions() and any(
                _line_of(self._rule.wordings, t) for t in texts.values()
            ):
                loading = loading_with(self._instructions, kind, folder, texts)
                self._answers[key] = delivery(loading, self._rule.wordings)
        return self._answers[key]


def loading_with(
    instructions: Instructions, kind: str, folder: str, texts: Mapping[Path, str | None]
) -> Loading:
    """Work out what an agent loads if these files hold these texts; None means no file."""
    planned = {
        path: None if text is None else text.encode(errors="replace")
        for path, text in texts.items()
    }
    return instructions.loaded(kind, folder, Probe(planned))


def delivery(loading: Loading, wordings: set[str]) -> str:
    """Say whether a rule with one of these wordings is in what an agent loads at its start."""
    answer = NOT_LOADED
    for entry in loading.entries:
        if not (line := _line_of(wordings, loading.probe.text(entry.path) if entry.text else "")):
            continue
        is_cut = entry.cut_at is not None and line >= entry.cut_at
        if entry.state is State.LOADED and not is_cut:
            return LOADED
        if is_cut or entry.state is State.ON_DEMAND:
            answer = CUT_OFF if is_cut else UNKNOWN
    return answer


def _line_of(wordings: set[str], text: str | None) -> int:
    """Return the last line of the rule in a text, or 0."""
    return next((rule.end for rule in parse(text or "")[0] if rule.words in wordings), 0)
