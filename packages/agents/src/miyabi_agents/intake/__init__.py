"""Turn TODO comments, findings and plans into issues, each exactly once."""
