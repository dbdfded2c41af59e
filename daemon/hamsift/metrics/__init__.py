"""What Prometheus scrapes. docs/metrics.md lists every name."""
