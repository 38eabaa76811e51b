"""What keeps a file from working: how agents load it, its encoding and its front matter."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from mindpane_store.activity.git import git
from mindpane_store.agents.registry import require_instructions
from mindpane_store.errors import BrokenFileError
from mindpane_store.model.loading.entry import LoadedFile, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import COMMAND, RULE, SKILL
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.steering.lint.problem import Problem, Remedy
from mindpane_store.text.masking import secrets_in
from mindpane_store.text.parsing.encoding import CONVERT, NOT_UTF8, detect_encoding, is_unicode
from mindpane_store.text.parsing.front_matter import front_matter, without_front_matter

# Joiners and marks of direction are part of writing emoji, Persian or Hebrew, but not of ASCII.
_INVISIBLE = re.compile(
    "[\u202a-\u202e\u2066-\u2069\u200b\u2060-\u2064\ufeff\x00-\x08\x0e-\x1f\U000e0100-\U000e01ef]"
    "|(?<![\U0001f3f4\U000e0020-\U000e007e])[\U000e0000-\U000e007f]"
    "|(?<![^\x00-\x7f])[\u200c-\u200f](?![^\x00-\x7f])"
)
_MERGE_CONFLICT = re.compile(r"(?ms)^<{7} \S.*?^={7}$.*?^>{7} \S")
_SHORTEST_INSTRUCTION = 20
_FIXES = {
    State.BROKEN: "Correct the path, or remove the import.",
    State.TOO_DEEP: "Import it from a file nearer the top.",
}


def of_loading(loading: Loading, *, with_repeats: bool) -> Iterator[Problem]:
    title = loading.agent.title
    for entry in loading.entries:
        if entry.importer and entry.state in _FIXES:
            what = "does not exist" if entry.state is State.BROKEN else "is too many imports deep"
            problem = f"imports {entry.path}, which {what}"
            yield Problem(*entry.importer, problem, _FIXES[entry.state], "import")
        elif entry.trust:
            fix = "If you expect that, run `mindpane trust`. Otherwise remove it."
            place = entry.importer or (entry.path, 1)
            yield Problem(*place, f"{entry.why}, so it was not read", fix, "untrusted")
        elif entry.state is State.UNREADABLE:
            yield Problem(entry.path, 1, entry.why, "Make it smaller, or readable.", "unreadable")
        elif entry.cut_at:
            problem = f"{title} is not given the text from here on: its limit is {entry.limit}"
            fix = "Shorten it, or move some of it out."
            yield Problem(entry.path, entry.cut_at, problem, fix, "cut-off", title)
    if with_repeats:
        yield from _twice(loading.files, loading)


def _twice(loaded: list[LoadedFile], loading: Loading) -> Iterator[Problem]:
    """Report instructions that an agent loads twice, once for each pair of files."""
    first: dict[str, tuple[int, int]] = {}
    for index, entry in enumerate(loaded):
        repeated: dict[int, list[tuple[int, int]]] = {}
        for number, words in _instructions(loading.probe.text(entry.path), entry.cut_at):
            other, line = first.setdefault(words, (index, number))
            if other != index:
                repeated.setdefault(other, []).append((number, line))
        for other, [(number, line), *more] in repeated.items():
            rest = f", with {len(more)} more of its lines" if more else ""
            problem = (
                f"is loaded twice: the same instruction is at {loaded[other].path}:{line}{rest}"
            )
            fix = "Keep it in one place."
            yield Problem(entry.path, number, problem, fix, "repeat", str(loaded[other].path))


def _instructions(text: str, cut_at: int | None) -> Iterator[tuple[int, str]]:
    body, is_code = without_front_matter(text), False
    for number, line in enumerate(body.split("\n"), text.count("\n") - body.count("\n") + 1):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        words = " ".join(line.lstrip("-*+ \t").rstrip(". ").lower().split())
        is_prose = not is_code and words[:1] not in "#|<@`" and not words.endswith(":")
        is_long = len(words) >= _SHORTEST_INSTRUCTION and words.count(" ") > 2
        if is_prose and is_long and number < (cut_at or number + 1):
            yield number, words


def unread(files: list[InstructionFile], installed: Collection[str]) -> Iterator[Problem]:
    """Yield the files that no installed agent reads, but for those that a team keeps for others."""
    readers: dict[str, set[str]] = {}
    for file in files:
        readers.setdefault(file.target, set()).update(file.agents)
    # With no agent on this machine, as in CI, there is nothing to say.
    for file in files if installed else ():
        path = Path(file.path)
        if not file.trusted or not readers[file.target].isdisjoint([OWN_SOURCE, *installed]):
            continue
        if not file.agents and file.source in installed:
            fix = f"See why in `mindpane context loaded {file.source}`."
            yield Problem(path, 1, "no agent reads it", fix, "unread")
        elif file.agents and file.project and not git(path.parent, "ls-files", "--", path.name):
            titles = ", ".join(require_instructions(kind).title for kind in file.agents)
            fix = "Unless you still need it, move its text to a file that your agents load."
            yield Problem(
                path, 1, f"no installed agent reads it; it is for {titles}", fix, "unread"
            )


def of_file(file: InstructionFile, probe: Probe) -> Iterator[Problem]:
    path = Path(file.path)
    if not (text := probe.text(path)):
        return
    if file.source != OWN_SOURCE and detect_encoding(probe.read(path)).is_wide:
        yield Problem(
            path, 1, "is not UTF-8, so agents read it as noise", "Save it as UTF-8.", "encoding"
        )
    if not is_unicode(probe.read(path)):
        yield Problem(
            path, text.count("\n", 0, text.find("\ufffd")) + 1, NOT_UTF8, CONVERT, "encoding"
        )
    if file.role in (RULE, SKILL, COMMAND) and path.suffix != ".toml":
        yield from _front_matter(path, text, file.role)
    for number, line in enumerate(text.split("\n"), 1):
        if found := _INVISIBLE.search(line):
            name = f"U+{ord(found[0]):04X} {unicodedata.name(found[0], '')}".strip()
            problem = f"has an invisible character, {name}, in column {found.start() + 1}"
            remedy = Remedy(path, number, (line,), (_INVISIBLE.sub("", line),))
            fix = "Remove it: a model reads what you cannot see."
            yield Problem(path, number, problem, fix, "invisible", line, remedy)
    for start, _, _ in secrets_in(text):
        number, fix = text.count("\n", 0, start) + 1, "Revoke it, and name a variable instead."
        yield Problem(path, number, "holds what looks like a secret", fix, "secret", str(number))
    yield from _lost_link(path, text)
    if found := _MERGE_CONFLICT.search(text):
        number, problem = text.count("\n", 0, found.start()) + 1, "has an unresolved merge conflict"
        yield Problem(path, number, problem, "Keep one side of it.", "merge-conflict")
    if text.startswith("version https://git-lfs."):
        problem = "is a Git LFS pointer, and not the file itself"
        yield Problem(path, 1, problem, "Run `git lfs pull`.", "pointer")


def _lost_link(path: Path, text: str) -> Iterator[Problem]:
    """Find a link that git checked out as a file that holds only its target's name."""
    name = text.strip()
    if re.fullmatch(r"[\w./-]{1,300}", name) and os.path.isfile(path.parent / name):
        problem = f"holds only the name {name}, as a link does when it is checked out as text"
        fix = f"Make it a link again with `git config core.symlinks true`, or write @{name}."
        yield Problem(path, 1, problem, fix, "pointer", "", Remedy(path, 1, (name,), (f"@{name}",)))


def _front_matter(path: Path, text: str, role: str) -> Iterator[Problem]:
    try:
        fields = front_matter(text)
    except BrokenFileError as error:
        fix = "Correct it, or put the value in quotes."
        yield Problem(path, error.line, error.problem, fix, "front-matter")
        return
    if re.match(r"\s*---[ \t]*\n[\w-]+:", text) and without_front_matter(text) == text:
        yield Problem(
            path, 1, "its front matter has no end", "Close it with a line of `---`.", "front-matter"
        )
    elif role == SKILL and not fields.get("description"):
        problem = "its front matter has no description, by which an agent would choose it"
        fix = "Start the file with `---`, `description: ...` and `---`."
        yield Problem(path, 1, problem, fix, "front-matter")
