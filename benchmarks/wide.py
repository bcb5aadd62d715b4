"""More columns than rows, against scikit-learn, skglm and, if R is installed, glmnet.

skglm, glmnet and scikit-learn's lasso get X by columns, as they prefer, and the conversion is not
timed. The peers stop at their default tolerances, and hatline's objective must be no worse.
"""

import shutil
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.sparse
from harness import Timed, best_time, close, duration, heading, race, shape
from sklearn import linear_model as peer
from sklearn.model_selection import PredefinedSplit

import hatline as hl
from hatline import sklearn as ours

GLMNET = """
given <- commandArgs(TRUE); suppressMessages(library(glmnet))
read <- function(name) readBin(file.path(given[1], name), "double", 1e9)
y <- read("y"); x <- read("x"); lambda <- read("lambda"); folds <- read("folds"); n <- length(y)
starts <- read("starts")
X <- if (!length(starts)) matrix(x, n) else
  sparseMatrix(i = read("rows") + 1, p = starts, x = x, dims = c(n, length(starts) - 1))
best <- Inf
for (round in seq_len(if (length(folds)) 1 else 3)) {
  start <- Sys.time()
  fit <- if (!length(folds)) glmnet(X, y, lambda = lambda, standardize = FALSE) else
    cv.glmnet(X, y, lambda = lambda, foldid = folds + 1, standardize = FALSE)
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
}
at <- if (length(folds)) fit$lambda.min else lambda
writeBin(c(best, at, as.numeric(coef(fit, s = at))), file.path(given[1], "answer"))
"""


def workloads():
    sys.path.insert(0, str(Path(__file__).parents[2] / "shared"))
    import workloads

    return workloads


@contextmanager
def glmnet(X, y, penalties, folds=()):
    """It runs once, in R, which times the fit alone."""
    if not shutil.which("Rscript"):
        yield {}
        return
    parts = {"y": y, "lambda": penalties, "folds": folds, "starts": (), "rows": ()}
    if scipy.sparse.issparse(X):
        X = X.tocsc()
        parts |= {"x": X.data, "starts": X.indptr, "rows": X.indices}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in ({"x": X.T} | parts).items():
            np.asarray(values, float).tofile(Path(folder, name))
        subprocess.run(["Rscript", "-e", GLMNET, folder], check=True)
        seconds, *answer = np.fromfile(Path(folder, "answer"))
    yield {"glmnet": lambda: Timed(seconds, np.array(answer))}


def answer(model, X, y):
    """The penalty, the intercept and the slopes."""
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    alpha = getattr(model, "alpha_", getattr(model, "alpha", 0.0))
    return np.hstack([alpha, model.intercept_, model.coef_])


def no_worse(X, y, penalty):
    def objective(alpha, intercept, slopes):
        return np.mean((y - intercept - X @ slopes) ** 2) / 2 + alpha * penalty(slopes)

    def agree(first, second):  # at the penalty that hatline used or chose
        mine, theirs = (objective(first[0], each[1], each[2:]) for each in (first, second))
        return mine <= theirs * (1 + 1e-11)

    return agree


def largest(X, y):
    return abs(X.T @ (y - y.mean())).max() / len(y)


def memory(model, X, y):
    size = X.data.nbytes + X.indices.nbytes if scipy.sparse.issparse(X) else X.nbytes
    model.fit(X, y)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"extra memory {peak / size:.2f} of X"


def one_lasso(X, y, target, share=20, slow_peer=True):
    import skglm

    alpha, is_sparse = largest(X, y) / share, scipy.sparse.issparse(X)
    by_columns = X.tocsc() if is_sparse else np.asfortranarray(X)  # as the peers prefer
    peers = {"skglm": lambda: answer(skglm.Lasso(alpha), by_columns, y)}
    peers["skglm"]()  # which compiles it
    if slow_peer:
        peers["scikit-learn"] = lambda: answer(peer.Lasso(alpha), by_columns, y)
    case = f"{shape(*X.shape)}{' ' + X.format.upper() if is_sparse else ''}, lasso at 1/{share}"
    agree, model = no_worse(X, y, lambda slopes: abs(slopes).sum()), ours.Lasso(alpha)
    with glmnet(X, y, [alpha]) as in_r:
        run, remarks = (lambda: answer(model, X, y)), memory(model, X, y)
        race(case, run, peers | in_r, target, agree, remarks, quick=True)


