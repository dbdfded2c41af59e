"""What several inlets need."""
