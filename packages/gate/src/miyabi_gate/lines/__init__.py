"""Which changed lines each test runs."""
