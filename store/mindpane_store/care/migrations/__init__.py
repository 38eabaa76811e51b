"""Named, ordered changes to the shape of the files."""
