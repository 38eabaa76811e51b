"""pi has no hooks, so a small extension runs our guard before each tool call."""

from mindpane_store.model.mcp.hooks import script_guard

_EXTENSION = """
export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, { cwd, sessionManager }) => {
    const session_id = sessionManager?.getSessionId?.();
    const reason = refusal({ cwd, session_id, tool_name: toolName, tool_input: input });
    if (reason) return { block: true, reason };
  });
}
"""

GUARD = script_guard("extensions/mindpane-guard.js", _EXTENSION)
