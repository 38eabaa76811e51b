"""Tell what the user typed from what Claude Code put beside it."""

from collections.abc import Iterable

from mindpane_store.agents.formats.injected import tagged, without_blocks
from mindpane_store.model.sessions.transcript import COMMAND_CHANNEL

_INJECTED = (
    *("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("bash-stdout", "bash-stderr", "task-notification", "user-prompt-submit-hook"),
    *("bash-exit-code", "teammate-message", "terminal", "browser", "browser_instruction"),
)
_INTERRUPTED = "[Request interrupted by user"


def typed(texts: Iterable[str]) -> tuple[str, str]:
    """Return the words that the user typed in a message's blocks, and their channel."""
    said, channel = [], ""
    for text in texts:
        if "<" in text:
            text, channel = _untagged(without_blocks(text, _INJECTED))
        if text and not text.startswith(_INTERRUPTED):
            said.append(text)
    return "\n\n".join(said), channel


def _untagged(text: str) -> tuple[str, str]:
    if text.startswith("<command-"):
        name, arguments = tagged(text, "command-name"), tagged(text, "command-args")
        # A command for the program alone, such as /clear, has its name first.
        channel = COMMAND_CHANNEL if text.startswith("<command-name>") else ""
        command = f"/{name.lstrip('/')} {arguments}".strip()
        return command if arguments or not channel else "", channel
    if text.startswith("<bash-input>"):
        return f"!{tagged(text, 'bash-input')}", COMMAND_CHANNEL
    if text.startswith("<user-memory-input>"):
        return f"# {tagged(text, 'user-memory-input')}", ""
    return text, ""
