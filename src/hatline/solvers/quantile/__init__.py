"""Least absolute error and quantiles: the exact minimum, at a vertex, verified on every row."""
