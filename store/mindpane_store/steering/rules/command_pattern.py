"""Say whether a command that ran is the one that a rule names."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

Words = tuple[str, ...]

# Options that may stand before a subcommand, and whose value must not be taken for one.
_WITH_VALUE = {
    *("-C", "-c", "--git-dir", "--work-tree", "--prefix", "--dir", "--cwd", "--filter", "-F"),
    *("-w", "--workspace", "--project", "--directory", "--namespace", "--context", "-R"),
    *("--loglevel", "--registry", "--cache", "--config", "--profile", "--region", "--kubeconfig"),
}
_ONLY_LOOKING = {"--help", "--version", "--dry-run"}
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_TASK_RUNNERS = {*_PACKAGE_MANAGERS, "mise"}
_SYNONYMS = {
    **{(manager, "i"): "install" for manager in _PACKAGE_MANAGERS},
    ("npm", "add"): "install",
    ("npm", "t"): "test",
    ("git", "-f"): "--force",
    ("rm", "--force"): "-f",
    ("rm", "--recursive"): "-r",
    ("rm", "-R"): "-r",
}
_LAUNCHERS = re.compile(r"(?:(?:uv|poetry|pdm|pipenv|hatch) run|(?:bundle|npm|pnpm) exec|npx|uvx) ")


def program_of(words: Words) -> str:
    return _parts(words)[0]


@lru_cache(maxsize=8192)
def launched(words: Words) -> Words:
    """Return the command that a launcher such as `uv run` starts, or else the command itself."""
    launcher = _LAUNCHERS.match(" ".join(words[:3]))
    rest = words[launcher[0].count(" ") :] if launcher else words
    return next((rest[at:] for at, word in enumerate(rest) if not word.startswith("-")), words)


def matches(pattern: Words, words: Words) -> bool:
    """Return True if the command starts with the pattern's arguments, and has all its options."""
    (program, wanted, options), (ran, given, present) = _parts(pattern), _parts(words)
    if not fnmatchcase(ran, program) or (present - options) & _ONLY_LOOKING:
        return False
    if program == "make":  # It takes its targets in any order.
        has_arguments = _has_all(given, wanted)
    else:
        has_arguments = len(given) >= len(wanted) and all(map(fnmatchcase, given, wanted))
    return has_arguments and _has_all(present, options)


def _has_all(words: Collection[str], patterns: Iterable[str]) -> bool:
    return all(any(fnmatchcase(word, pattern) for word in words) for pattern in patterns)


@lru_cache(maxsize=8192)
def _parts(words: Words) -> tuple[str, Words, frozenset[str]]:
    """Return a command's program, its arguments and its options, each in one spelling."""
    program = re.sub(r"^(python|pip)[\d.]+$", r"\1", words[0])
    if program == "python" and words[1:2] == ("-m",) and words[2:]:
        return _parts(words[2:])
    given, options, rest = list[str](), set[str](), iter(words[1:])
    for word in rest:
        if word in _WITH_VALUE and not given and program != "rm":
            next(rest, None)
        if word.startswith("--"):
            options |= {word, word.partition("=")[0]}
        elif word.startswith("-"):
            options |= {f"-{letter}" for letter in word[1:]} if word[1:].isalpha() else {word}
        else:
            given.append(word if given else _SYNONYMS.get((program, word), word))
    if program in _TASK_RUNNERS and given[:1] == ["run"] and given[1:2] not in ([], ["install"]):
        del given[0]
    return program, tuple(given), frozenset(_SYNONYMS.get((program, o), o) for o in options)
