"""The MCP pane."""
