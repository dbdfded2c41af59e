"""The administrator's web page. docs/web.md describes it."""