def one_ridge(X, y, target):
    case = f"{shape(*X.shape)}{' sparse' * scipy.sparse.issparse(X)}, ridge"
    peers = {"scikit-learn": lambda: answer(peer.Ridge(tol=1e-10), X, y)}
    agree, model = no_worse(X, y, lambda slopes: slopes @ slopes / 2 / len(y)), ours.Ridge()
    race(case, lambda: answer(model, X, y), peers, target, agree, memory(model, X, y), quick=True)


def wide():
    heading("Wide data")
    for size, lasso, ridge in [((200, 2000), 1, 1), ((500, 20_000), 2, 1.3)]:
        X, y = workloads().genes(*size)
        one_lasso(X, y, lasso)
        one_ridge(X, y, ridge)
    alphas = np.geomspace(1, 1e6, 64)
    for case, target, name, parameters in [
        ("ridge, 64 penalties left-one-out", 2, "RidgeCV", [alphas]),
        ("minimum norm", 5, "LinearRegression", []),
    ]:
        mine, theirs = (getattr(module, name)(*parameters) for module in (ours, peer))
        peers = {"scikit-learn": lambda theirs=theirs: answer(theirs, X, y)[1:]}
        run, remarks = (lambda mine=mine: answer(mine, X, y)[1:]), memory(mine, X, y)
        race(f"{shape(*X.shape)}, {case}", run, peers, target, close, remarks, quick=True)


def wide_path():
    heading("A cross-validated lasso on wide data")
    X, y = workloads().genes(500, 20_000)
    grid, folds = largest(X, y) * np.geomspace(1, 0.01, 100), np.arange(len(y)) % 5
    mine, theirs = (each.LassoCV(alphas=grid, cv=PredefinedSplit(folds)) for each in (ours, peer))
    agree, case = no_worse(X, y, lambda slopes: abs(slopes).sum()), "100 penalties, 5 folds"
    with glmnet(X, y, grid, folds) as in_r:
        peers = in_r or {"scikit-learn": lambda: answer(theirs, X, y)}
        run, remarks = (lambda: answer(mine, X, y)), memory(mine, X, y)
        race(f"{shape(*X.shape)}, {case}", run, peers, 2, agree, remarks, quick=True)


def wide_text():
    heading("Sparse text")
    X, y = workloads().documents(50_000, 200_000)
    one_lasso(X.tocsc(), y, 2, slow_peer=False)
    one_lasso(X, y, 2, slow_peer=False)  # scikit-learn takes about 50 times as long as glmnet
    one_ridge(X, y, 1.5)


def wide_neighbours():
    heading("Neighbouring wide shapes")
    for size in [(100, 50_000), (1000, 10_000)]:
        X, y = workloads().genes(*size, seed=1)
        one_lasso(X, y, 2, slow_peer=False)
        one_ridge(X, y, 1.3)
    X, y = workloads().documents(20_000, 500_000, seed=1)
    one_lasso(X, y, 2, share=10, slow_peer=False)
    one_lasso(X, y, 2, share=50, slow_peer=False)
    one_ridge(X, y, 1.5)


def wide_growth():
    print("\n### Ten times the columns\n\n| 200 rows | 10,000 | 100,000 | ratio |")
    print("| --- | ---: | ---: | ---: |")
    X, y = workloads().genes(200, 100_000)
    for name, size in {"lasso": largest(X, y) / 20, "ridge": 1.0}.items():
        narrow, full = (
            best_time(lambda Z=Z, options={name: size}: hl.fit(Z, y, **options))
            for Z in (X[:, :10_000].copy(), X)
        )
        print(f"| {name} | {duration(narrow)} | {duration(full)} | {full / narrow:.1f}× |")


def many_ridges():
    heading("Ridge for many responses")
    random = np.random.default_rng(0)
    X = random.standard_normal((60_000, 768))
    Y = X @ random.standard_normal((768, 100)) + 100 * random.standard_normal((len(X), 100))
    for name, target, parameters in [
        ("Ridge", 1.3, []),
        ("RidgeCV", 5, [np.geomspace(1, 1e5, 10)]),
    ]:
        mine, theirs = (getattr(module, name)(*parameters) for module in (ours, peer))
        peers = {"scikit-learn": lambda theirs=theirs: theirs.fit(X, Y).coef_}
        case = f"60k × 768, 100 responses, {name}"
        race(case, lambda mine=mine: mine.fit(X, Y).coef_, peers, target, quick=True)


SECTIONS = [wide, wide_path, wide_text, wide_neighbours, wide_growth, many_ridges]
