"""Set a project up for Miyabi (`init`, `install`), and examine one that was (`doctor`)."""
