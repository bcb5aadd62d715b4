"""The products of rows, compiled by Numba for large jobs."""
