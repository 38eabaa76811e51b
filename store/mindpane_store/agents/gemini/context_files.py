"""What Gemini CLI and its fork, Qwen Code, have in common: settings, trust and imports."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mindpane_store.model.loading.entry import Owner, State
from mindpane_store.model.loading.imports import Imports, outside_backticks
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe, setting
from mindpane_store.model.loading.rules import INSTRUCTIONS


class ContextFiles:
    """Adds an agent's context files to a `Loading`. `verdict` is folder trust set by a variable."""

    def __init__(self, loading: Loading, *, is_gemini: bool, verdict: bool | None = None) -> None:
        self._loading, self._probe, self._is_gemini = loading, loading.probe, is_gemini
        self.layers = self._probe.layers(loading.agent, users := loading.home / "settings.json")
        if verdict is None:
            asks = setting(self.layers, "security.folderTrust.enabled", is_gemini)
            # An undecided folder counts as trusted: the agent asks the user before it starts.
            verdict = not asks or self._trust_level() != "DO_NOT_TRUST"
        self.off = "" if verdict else f"you have not trusted this folder in {loading.agent.title}"
        if verdict:
            inside = loading.folder / Path(loading.agent.home.default).name / "settings.json"
            self.layers = self._probe.layers(loading.agent, users, inside)
        names = map(str.strip, setting(self.layers, "context.fileName", []))
        self.named = [name for name in names if name]

    def add(
        self, folder: Path, name: str, owner: Owner, why: str, role: str = INSTRUCTIONS
    ) -> None:
        loading, path = self._loading, self._probe.path(name, folder)
        if not self._probe.is_file(path):
            return
        if path.parent != folder or path.suffix != ".md":
            owner = owner if owner.boundary else loading.shared  # A project may have named it.
        markers = setting(self.layers, "context.memoryBoundaryMarkers", [".git"])
        top = loading.root(markers, path.parent) or path.parent

        def refusal(target: Path) -> str:
            is_inside = Path(os.path.realpath(target)).is_relative_to(os.path.realpath(top))
            return "" if is_inside else f"{loading.agent.title} imports nothing from outside {top}"

        if setting(self.layers, "context.importFormat", "") == "flat":
            imports = Imports(lambda text: outside_backticks(text)[::-1], 64, refusal)
        else:
            imports = Imports(
                outside_backticks, 5, refusal, repeats=True, repeats_top=self._is_gemini
            )
        loading.add(path, owner, why, role, imports=imports)

    def add_of_project(self, folder: Path, name: str) -> None:
        loading, owner = self._loading, self._loading.owner_of(folder)
        if self.off:
            loading.skip(self._probe.path(name, folder), owner, State.OFF, self.off)
        else:
            self.add(folder, name, owner, loading.why_here(folder))

    def extensions(self, manifest: str, usual: str) -> Iterator[tuple[Path, str]]:
        """Yield the folder and name of each context file that an enabled extension brings."""
        home = self._loading.home / "extensions"
        switches = self._probe.settings(home / "extension-enablement.json")
        for path in self._probe.glob(home, f"*/{manifest}"):
            fields = self._probe.settings(path)
            rules = setting([switches.get(setting([fields], "name", ""))], "overrides", [])
            is_on = is_enabled(rules, self._loading.folder)
            names = setting([fields], "contextFileName", [usual]) if is_on else []
            yield from ((path.parent, name) for name in names)

    def _trust_level(self) -> str:
        """Return the folder's trust level, from the longest rule that covers it."""
        rules = self._probe.settings(self._loading.home / "trustedFolders.json")
        for name in sorted(rules, key=len, reverse=True):
            covers = os.path.dirname(name) if rules[name] == "TRUST_PARENT" else name
            if self._loading.folder.is_relative_to(os.path.realpath(covers.replace("\0", ""))):
                return str(rules[name])
        return ""


def trust_verdict(probe: Probe) -> bool | None:
    """Return the folder trust that Gemini CLI's variable sets, if it does."""
    return {"true": True, "false": False}.get(probe.variable("GEMINI_CLI_TRUST_WORKSPACE"))


def is_enabled(overrides: Iterable[object], folder: Path) -> bool:
    """Return True unless the last of an extension's rules that covers the folder disables it."""
    is_on = True
    for rule in map(str, overrides):
        here, place = f"{folder}/", rule.lstrip("!")
        if here.startswith(place[:-1]) if place.endswith("*") else here == place:
            is_on = not rule.startswith("!")
    return is_on
