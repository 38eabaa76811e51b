"""Account for each record of a Claude Code or Codex log, without the readers' own rules.

A record is shown, folded into a message, or left out for a named reason. Any other is a fault.
"""

import json
import re
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

CLAUDE_BOOKKEEPING = {
    *("progress", "system", "attachment", "file-history-snapshot", "mode", "permission-mode"),
    *("last-prompt", "pr-link", "tag", "frame-link", "tools-used", "cost-state", "atis-latch"),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob", "call-started"),
    *("memory-mode", "repl-mode", "fork-context-ref", "started", "result", "relocated"),
    *("summary", "custom-title", "ai-title", "agent-name", "worktree-state", "bridge-session"),
}
CLAUDE_BLOCKS = {
    "thinking": "left out: thinking",
    "redacted_thinking": "left out: thinking",
    "image": "folded: attachment",
    "document": "folded: attachment",
    "fallback": "left out: a change of model",
}
CODEX_BOOKKEEPING = {
    *("session_meta", "turn_context", "event_msg", "world_state", "token_usage_record"),
    *("compacted", "ghost_snapshot", "reasoning", "dynamic_tools_updated", "configuration_update"),
    *("agent_message", "inter_agent_communication_metadata", "compaction"),
}
CLAUDE_NOTICE = re.compile(
    r"\s*(<(local-command-|bash-std|task-notification|agent-notification|system-reminder|ide_)"
    r"|\[Request interrupted|Operation stopped by hook:|Stop hook feedback:)"
)
CODEX_CONTEXT = re.compile(r"\s*(<(environment_context|user_instructions|turn_)|# AGENTS.md)")


class Shown:
    """The messages that a reader gave."""

    def __init__(self, messages):
        self.calls = [call for message in messages for call in message.tool_calls]
        self.results = {call.result for call in self.calls}
        self._names = Counter(call.name.rpartition("__")[2] for call in self.calls)
        self._texts = {
            is_reply: "\n".join(m.content for m in messages if (m.role == "assistant") == is_reply)
            for is_reply in (False, True)
        }

    def text(self, role, text):
        return "shown" if text.strip() in self._texts[role == "assistant"] else None

    def call(self, name):
        self._names[name := name.rpartition("__")[2]] -= 1
        return "folded: tool call" if self._names[name] >= 0 else None

    def result(self, content):
        return "folded: tool result" if _text(content) in self.results else None


def account(kind, path, messages):
    """Return how often each outcome occurred, and the line and type of each record with none."""
    records = {}
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        with suppress(ValueError):  # The session reports a damaged line itself.
            records[number] = json.loads(line)
    judge = (_Claude if kind == "claude" else _Codex)([*records.values()], Shown(messages))
    outcomes, faults = Counter(), []
    for number, record in records.items():
        found = list(judge.outcomes(record))
        outcomes.update(filter(None, found))
        faults += [] if all(found) else [(path.name, number, record.get("type"))]
    return outcomes, faults


def _text(content):
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("content") or json.dumps(content))
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block.get("text"))
    return content or ""


