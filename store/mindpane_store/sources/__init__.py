"""Other agents' history, read in place. `agents/` has one module for each."""
