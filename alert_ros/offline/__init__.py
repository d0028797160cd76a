"""Score, evaluate, tune, filter and search as functions, and the report."""
