"""The types that an agent's folder fills in: sessions, instruction rules and MCP dialects."""
