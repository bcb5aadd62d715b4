"""Arithmetic on blocks of rows and on their moments. Nothing here knows of tables or names."""
