"""The milter protocol, version 6, for filtering before the queue."""
