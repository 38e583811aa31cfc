"""Feature selection: the same search, on a bit per column."""
