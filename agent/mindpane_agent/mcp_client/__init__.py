"""Connections to MCP servers. Only `link` imports the SDK, which takes a second to load."""
