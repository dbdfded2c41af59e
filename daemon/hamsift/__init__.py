"""A streaming spam filter. The public surface is the `hamsift` command and its protocols."""
