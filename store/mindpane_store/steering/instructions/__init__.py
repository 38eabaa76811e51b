"""Every agent's instructions and memory: the files, who wrote them, and what is wrong."""
