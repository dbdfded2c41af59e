"""What any daemon needs: errors, the log, time and private files."""
