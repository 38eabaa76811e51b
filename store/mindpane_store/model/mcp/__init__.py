"""Describe where an agent keeps its MCP servers and hooks, and how it spells them."""
