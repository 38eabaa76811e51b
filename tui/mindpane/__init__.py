"""What a person touches: the app and the command line. Nothing in this package is public."""
