"""Where imports come from."""
