"""Arithmetic on arrays: double-double numbers, rows, their moments, and elimination."""
