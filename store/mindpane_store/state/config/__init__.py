"""The settings, and the projects that a data folder is used with."""
