"""The disposable index of sessions and notes, and the queries on it."""
