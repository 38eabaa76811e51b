"""Bytes into values: encodings, JSON dialects, times and typed records."""
