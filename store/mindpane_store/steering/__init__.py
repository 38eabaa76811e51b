"""What agents are told: their instructions, their MCP configs and their connection to us."""
