"""pi has no hooks, so a small extension runs our guard before each tool call."""

import json
from pathlib import Path

from mindpane_store.files.change import Edit
from mindpane_store.model.mcp.hooks import SECONDS, GuardHook

_EXTENSION = """// Written by `mindpane rules enforce`, and removed with the last guard.
import { execSync } from "node:child_process";

export default function (pi) {
  pi.on("tool_call", async (event, { cwd, sessionManager }) => {
    try {
      const call = { cwd, tool_name: event.toolName, tool_input: event.input };
      const input = JSON.stringify({ ...call, session_id: sessionManager.getSessionId() });
      const reply = execSync(%s, { input, encoding: "utf8", timeout: %d });
      if (reply) return { block: true, reason: JSON.parse(reply).reason };
    } catch {
      // A fault of the guard must not stop the call.
    }
  });
}
"""


def _edits(home: Path, command: str | None) -> list[Edit]:
    text = (_EXTENSION % (json.dumps(command), SECONDS * 1000)).encode() if command else None
    return [Edit(home / "extensions/mindpane-guard.js", lambda old: text)]


GUARD = GuardHook(_edits, "decision")
