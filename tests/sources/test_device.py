"""Arrays on a device give the answers of the same numbers on the host, and stay where they are."""

import array_api_strict as strict
import numpy as np
import pytest
import torch
from exact import gram_of, rational
from numpy.testing import assert_allclose

import hatline as hl
from hatline.linalg import devices
from hatline.linalg.double import Double
from hatline.linalg.moments import EXACT_ERROR
from hatline.linalg.rows import Rows

torch.set_num_threads(1)  # its idle threads spin, which slows the other tests
ELSEWHERE = strict.Device("device1")  # NumPy cannot read its arrays
COUNT, WIDTH = 3000, 40
RANDOM = np.random.default_rng(0)
CLUSTERS, WEIGHTS = RANDOM.integers(60, size=COUNT), RANDOM.uniform(0.5, 2, COUNT)
LIBRARIES = {
    "strict": lambda values: strict.asarray(values, device=ELSEWHERE),
    "torch": lambda values: torch.tensor(values).bfloat16().requires_grad_(),
}
OPTIONS = [
    {},
    {"intercept": False, "cov": "HC1"},
    {"cov": "HC3", "weights": WEIGHTS},
    {"cov": "HAC", "weights": WEIGHTS},
    {"cluster": CLUSTERS},
    {"ridge": 0.1},
    {"lasso": 0.01},
    {"lasso": "cv", "folds": 3},
]


def embeddings(kind):
    """Generated rows that bfloat16 holds exactly, and a response."""
    random = np.random.default_rng(1)
    X = (random.normal(3, 1, (COUNT, WIDTH)) * 32).round().astype(np.float32) / 32
    if kind == "nearly dependent":
        X[:, 1], X[:, 0] = X[:, 0], np.where(np.arange(COUNT) == 7, 2.0**-8, X[:, 0])
        X[7, 1] = 0
    y = X @ random.normal(size=WIDTH) + random.normal(size=COUNT)
    if kind == "gaps":
        X[::500, 3] = np.nan
    return X, y


@pytest.fixture
def moved(monkeypatch):
    """The sizes of all the arrays that have left either library."""
    sizes = []

    def spy(kind, name):
        original = getattr(kind, name)

        def counted(array, *arguments, **options):
            result = original(array, *arguments, **options)
            sizes.append(np.prod(array.shape))
            return result

        monkeypatch.setattr(kind, name, counted)

    for name in ("__dlpack__", "to_device"):
        spy(type(strict.zeros(1)), name)
    for name in ("__dlpack__", "numpy", "tolist"):
        spy(torch.Tensor, name)
    return sizes


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: " ".join(options))
@pytest.mark.parametrize(
    ("library", "kind"), [("strict", "gaps"), ("strict", "nearly dependent"), ("torch", "gaps")]
)
def test_a_fit_is_that_of_the_host_and_no_large_array_moves(library, kind, options, moved):
    X, y = embeddings(kind)
    fit, expected = hl.fit(LIBRARIES[library](X), y, **options), hl.fit(X, y, **options)
    assert_allclose(fit.se, expected.se, 1e-10)
    sizes = np.fmax(abs(expected.coef), expected.se)
    assert (abs(fit.coef - expected.coef) <= 1e-10 * sizes).all()
    assert 0 < max(moved) <= X.size / 20 and sum(moved) < X.size


@pytest.mark.parametrize("library", LIBRARIES)
def test_many_responses_are_predicted_on_the_device(library, moved):
    X, y = embeddings("plain")
    Y, send = np.c_[y, X[:, :2] ** 2], LIBRARIES[library]
    fits = hl.fit(send(X), send(Y))
    predicted = fits.predict(send(X))
    assert predicted.device == send(X).device and max(moved) <= Y.size
    ones = np.c_[np.ones(COUNT), X]
    expected = ones @ np.linalg.lstsq(ones, devices.fetched(send(Y)))[0]
    assert_allclose(devices.fetched(predicted), expected, atol=1e-10)


