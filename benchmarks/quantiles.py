"""Least absolute error, against pinball-qr and, if R is installed, quantreg."""

import shutil
import subprocess
import tempfile
import warnings

import numpy as np
from harness import Timed, heading, problem, race, shape
from pinball import QuantileRegressor

import hatline as hl

QUANTREG = """
given <- commandArgs(TRUE); suppressMessages(library(quantreg)); n <- as.integer(given[2])
Z <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), n)
X <- Z[, -ncol(Z)]; y <- Z[, ncol(Z)]; fit <- get(paste0("rq.fit.", given[3])); best <- Inf
for (round in 1:2) {
  start <- Sys.time()
  coef <- tryCatch(suppressWarnings(fit(X, y, tau = 0.5))$coef, error = function(e) NULL)
  if (is.null(coef)) { cat(Inf, rep(NaN, ncol(X))); quit() }
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
}
cat(sprintf("%.17g", c(best, coef)))
"""


def quantreg(path, rows, method):
    command = ["Rscript", "-e", QUANTREG, path, str(rows), method]
    try:
        output = subprocess.run(command, capture_output=True, text=True, timeout=40).stdout
    except subprocess.TimeoutExpired:
        return Timed(np.inf, np.nan)
    seconds, *coefficients = map(float, output.split() or ["inf", "nan"])
    return Timed(seconds, coefficients)


def pinball(X, y, method):
    try:
        with warnings.catch_warnings(action="ignore"):
            fit = QuantileRegressor(method=method).fit(X, y)
    except (np.linalg.LinAlgError, RuntimeError, ValueError):
        return Timed(np.inf, np.nan)
    return np.hstack([fit.intercept_, fit.coef_])


def contest(case, X, y, target, methods=("pfn",)):
    Z = np.column_stack([np.ones(len(y)), X, y])

    def agree(*answers):
        ours, theirs = (abs(y - Z[:, :-1] @ (np.zeros(X.shape[1] + 1) + a)).sum() for a in answers)
        return theirs * (1 - 1e-6) <= ours <= theirs * (1 + 1e-12)

    peers = {f"pinball-qr {m}": lambda m=m: pinball(X, y, m) for m in methods}
    with tempfile.NamedTemporaryFile() as file:
        Z.T.tofile(file.name)
        for method in ["pfn", "pfnb"] if shutil.which("Rscript") else []:
            peers[f"quantreg {method}"] = lambda m=method: quantreg(file.name, len(y), m)
        race(case, lambda: np.asarray(hl.fit(X, y, loss="absolute").coef), peers, target, agree)


def absolute():
    heading("Least absolute error")
    for rows, columns in [(100_000, 10), (1_000_000, 10), (200_000, 50)]:
        contest(shape(rows, columns), *problem(rows, columns), 5)
    random = np.random.default_rng(0)
    # Least squares is a poor start where the noise is skewed and its size varies.
    for rows in (100_000, 1_000_000):
        X, y = problem(rows, 10)
        y += random.lognormal(0, 1, rows) * (X[:, 0] - X[:, 0].min())
        contest(f"{shape(rows, 10)}, skewed noise", X, y, None)
    X = (random.random((200_000, 10)) < 0.3).astype(float)
    X[:, -1] = np.arange(len(X)) % 20_000 == 0
    y = random.poisson(np.exp(1 + X @ random.normal(0, 0.3, 10))).astype(float)
    contest("200k × 10 dummies, counts, a 10-row level", X, y, 2, ("pfn", "fn"))


SECTIONS = [absolute]
