"""Archives of the data folder and the project: making, checking and restoring them."""
