"""SMTP and LMTP in, for mail and for reports by mail."""
