"""What the gate knows of test runners, one module each."""
