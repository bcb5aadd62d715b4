"""What serves here for the names that people know from R, Stata, pandas and scikit-learn."""

from hatline.errors import setting

FOREIGN_FUNCTIONS = {
    "lag lead shift diff L F D": "Add the shifted or differenced column to the table first.",
    "as.factor as.character ordered": "Write C(x) to treat a column as categories.",
    "relevel Treatment": "Write C(x, base=...) to choose the base level.",
    "as.numeric as.integer": "Leave it out: a column of numbers is used as it is.",
    "ifelse where": "Multiply by a comparison, as in I((x > 0) * x).",
    "s te rcs cr lo": "For a smooth curve, write ns(x, df=4).",
    "is.na isna isnull notna complete.cases": "The subset z == z keeps the rows that have a z.",
    "ln": "Write log(x), which is the natural logarithm.",
    "logit qlogis": "Write log(p / (1 - p)).",
    "arcsinh ihs": "Write asinh(x).",
    "min max": "Write pmin(a, b) or pmax(a, b), which work row by row.",
    "pow power": "Write I(x^2), or poly(x, 2).",
    "standardize zscore": "Write scale(x).",
    "interaction": "Write a:b.",
    "Q": "Put the column's name in backticks, as in `unit price`.",
    "fe absorb strata": "Put fixed effects after a bar: y ~ x | firm.",
}


def foreign_options() -> dict[str, str]:
    """It is a function because options are spelled differently on the command line."""
    return {
        "fweight fweights freq_weights": f"For counts of rows, give {setting('frequencies')}.",
        "aweight aweights var_weights sample_weight": f"Give {setting('weights')}.",
        "pweight pweights": f"Give {setting('weights')} with {setting('cov', 'HC1')}.",
        "robust": f"For robust errors give {setting('cov', 'HC1')}, and to resist outliers, "
        f"{setting('loss', 'huber')}.",
        "vce vcov cov_type se se_type": f"Give {setting('cov')} or {setting('cluster')}.",
        "maxlags": f"Give {setting('lags')}.",
        "fit_intercept intercept no_intercept noconstant nocons hasconst": "For no intercept, "
        'write "y ~ 0 + x", or with arrays give intercept=False.',
        "alpha alphas lambda l1_ratio penalty": f"Give {setting('ridge')}, {setting('lasso')} or "
        "both. They are on the scale of the mean squared error.",
        "cv nfolds": f"Give {setting('folds')}, with {setting('lasso', 'cv')} or "
        f"{setting('ridge', 'cv')}.",
        "positive": f"Give {setting('nonnegative', True)}.",
        "normalize": f"Give {setting('standardize')}.",
        "tau q": f"Give {setting('quantile')}.",
        "random_state": f"Give {setting('seed')}.",
        "na.action": f"Give {setting('missing')}.",
        "absorb fe fixef": 'Put fixed effects in the formula: "y ~ x | firm".',
        "offset": 'Put it in the formula: "y ~ x + offset(z)".',
        "contrasts": 'Choose a base level in the formula: "y ~ C(g, base=2)".',
        "family link": "Only linear models are fitted.",
        "n_jobs nthreads": "Set the variable OMP_NUM_THREADS.",
        "delimiter delim": f"Give {setting('sep')}.",
        "sheet_name": f"Give {setting('sheet')}.",
        "header": f"For a table with no header, give {setting('names')}.",
        "skip skiprows nrows": f"Give the table's place, as {setting('range', '4:18')}.",
        "na.strings null_values": f"Give {setting('na_values')}.",
    }
