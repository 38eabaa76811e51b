"""Say which files a command such as `cp` or `rm` changes, from its words alone."""

import posixpath
import re

from mindpane_store.steering.rules.command_pattern import Words

# A name that may be a folder's ends in one of these: something in it changed, or all of it did.
SOME, ALL = "/*", "/**"

_TARGET = "-t", "--target-directory"
_SCRIPT = "-e", "-f", "--expression", "--file"
# The programs, with their options that take a value.
_PROGRAMS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("cp", "mv", "ln"), (*_TARGET, "-S", "--suffix")),
    **dict.fromkeys(("rm", "unlink", "tee", "dd"), ()),
    "touch": ("-r", "-d", "-t", "--reference", "--date"),
    "truncate": ("-r", "-s", "--reference", "--size"),
    "sed": _SCRIPT,
    "perl": ("-e",),
}


def changed_by(words: Words) -> list[str]:
    is_git = words[0] == "git"
    if is_git:
        words = words[1:]
        while words[:1] in (("-C",), ("-c",)):
            words = words[2:]
    if not words or words[0] not in (("rm", "mv") if is_git else _PROGRAMS):
        return []
    program, (names, options) = words[0], _operands(words[1:], _PROGRAMS[words[0]])
    if options.keys() & {"--help", "--version", "--dry-run", "--cached", is_git and "-n"}:
        return []
    if program in ("sed", "perl"):
        is_in_place = options.keys() & {"-i", "--in-place"}
        return names[0 if options.keys() & {*_SCRIPT} else 1 :] if is_in_place else []
    if program == "dd":
        return [name[3:] for name in names if name.startswith("of=")]
    if program in ("cp", "mv", "ln"):
        folder = next((options[option] for option in _TARGET if option in options), "")
        sources, target = (names, f"{folder}/") if folder else (names[:-1], "".join(names[-1:]))
        moved = [_whole(name, ALL) for name in sources if program == "mv"]
        return [*moved, *(_arrival(name, target, len(sources) > 1) for name in sources)]
    is_deep = program == "rm" and options.keys() & {"-r", "-R", "--recursive"}
    return [name + ALL for name in names] if is_deep else names


def _operands(words: Words, with_value: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    names, options, rest = list[str](), dict[str, str](), iter(words)
    for word in rest:
        if word == "--":
            names += rest
        elif word.startswith("--"):
            option, sign, value = word.partition("=")
            options[option] = next(rest, "") if option in with_value and not sign else value
        elif letters := re.match(r"-(?![MI]\w{3})(\w+)", word):  # Not Perl's -Mstrict or -Ilib.
            for at, letter in enumerate(letters[1], 2):
                takes_value = f"-{letter}" in with_value
                options[f"-{letter}"] = (word[at:] or next(rest, "")) if takes_value else ""
                if takes_value:
                    break
        elif word and word[0] != "-":
            names.append(word)
    return names, options


def _arrival(source: str, target: str, is_one_of_many: bool) -> str:
    """Name where a copy lands. The disk of that day is gone, so a folder is told by its name."""
    is_folder = is_one_of_many or posixpath.basename(target) in ("", ".", "..") or "*" in source
    if is_folder or (_has_ending(source) and not _has_ending(target)):
        target = posixpath.join(target, posixpath.basename(source.rstrip("/")))
    return _whole(target, SOME)


def _whole(name: str, contents: str) -> str:
    return name if _has_ending(name) else name + contents


def _has_ending(name: str) -> bool:
    return "." in posixpath.basename(name).rstrip(".")
