"""What acts on the files, with no screen. Nothing in this package is public."""
