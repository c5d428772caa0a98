"""Work through a whole backlog: what is ready, in what order, and the tidying up."""
