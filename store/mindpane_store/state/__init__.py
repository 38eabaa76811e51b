"""mindpane's own files: sessions, memory, profile, schedule, collections and settings."""
