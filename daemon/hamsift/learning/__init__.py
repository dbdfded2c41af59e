"""From reports to lessons, and from lessons to every process's counts."""
