"""Rspamd's HTTP protocol."""
