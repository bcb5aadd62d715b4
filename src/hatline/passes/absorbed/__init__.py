"""Absorbed effects: the passes see Z - DA, where D is the factors' dummies and A their effects.

DᵀWD and DᵀWZ are sums that merge across blocks, so one pass gives A without holding the rows.
Least squares on Z - DA then has the slopes and residuals of the fit with all the dummies.
"""
