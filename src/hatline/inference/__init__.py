"""How far the coefficients can be trusted: covariances, tests and diagnostics."""
