"""opencode's hooks are plugins, so a small one runs our guard before each tool call."""

from mindpane_store.model.mcp.hooks import script_guard

_PLUGIN = """
export const MindpaneGuard = async ({ directory }) => ({
  "tool.execute.before": async ({ tool, sessionID }, { args }) => {
    const call = { tool_name: tool, tool_input: args };
    const reason = refusal({ ...call, cwd: directory, session_id: sessionID });
    if (reason) throw new Error(reason);
  },
});
"""
_NOTE = "With any plugin, opencode's start waits until it has fetched its plugin library once"

GUARD = script_guard("plugins/mindpane-guard.js", _PLUGIN, _NOTE)
