"""Work out which instruction files an agent loads when it starts in a folder."""
