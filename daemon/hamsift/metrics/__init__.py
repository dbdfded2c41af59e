"""What Prometheus scrapes. docs/reference/metrics.md lists every name."""
