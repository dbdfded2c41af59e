"""The web pages. docs/reference/pages.md describes them."""
