"""Find the keys and tokens that have reached sessions, agents' files and mindpane's own."""
