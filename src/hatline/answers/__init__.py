"""Questions put to a fit: effects, means, functions of coefficients, inverses and scores."""
