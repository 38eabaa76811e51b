"""The one way to read, lock, write, merge, keep history and watch."""
