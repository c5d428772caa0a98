"""What each view shows: a function from a visit to the values of its template. None of them writes."""
