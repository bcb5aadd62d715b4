"""A file for each way of fitting, and the table that chooses among them."""
