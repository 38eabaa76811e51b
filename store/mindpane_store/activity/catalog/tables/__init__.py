"""The derived tables that every read of a log feeds. Each module here defines one `Table`."""
