"""Messages, sessions and the interface of a source of sessions."""
