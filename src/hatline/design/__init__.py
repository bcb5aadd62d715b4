"""From formula text to terms, and from blocks of columns to rows of numbers."""
