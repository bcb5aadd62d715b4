"""The normal equations of D, the dummies of several factors, solved without forming D."""
