"""The fitted state, which holds no rows, and what can be done with it alone."""
