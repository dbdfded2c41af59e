"""One path for every message and every report, whichever inlet brought it."""
