"""Which session wrote a line or made a commit, judged by the edits in the logs."""
