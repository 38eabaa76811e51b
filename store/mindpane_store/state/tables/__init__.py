"""Every keyed state file seen one way, as rows, for programs that browse and edit them."""
