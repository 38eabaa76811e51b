"""The Store pane: settings, collections and the other state files."""
