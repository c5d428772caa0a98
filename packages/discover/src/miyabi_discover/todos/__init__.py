"""TODO comments, in comments only."""
