"""Calls that learn from the rows before they can be computed, a file for each."""
