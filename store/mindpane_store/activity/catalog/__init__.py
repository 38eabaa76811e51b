"""One typed row for each session and note of any source, in a cache that follows the files."""
