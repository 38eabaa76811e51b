"""Other agents' configs: their MCP servers, and their connection to mindpane."""
