"""Each run of `train` is an import, with a number by which it is listed and undone."""
