"""Split a shell script into the commands that it runs, without running anything."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

Words = tuple[str, ...]
Shells = tuple[int, ...]  # Where each subshell round a command starts, outermost first.
OUTPUT, SET = "/output", "/set"  # No program has a slash in its name.

_OUTPUT_SIGNS = ">", ">>", ">|", "&>", "&>>"
_MOST_NESTED_SCRIPTS = 5
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
# Programs that run their arguments as a command, with their options that take a value.
_WRAPPERS = {
    "env": "-u -C --unset --chdir",
    "sudo": "-u -g -C -D -h -p --user --group",
    "doas": "-u",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "nice": "-n",
    "xargs": "-I -n -P -L -d -a -s -E",
    "stdbuf": "-i -o -e",
    "exec": "-a",
    **dict.fromkeys(("command", "nohup", "builtin", "setsid", "corepack"), ""),
}
_ASSIGNMENT = re.compile(r"\w+=")


def commands_in(script: str) -> list[Words]:
    """Return each command's words, in the order in which they start.

    Quotes, variables set for one command, wrappers such as `sudo` and the program's folder are
    taken off. A quoted argument or a here-document is text, unless a shell is given it to run.
    """
    return [words for words, _ in parts_of(script) if words[0] not in (OUTPUT, SET)]


def parts_of(script: str, shells: Shells = (), depth: int = 0) -> Iterator[tuple[Words, Shells]]:
    """Yield the commands, with `(OUTPUT, file)` and `(SET, variable, *values)` among them."""
    root = _parser().parse(script.encode(errors="replace")).root_node
    for node, inside in _parts_under(root, shells):
        if node.type == "command":
            yield from _commands_of(node, inside, depth)
        elif node.type == "file_redirect":
            sign = next((part.type for part in node.children if not part.is_named), "")
            target = node.child_by_field_name("destination")
            if sign in _OUTPUT_SIGNS and target and target.type != "process_substitution":
                yield (OUTPUT, _word(target)), inside
        else:
            holder = node.parent if node.parent and node.type == "variable_name" else node
            values = holder.children_by_field_name("value")
            yield (SET, *map(_word, [holder.named_children[0], *values])), inside


def is_valid(script: str) -> bool:
    return not _parser().parse(script.encode(errors="replace")).root_node.has_error


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def _parts_under(root: Node, shells: Shells) -> list[tuple[Node, Shells]]:
    found, waiting = [], [(root, shells)]
    while waiting:
        node, shells = waiting.pop()
        kind, children = node.type, node.named_children
        if kind in ("command", "file_redirect", "variable_assignment"):
            found.append((node, shells))
        elif kind == "for_statement":
            found.append((children[0], shells))
        elif kind in ("subshell", "command_substitution", "process_substitution"):
            shells += (node.start_byte,)
        waiting += ((child, shells) for child in children)
    # A substitution runs before the command that holds it, and ends before it too.
    return sorted(found, key=lambda part: part[0].end_byte)


def _commands_of(node: Node, shells: Shells, depth: int) -> Iterator[tuple[Words, Shells]]:
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    redirects = _redirects(node)
    # The grammar takes words that follow a redirection for more of its targets.
    parts += (part for one in redirects for part in one.children_by_field_name("destination")[1:])
    words = _unwrapped([*map(_word, parts)])
    if not words:
        return
    script = _script_given(words, redirects) if depth < _MOST_NESTED_SCRIPTS else None
    if script is None:
        yield tuple(words), shells
    else:
        yield from parts_of(script, (*shells, node.start_byte), depth + 1)
    for at, word in enumerate(words if words[0] == "find" else ()):
        if word in ("-exec", "-execdir") and (inner := _unwrapped(words[at + 1 :])):
            yield tuple(inner), shells


def _redirects(node: Node) -> list[Node]:
    own = node.children_by_field_name("redirect")
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = node.parent
    is_redirected = node.parent and node.parent.type == "redirected_statement"
    return own + (node.parent.named_children[1:] if node.parent and is_redirected else [])


def _word(node: Node) -> str:
    text = (node.text or b"").decode(errors="replace")
    try:
        return " ".join(shlex.split(text)) if re.search(r"[\\'\"]", text) else text
    except ValueError:  # Quotes inside a substitution, which the shell pairs differently.
        return text


def _unwrapped(words: list[str]) -> list[str]:
    while words and (program := posixpath.basename(words[0])) in _WRAPPERS:
        rest, with_value = words[1:], _WRAPPERS[program].split()
        if program == "command" and {"-v", "-V"} & {*rest[:1]}:
            break
        while rest and (rest[0].startswith("-") or _ASSIGNMENT.match(rest[0])):
            rest = rest[2:] if rest[0] in with_value else rest[1:]
        words = rest[1:] if program == "timeout" else rest
    return [posixpath.basename(words[0]), *words[1:]] if words else []


def _script_given(words: list[str], redirects: list[Node]) -> str | None:
    if words[0] == "eval":
        return " ".join(words[1:])
    if words[0] not in _SHELLS:
        return None
    for option, script in pairwise(words[1:]):
        if re.fullmatch(r"-[a-z]*c[a-z]*", option):
            return script
    bodies = (part for one in redirects for part in one.children if part.type == "heredoc_body")
    reads_input = all(word.startswith("-") for word in words[1:])
    return next(((part.text or b"").decode() for part in bodies if reads_input), None)
