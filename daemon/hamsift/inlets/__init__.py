"""The ways in: one protocol each, thin over the service. No inlet knows another."""
