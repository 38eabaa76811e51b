"""Find what is wrong with the files, and mend it without losing anything."""
