"""The ways out for mail that came by SMTP or LMTP."""
