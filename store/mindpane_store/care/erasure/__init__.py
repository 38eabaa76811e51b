"""Destroy a text or a session in every kind of storage, and say what was out of reach."""
