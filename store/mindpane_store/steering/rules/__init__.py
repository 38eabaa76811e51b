"""The rules in instruction files: their checks, their record in past sessions, and guards."""
