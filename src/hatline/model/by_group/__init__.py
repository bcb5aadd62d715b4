"""A least-squares fit for each group of rows.

One pass gives every group's moments, and all are solved together. A group for which that is not
accurate enough goes, after one more pass, the way of any single fit.
"""
