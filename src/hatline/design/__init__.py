"""How the columns of a block become the rows of Z = [1, X, y]."""
