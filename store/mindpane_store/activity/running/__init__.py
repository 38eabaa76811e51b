"""Which sessions run now, in what state, and where."""