@pytest.mark.parametrize("library", LIBRARIES)
def test_exact_products_are_those_of_rational_arithmetic(library):
    X, y = (each[:300] for each in embeddings("plain"))
    X, weights = X[:, :3] * np.float32([1, 2**40, 2**-30]), np.arange(1.0, 301) ** 2
    given = LIBRARIES[library](X)
    given = given.detach() if library == "torch" else given
    rows, shift = (
        Rows(300, 5, [devices.Device.of(given).holding(given), y]),
        np.r_[0, X[0] / 3, 0.1],
    )
    Z = rational(np.c_[np.ones(300), X, y]) - rational(shift)
    gram, expected = rows.gram(shift, weights, exact=True), gram_of(Z.T, weights)
    lengths = np.sqrt(expected.diagonal().astype(float))
    errors = abs(rational(gram.high) + rational(gram.low) - expected).astype(float)
    assert (errors <= EXACT_ERROR * np.outer(lengths, lengths)).all()
    factor = Double(1 / lengths) / 7
    expected = Z @ (rational(factor.high) + rational(factor.low))
    assert_allclose(rows.times(shift, factor), expected.astype(float), 2.0**-52)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "absolute"},
        {"loss": "huber"},
        {"solver": "descent"},
        {"cov": "bootstrap", "draws": 20},
        {"cov": "CR2", "cluster": np.arange(300) % 9},
        {"subset": np.arange(300) >= 100},
    ],
    ids=lambda options: " ".join(options),
)
def test_the_other_methods_work_too_and_in_blocks(options, block_rows):
    X, y = (each[:300] for each in embeddings("gaps"))
    block_rows(100)
    fit, expected = (
        hl.fit(each, y, **options) for each in (LIBRARIES["strict"](X[:, :4]), X[:, :4])
    )
    assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], 1e-8)
    assert_allclose(fit.residuals, expected.residuals, atol=1e-8)


def test_constant_columns_are_named_and_every_argument_may_be_on_the_device():
    (X, y), send = embeddings("plain"), LIBRARIES["strict"]
    X[:, 2] = 5
    with pytest.warns(hl.HatlineWarning, match='"x3" cannot be estimated'):
        fit = hl.fit(send(X), send(y), weights=send(WEIGHTS), cluster=send(CLUSTERS))
        expected = hl.fit(X, y, weights=WEIGHTS, cluster=CLUSTERS)
    assert_allclose(fit.se, expected.se, 1e-10)
    assert_allclose(fit.interval(send(X), "confidence"), expected.interval(X, "confidence"), 1e-9)
    with pytest.warns(hl.HatlineWarning, match="far outside"):
        fit.predict(send(X[:5] + 100 * np.eye(5, WIDTH, dtype="f")[:1]))


@pytest.mark.parametrize("name", ["no_float64", "no_x64"])
def test_a_device_without_float64_sends_its_rows_to_the_host(name):
    X, y = embeddings("plain")
    fit = hl.fit(given := strict.asarray(X, device=strict.Device(name)), y)
    assert_allclose(fit.coef, hl.fit(X, y).coef, 1e-10)
    assert_allclose(devices.fetched(fit.predict(given)), fit.fitted, atol=1e-5)


def test_long_whole_numbers_keep_their_digits():
    x = 2**60 + 10**6 * np.arange(50)
    fit = hl.fit(LIBRARIES["strict"](x + np.arange(50) % 2), np.arange(50) % 3)
    assert list(fit.coef) == list(hl.fit(x + np.arange(50) % 2, np.arange(50) % 3).coef)


def test_a_tensor_on_the_host_is_read_in_place_and_its_gradients_are_left_alone():
    X, y = (torch.tensor(each, requires_grad=True) for each in embeddings("plain"))
    fit = hl.fit(X, y)
    assert list(fit.coef) == list(hl.fit(*embeddings("plain")).coef)
    assert isinstance(fit.predict(X), torch.Tensor) and X.requires_grad and X.grad is None


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_edit_on_the_device_is_noticed(library):
    X, y = embeddings("plain")
    fit = hl.fit(given := LIBRARIES[library](X), y)
    with torch.no_grad():
        given[5, 5] = given[5, 5] * 1.01
    with pytest.raises(hl.HatlineError, match="changed"):
        fit.augment()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (torch.ones(3, 2, 2).bfloat16(), "shape"),
        (torch.ones(3, 2, dtype=torch.complex64), "real numbers"),
        (torch.eye(3).to_sparse(), "dense tensor"),
        (torch.tensor([[1], [2], [torch.inf]]).bfloat16(), 'Row 3: column "x1" is infinite'),
    ],
)
def test_what_cannot_be_fitted_is_refused(X, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit(X, [1, 2, 4])
