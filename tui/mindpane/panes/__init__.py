"""One sub-package for each pane."""
