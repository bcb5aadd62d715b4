"""Ridge, the lasso, the elastic net and nonnegative slopes.

On centred columns and a response scaled to unit variance (`scaling`), the problem is to minimise
½ uᵀ(A + diag(l₂))u - bᵀu + Σ l₁|u|. One exact solver does that (`active_set`). With few columns, A
and b come from the moments (`tall`). With many, the solver gets a working set of them (`wide`).
"""
