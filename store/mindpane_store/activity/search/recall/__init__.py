"""Answer a plain question with passages. The index picks documents, and Python their messages."""
