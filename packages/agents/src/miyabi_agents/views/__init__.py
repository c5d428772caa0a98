"""What people see of a record: its label, its status comment and its history."""
