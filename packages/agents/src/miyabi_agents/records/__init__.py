"""What must outlive a process or a machine, kept in refs on the remote."""
