"""The types in which an agent describes its skills, subagents, commands, hooks and plugins."""
