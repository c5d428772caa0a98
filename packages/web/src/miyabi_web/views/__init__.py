"""What each view shows: a function from a request to the values of its template. None of them writes."""
