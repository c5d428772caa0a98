"""A verdict for people and for other programs, one module for each form."""
