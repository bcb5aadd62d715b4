"""Correct digits on NIST's linear least squares sets, for hatline and its peers, as Markdown."""

import argparse
import json
import math
import re
import shutil
import subprocess
import warnings
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import hatline as hl

NIST = Path(__file__).resolve().parents[2] / "shared" / "reference" / "nist"
CERTIFIED_DIGITS = 15
R_PROGRAM = """
arguments <- commandArgs(TRUE)
fit <- lm(as.formula(arguments[1]), read.csv(arguments[2]))
cat(sprintf("%.17g", c(coef(fit), sqrt(diag(suppressWarnings(vcov(fit)))))))
"""


def by_hatline(formula, path):
    fit = hl.fit(formula, path)
    return fit.coef, fit.se


def by_scikit_learn(formula, path):
    X, y, intercept = arrays(formula, path)
    fit = LinearRegression(fit_intercept=intercept).fit(X[:, int(intercept) :], y)
    return [[fit.intercept_] * intercept + list(fit.coef_)]


def by_statsmodels(formula, path):
    X, y, _ = arrays(formula, path)
    fit = sm.OLS(y, X).fit()
    return fit.params, fit.bse


def by_numpy(formula, path):
    X, y, _ = arrays(formula, path)
    return [np.linalg.lstsq(X, y)[0]]


def by_r(formula, path):
    command = ["Rscript", "-e", R_PROGRAM, formula.replace("True", "TRUE"), path]
    printed = subprocess.check_output(command, text=True)
    return np.array(printed.replace("NA", "nan").split(), float).reshape(2, -1)


def arrays(formula, path):
    """The design in float64, as a user of a matrix interface would make it."""
    table = np.genfromtxt(path, delimiter=",", names=True)
    columns = [table[name] for name in table.dtype.names if name != "y"]
    if powers := re.search(r"poly\(x, (\d+)", formula):
        columns = [table["x"] ** power for power in range(1, int(powers[1]) + 1)]
    intercept = "~ 0" not in formula
    return np.column_stack([np.ones(len(table))] * intercept + columns), table["y"], intercept


def digits(values, certified):
    """The least -log10 of the relative error, or of the absolute error where 0 is certified."""
    if not np.isfinite(values).all():
        return 0.0
    pairs = zip(map(Decimal, values), map(Decimal, certified), strict=True)
    error = max(abs(value - exact) / (abs(exact) or 1) for value, exact in pairs)
    return max(0.0, -math.log10(max(error, 10**-CERTIFIED_DIGITS)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=NIST, help="of the NIST sets")
    folder = parser.parse_args().folder
    if not (folder / "certified.json").exists():
        parser.error(f"{folder} has no certified.json. Give the folder of the NIST sets.")
    methods = {
        "hatline": by_hatline,
        f"scikit-learn {version('scikit-learn')}": by_scikit_learn,
        f"statsmodels {version('statsmodels')}": by_statsmodels,
        f"NumPy {version('numpy')} `lstsq`": by_numpy,
    }
    if shutil.which("Rscript"):
        release = subprocess.check_output(
            ["Rscript", "-e", "cat(format(getRversion()))"], text=True
        )
        methods[f"R {release} `lm`"] = by_r
    warnings.simplefilter("ignore")  # the peers warn of conditioning
    print("| set |", " | ".join(methods), "|")
    print("| --- |" + " ---: |" * len(methods))
    for name, case in json.loads((folder / "certified.json").read_text()).items():
        cells = []
        for method in methods.values():
            results = method(case["formula"], folder / f"{name}.csv")
            scores = map(digits, results, (case["coef"], case["se"]))
            cells.append(" / ".join(f"{score:.1f}" for score in scores))
        print(f"| {name.capitalize()} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
