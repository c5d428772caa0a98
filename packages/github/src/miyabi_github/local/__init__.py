"""A forge inside the repository: issues in SQLite, pull requests as branches."""
