"""Markdown that people and models both read: memory, instructions and notes."""
