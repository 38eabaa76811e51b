"""The sources that the user has added: their grants, kept copies, sharing and resuming."""
