"""What confines an engine or a check."""
