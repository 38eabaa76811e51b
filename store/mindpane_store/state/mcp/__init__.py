"""Our own definitions of MCP servers."""
