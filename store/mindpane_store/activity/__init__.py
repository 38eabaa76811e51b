"""What agents did: sources of sessions, their catalogue, search and usage."""
