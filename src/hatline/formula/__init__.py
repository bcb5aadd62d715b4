"""The formula language: its syntax, its terms, and their values on columns."""
