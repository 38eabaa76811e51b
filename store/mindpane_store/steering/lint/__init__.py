"""`memory check`: what is wrong with instruction and memory files, and how to mend it."""
