"""`Model` and its tables."""
