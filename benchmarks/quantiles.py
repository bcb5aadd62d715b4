"""Least absolute error, MM and the bootstrap. If R is installed, its packages race too."""

import shutil
import subprocess
import tempfile
import time
import warnings

import numpy as np
from harness import Timed, close, heading, problem, race, shape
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


LMROB = """
given <- commandArgs(TRUE); library(robustbase); set.seed(1); n <- as.integer(given[2])
Z <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), n)
X <- Z[, -ncol(Z)]; y <- Z[, ncol(Z)]; start <- Sys.time()
coef <- lmrob.fit(X, y, lmrob.control())$coef
cat(sprintf("%.17g", c(as.numeric(Sys.time() - start, units = "secs"), coef)))
"""


def in_r(script, path, rows, *more):
    command = ["Rscript", "-e", script, path, str(rows), *more]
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


def contest(case, X, y, target, methods=("pfn",), in_r_too=True):
    Z = np.column_stack([np.ones(len(y)), X, y])

    def agree(*answers):
        ours, theirs = (abs(y - Z[:, :-1] @ (np.zeros(X.shape[1] + 1) + a)).sum() for a in answers)
        return theirs * (1 - 1e-6) <= ours <= theirs * (1 + 1e-12)

    peers = {f"pinball-qr {m}": lambda m=m: pinball(X, y, m) for m in methods}
    with tempfile.NamedTemporaryFile() as file:
        Z.T.tofile(file.name)
        for method in ["pfn", "pfnb"] if in_r_too and shutil.which("Rscript") else []:
            peers[f"quantreg {method}"] = lambda m=method: in_r(QUANTREG, file.name, len(y), m)
        race(
            case,
            lambda: np.asarray(hl.fit(X, y, loss="absolute").coef),
            peers,
            target,
            agree,
            quick=not in_r_too,
        )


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


def tails():
    heading("Least absolute error with heavy tails or skew")
    random = np.random.default_rng(1)
    for rows, columns, name, noise in [
        (900_000, 12, "t on 2", lambda X: 5 * random.standard_t(2, len(X))),
        (
            900_000,
            12,
            "skewed",
            lambda X: random.lognormal(0, 1, len(X)) * (X[:, 0] - X[:, 0].min()),
        ),
        (1_300_000, 7, "Cauchy", lambda X: 5 * random.standard_cauchy(len(X))),
        (600_000, 19, "exponential", lambda X: random.exponential(20, len(X))),
    ]:
        X, y = problem(rows, columns, seed=rows)
        contest(f"{shape(rows, columns)}, {name}", X, y + noise(X), 8, in_r_too=False)


def mm():
    heading("MM")
    if not shutil.which("Rscript"):
        print("\nThis needs Rscript, with robustbase.")
        return
    X, y = problem(100_000, 10)
    X[::10, 0] += 40
    y[::10] -= 50
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([np.ones(len(y)), X, y]).T.tofile(file.name)
        race(
            "100k × 10, a tenth of the rows far out",
            lambda: hl.fit(X, y, loss="mm").coef,
            {"lmrob": lambda: in_r(LMROB, file.name, len(y))},
            3,
            lambda ours, theirs: close(ours, theirs, 1e-5),
        )


def bootstrap():
    heading("The bootstrap")
    X, y = problem(1_000_000, 10)
    Z, random, timed_draws = np.column_stack([np.ones(len(y)), X]), np.random.default_rng(0), 20

    def loop():
        start, fits = time.perf_counter(), []
        for _ in range(timed_draws):
            rows = random.integers(len(y), size=len(y))
            drawn = Z.take(rows, axis=0)
            fits.append(np.linalg.solve(drawn.T @ drawn, y[rows] @ drawn))
        return Timed((time.perf_counter() - start) * 500 / timed_draws, np.std(fits, axis=0))

    race(
        "500 draws of 1M × 10",
        lambda: np.asarray(hl.fit(X, y, cov="bootstrap").se),
        {"a NumPy loop": loop},
        10,
        lambda ours, theirs: abs(np.log(ours / theirs).mean()) < 0.3,
        f"the loop's time is that of {timed_draws} draws, scaled up",
        quick=True,
    )


SECTIONS = [absolute, tails, mm, bootstrap]
