"""Passes over a source seen through a design, and the sums that they merge across blocks."""
