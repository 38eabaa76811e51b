"""What surrounds the panes: header, tabs, notices, prompt, hints, and live reload."""
