"""The ways in: one protocol each, thin over the engine. No inlet knows another."""
