"""The model's opinion of a message, and the thresholds that it is held to."""