class _Claude:
    def __init__(self, records, shown):
        self.shown, self.by_id = shown, {r["uuid"]: r for r in records if "uuid" in r}
        self.taken_back = [r.get("content") for r in records if r.get("operation") == "popAll"]
        spoken = [r for r in records if r.get("type") in ("user", "assistant")]
        self.last_branch = set(self._ancestry(spoken[-1])) if spoken else set()
        blocks = (b for r in spoken for b in r["message"]["content"] if isinstance(b, dict))
        self.call_ids = {block.get("id") for block in blocks if block["type"] == "tool_use"}

    def _ancestry(self, record):
        seen = set()
        while record and record.get("uuid") not in seen:
            seen.add(record.get("uuid"))
            yield record.get("uuid")
            record = self.by_id.get(record.get("parentUuid") or record.get("logicalParentUuid"))

    def outcomes(self, record):
        kind = record.get("type")
        if kind == "queue-operation":
            yield self._queued(record)
        elif record.get("attachment", {}).get("commandMode") == "prompt":
            yield self._words("user", _text(record["attachment"]["prompt"]))
        elif kind not in ("user", "assistant"):
            yield kind in CLAUDE_BOOKKEEPING and f"left out: bookkeeping ({kind})"
        elif record.get("isMeta") or record.get("isApiErrorMessage"):
            yield "left out: the program's own message"
        elif record["message"].get("model") == "<synthetic>":
            text = _text(record["message"]["content"])
            is_filler = text == "No response requested."
            yield "left out: a filler reply" if is_filler else self._words(kind, text)
        else:
            content = record["message"]["content"]
            for block in content if isinstance(content, list) else [{"text": content}]:
                yield self._block(kind, block) or self._rewound(record)

    def _rewound(self, record):
        """Excuse a record only if its branch starts with a prompt or a reply that was replaced."""
        branch = takewhile(lambda key: key not in self.last_branch, self._ancestry(record))
        starts = (self.by_id[key] for key in branch if key)
        is_replaced = any(
            r["type"] in ("user", "assistant") and _text(r["message"]["content"]) for r in starts
        )
        return is_replaced and "left out: rewound or retried"

    def _queued(self, record):
        if record["operation"] != "enqueue" or not (text := _text(record.get("content"))):
            return "left out: bookkeeping (queue)"
        if re.fullmatch(r"/\S+", text):
            return "left out: a command for the program"
        is_taken_back = record["content"] in self.taken_back
        return self._words("user", text) or (is_taken_back and "left out: taken back unsent")

    def _block(self, role, block):
        kind = block.get("type", "text")
        if kind == "text":
            return self._words(role, block["text"])
        if kind == "tool_use":
            return self.shown.call(block["name"])
        if kind != "tool_result":
            return CLAUDE_BLOCKS.get(kind)
        _, _, words = _text(block.get("content")).partition("how to proceed, the user said:\n")
        if words and block.get("is_error"):
            is_own = words.startswith("The user wants to clarify")
            return "folded: tool result" if is_own else self.shown.text("user", words)
        if block.get("tool_use_id") not in self.call_ids:
            return "left out: the result of a call that is not in the log"
        return self.shown.result(block.get("content"))

    def _words(self, role, text):
        if role == "user" and CLAUDE_NOTICE.match(text):
            return "left out: the program's own message"
        if role == "user" and (tag := re.match(r"<(command-\w+|bash-input)>", text)):
            given = re.search(r"(?s)<(?:command-args|bash-input)>(.+?)</", text)
            if tag[1] == "command-name" and not given:
                return "left out: a command for the program"
            text = given[1] if given else re.search("<command-name>(.*)</", text)[1]
        return self.shown.text(role, text)


class _Codex:
    def __init__(self, records, shown):
        self.shown = shown
        self.summaries = [
            r["payload"].get("message") for r in records if r.get("type") == "compacted"
        ]

    def outcomes(self, record):
        item = record.get("payload") or record
        kind = item.get("type") if record.get("type") == "response_item" else record.get("type")
        if kind == "message":
            yield from (self._words(item["role"], b.get("text", "")) for b in item["content"])
        elif kind in ("function_call", "custom_tool_call"):
            yield self.shown.call(item["name"])
        elif kind in ("web_search_call", "tool_search_call", "image_generation_call"):
            yield self.shown.call(kind.removesuffix("_call"))
        elif kind == "tool_search_output":
            yield "left out: the descriptions of tools"
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield self.shown.result(item["output"])
        else:
            yield kind in CODEX_BOOKKEEPING and f"left out: bookkeeping ({kind})"

    def _words(self, role, text):
        if role in ("developer", "system") or (role == "user" and CODEX_CONTEXT.match(text)):
            return "left out: the program's own message"
        if role == "assistant" and any(f"{s}".endswith(f"\n{text}") for s in self.summaries):
            return "left out: the summary of a compaction"
        return self.shown.text(role, text)


def account_for_folder(source, kind, without=()):
    """Account for all the logs of a source, but those whose names hold a word of `without`."""
    outcomes, faults = Counter(), []
    for address in source.scan():
        if not any(word in Path(address).name for word in without):
            more, found = account(kind, Path(address), list(source.read(address).messages))
            outcomes, faults = outcomes + more, faults + found
    return outcomes, faults
