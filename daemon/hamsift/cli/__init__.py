"""The `hamsift` command."""
