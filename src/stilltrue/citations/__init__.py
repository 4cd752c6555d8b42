"""Citations: what some code was, and whether the work tree still says the same."""
