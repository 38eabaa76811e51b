"""The allow-list of values that may be written to a file that gets committed.

A password can look like any word, so a value passes only if its shape or its place shows that
it is something else: a path, a package, a port, a log level.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from mindpane_store.steering.mcp.translation import PLACEHOLDER
from mindpane_store.text.masking import is_secret_name, redact

_WORD = r"(?:(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,12})\d{0,2}|[a-z]{1,2}\d[a-z]{1,2}|v?\d{1,5})"
_PLAIN = re.compile(rf"[@._]?{_WORD}(?:(?:[-_.,:/@]|/[.@_]|==| ){_WORD})*/?")
_CONSTANT = re.compile(
    r"(?i)true|false|yes|no|on|off|none|auto|all|\$?\d{1,2}|trace|debug|info|warn|warning|error"
    r"|dev|development|test|staging|prod|production|stdio|sse|http|streamable-http|json|utf-8"
    r"|localhost|127\.0\.0\.1|0\.0\.0\.0|(?:text|application)/[a-z+-]+|\.{1,2}|"
)
_SECRET_NAME = re.compile(
    r"(?i)key|auth|cookie|cred|pass|secret|token|salt|(?:\b|_)(?:pw|pwd|pat|dsn|pin|sig)(?:\b|_)"
)
_SETTING_NAME = re.compile(
    r"(?i)(?:.*[-_.]|pg)?(?:port|host|hostname|region|level|mode|env|timeout|dir|directory|path"
    r"|root|file|lang|language|locale|tz|timezone|format|version|model|profile|transport|accept"
    r"|type|encoding|browser|toolsets|limit|size|retries|package|from|with|python|network)"
)
# Programs whose first operand is a package, an image, a module or a script.
_LAUNCHERS = re.compile(r"npx|bunx?|pnpm|pnpx|npm|yarn|uvx?|pipx|deno|node|docker|podman|python.*")
_SWITCHES = frozenset(("-y", "--yes", "-i", "--rm", "--init", "-q", "--quiet", "-m", "-S", "-u"))
_LAUNCHER_OPTION = re.compile(
    r"-[epvw]|--(?:env|env-file|volume|mount|name|network|from|with|package|directory|python)"
)
_LAUNCHER_VERB = re.compile(r"run|exec|dlx|tool|x")
_SUBCOMMAND = re.compile(r"run|start|serve|connect|proxy|watch|echo|read|read-?only")
_SERVER_NAME = re.compile(r"(?:.*[-_./])?(?:mcp|server)(?:[-_.@/].*)?")
_ENDPOINT = re.compile(r"(?:.*-)?mcp|sse|api|http|stream|messages|server|latest|v\d+|[a-z]{0,2}")
_FLAG = re.compile(rf"-[A-Za-z]|--|--{_WORD}(?:-{_WORD})*")
_SHELLS = "sh", "bash", "zsh", "dash"


def looks_secret(name: str) -> bool:
    return is_secret_name(name) or bool(_SECRET_NAME.search(name))


def is_harmless(value: str, name: str = "") -> bool:
    """Return True if the value of this variable, header, flag or parameter can be committed."""
    defaults = (match[3] for match in PLACEHOLDER.finditer(value) if match[3])
    if not all(is_harmless(default, name) for default in defaults) or redact(value) != value:
        return False
    if re.fullmatch(r"(?i)(?:(?:bearer|basic|token) )?[:,]?", PLACEHOLDER.sub("", value)):
        return True
    if looks_secret(name):
        return value.startswith(("/", "~/")) and os.path.exists(os.path.expanduser(value))
    if _CONSTANT.fullmatch(value) or _is_path(value) or is_harmless_url(value):
        return True
    return bool(_SETTING_NAME.fullmatch(name) and _PLAIN.fullmatch(value))


def is_harmless_url(url: str) -> bool:
    """Return True for an address with no login, and no path or query that could be a key."""
    if not all(is_harmless(match[3]) for match in PLACEHOLDER.finditer(url) if match[3]):
        return False
    text = PLACEHOLDER.sub("x", re.sub(r"^\$\{[^}]*\}", "https://x", url))
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    login, _, host = parts.netloc.rpartition("@")
    parameters = (pair.partition("=") for pair in parts.query.split("&") if pair)
    return (
        parts.scheme.isalnum()
        and bool(_PLAIN.fullmatch(host))
        and login in ("", "x", "x:x")
        and not parts.fragment
        and all(map(_ENDPOINT.fullmatch, parts.path.split("/")))
        and all(
            value and _PLAIN.fullmatch(name) and (value == "x" or is_harmless(value, name))
            for name, _, value in parameters
        )
    )


def is_harmless_program(command: str) -> bool:
    """Return True if a command, which may be a whole command line, is safe to commit."""
    if _is_path(command) or PLACEHOLDER.fullmatch(command):
        return is_harmless(command)
    return bool(_PLAIN.fullmatch(command)) if " " not in command else _is_harmless_script(command)


def harmless_arguments(command: str, args: Sequence[str]) -> Iterator[bool]:
    """Yield, for each argument, whether it can be committed."""
    program = os.path.basename(command)
    wants_package = bool(_LAUNCHERS.fullmatch(program))
    for before, word in zip(["", *args], args, strict=False):
        is_switch = wants_package and before in _SWITCHES
        flag = before if before.startswith("-") and "=" not in before and not is_switch else ""
        name, equals, value = word.partition("=")
        if program in _SHELLS and re.fullmatch(r"-l?c", flag):
            yield _is_harmless_script(word)
        elif _FLAG.fullmatch(word):
            yield True
        elif equals and re.fullmatch(r"-{0,2}\w[\w.-]*", name) and _PLAIN.match(name.lstrip("-")):
            yield not looks_secret(flag) and bool(value) and is_harmless(value, name.lstrip("-"))
        elif flag in ("-e", "--env") and program in ("docker", "podman"):
            yield bool(re.fullmatch(r"[A-Z][A-Z\d_]*", word))
        elif flag in ("-H", "--header") and (header := re.fullmatch(r"([\w-]+): ?(.*)", word)):
            yield is_harmless(header[2], header[1])
        elif flag:
            yield is_harmless(word, flag.lstrip("-"))
            # After a flag that we do not know, this word may have been the package.
            wants_package = wants_package and bool(_LAUNCHER_OPTION.fullmatch(flag))
        elif wants_package and _LAUNCHER_VERB.fullmatch(word):
            yield True
        else:
            is_named = wants_package or _SERVER_NAME.fullmatch(word) or _SUBCOMMAND.fullmatch(word)
            yield bool(is_named and _PLAIN.fullmatch(word)) or is_harmless(word)
            wants_package = False


def _is_path(value: str) -> bool:
    start = re.match(r"(?:~|\.{1,2}|\$\{[\w:]+\})?/", value)
    if not start:
        return bool(_PLAIN.fullmatch(value) and re.search(r"\.(?:[cm]?js|ts|py|sh|json)$", value))
    rest = value[start.end() :]
    return not rest or bool(_PLAIN.fullmatch(rest)) or os.path.exists(os.path.expanduser(value))


def _is_harmless_script(script: str) -> bool:
    """Return True if each simple command of a shell script is safe to commit."""
    for line in re.split(r"[;&|<>\n]+", script):
        try:
            words = shlex.split(line.strip().removeprefix("exec "))
        except ValueError:
            return False
        if words and (" " in words[0] or not is_harmless_program(words[0])):
            return False
        # A variable that the shell fills in, or that `printenv` names, is no literal.
        args = [re.sub(r"^\$([A-Z_]+)$", r"${\1}", word) for word in words[1:]]
        if args and words[0] != "printenv" and not all(harmless_arguments(words[0], args)):
            return False
    return True
