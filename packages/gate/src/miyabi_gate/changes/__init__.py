"""What can be read from the files of a change, without running any of them."""
