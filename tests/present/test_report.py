"""The report's findings, and its page."""

import re

import numpy as np
import pytest

import hatline as hl

X = np.random.default_rng(7).uniform(1, 9, 200)
NOISE = np.random.default_rng(8).normal(size=200)


@pytest.fixture
def page(tmp_path):
    def written(table, **options):
        hl.fit("y ~ .", table, **options).report(tmp_path / "report.html")
        return (tmp_path / "report.html").read_text()

    return written


def doubts(text):
    return " ".join(re.findall(r'class="finding doubt">(.*)', text))


def test_a_sound_model_raises_no_doubt_on_an_offline_page_where_text_stays_text(page):
    text = page({"<script>x</script>": X, "y": X + NOISE})
    assert not doubts(text)
    assert "<script" not in text and "&lt;script&gt;x" in text
    assert set(re.findall(r'(?:src|srcset|href)="(\w+)', text)) == {"data"}


@pytest.mark.parametrize(
    ("y", "phrases"),
    [
        (X**2 + NOISE, ["curved"]),
        (X + X * NOISE, ["spread more", "HC3"]),
        (X + NOISE.cumsum(), ["err alike", "HAC"]),
        (np.where(X.max() == X, 90, X + NOISE), ["long tails", f"row {X.argmax() + 1}."]),
    ],
)
def test_each_fault_is_named_with_a_remedy(page, y, phrases):
    found = doubts(page({"x": X, "y": y}))
    assert all(phrase in found for phrase in phrases)


def test_other_losses_get_plots_and_the_reason_for_no_checks(page):
    text = page({"x": X, "y": X + NOISE}, loss="absolute")
    assert "The checks were not made" in text and "image/png" in text
