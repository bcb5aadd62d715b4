"""The built-in lesson, worked through as a student would, and lessons of a teacher's own."""

import re

import numpy as np
import pytest
from pytest import approx

import hatline as hl
from hatline.cli.main import main
from hatline.present.explorer.settings import FIGURES

OWN = {
    "hours": np.arange(1.0, 25),
    "mark": (40 + 9 * np.sqrt(np.arange(24)) + np.cos(range(24)) * 3),
}
OWN["mark"] = OWN["mark"].round(1)
# What stands in the step's words, and in the meter, as the student sees them.
SEEN = """() => ({
    figures: [...document.querySelectorAll("article:not([hidden]) [data-figure]")]
        .map((figure) => [figure.dataset.figure, figure.textContent]),
    texts: Object.fromEntries(
        [...document.querySelectorAll("[id]")].map((element) => [element.id, element.textContent])),
    line: ["slope", "intercept"].map((id) => document.getElementById(id).valueAsNumber),
    loss: document.querySelector("[name=loss]:checked").id.slice(5),
})"""
METERS = {"cost": "meter-total", "floor": "meter-floor", "line": "equation", "rate": "rate-value"}
METERS |= {"degree": "degree-value", "ridge": "ridge-value", "training count": "training-value"}
METERS |= {"training error": "training-error", "held-out error": "held-out-error"}
METERS |= {"samples": "sample-count", "spread": "sample-spread"}


def number(text):
    return float(re.sub(r"[(),]", "", text).replace("−", "-"))


def check_figures(student):
    """Each number in the words is the meter's, and is right for the points on the screen."""
    seen, (x, y) = student.page.evaluate(SEEN), student.points()
    (w, b), texts, fit = seen["line"], seen["texts"], hl.fit(x, y)
    chosen, X = hl.fit(x, y, loss=seen["loss"]), np.column_stack([x**0, x])
    truths = {"count": len(x), "w": w, "b": b, "mean x": x.mean(), "mean y": y.mean()}
    truths |= {"cost": chosen.loss_at([b, w]), "floor": chosen.objective}
    truths |= {"squared w": fit.coef[1], "squared b": fit.coef[0], "standard error": fit.se[1]}
    truths |= {"sum xy": (x - x.mean()) @ y, "sum xx": len(x) * x.var()}
    truths |= {"residual sum": np.sum(y - w * x - b)}
    truths |= {"absolute w": hl.fit(x, y, loss="absolute").coef[1]}
    if not student.page.is_checked("#standardise"):
        truths |= {"stable rate": 1 / np.linalg.eigvalsh(X.T @ X)[-1]}
    assert student.error() == approx(truths["cost"])
    for name, text in seen["figures"]:
        if name in METERS:
            assert text == texts[METERS[name]].removeprefix("floor "), name
        if name in truths:
            assert number(text) == approx(truths[name], rel=5e-3, abs=1e-9), name  # three digits
    return dict(seen["figures"])


def work_through(student):
    """Presses every button in order. Gives the figures by step, before and after each press."""
    record = {}
    while True:
        step = student.page.locator("article:visible")
        record[step.locator("h2").inner_text()] = figures = [check_figures(student)]
        for button in step.get_by_role("button").all():
            button.press("Space")
            verdict = student.wait_for_descent() if button.inner_text() == "Walk down" else ""
            figures.append(check_figures(student) | {"verdict": verdict})
        if student.find("button", "Next").is_disabled():
            return record
        student.press("button", "Next")


def test_the_lesson_shows_what_it_says_on_the_houses(student):
    record = work_through(student)
    assert record["Every guess misses"][1]["residual sum"] == "0"
    assert record["Find the floor"][0] == {"floor": "8", "cost": "177.4"}
    before, after = record["One odd house"]
    assert before["absolute w"] == after["absolute w"] and number(after["squared w"]) < 1.4
    assert {figures["cost"] for figures in record["Equally good lines"]} == {"8"}
    assert "Reached the floor" in record["Walk downhill"][1]["verdict"]
    assert "diverges" in record["Too long a stride"][1]["verdict"]
    errors = [number(figures["training error"]) for figures in record["A curve is more features"]]
    assert errors[0] > errors[1] > errors[2] == 0
    wild, tame, flat = (number(each["held-out error"]) for each in record["Tame it with ridge"])
    assert 5 * tame < min(wild, flat) and record["Judge it on new points"][0]["best degree"] == "2"
    last = record["How sure is the slope?"][-1]
    assert number(last["spread"]) == approx(number(last["standard error"]), rel=0.1)


def test_the_lesson_written_out_runs_on_ones_own_data(visit, tmp_path):
    lesson, page = tmp_path / "lesson.md", tmp_path / "own.html"
    assert main(["lesson", "-o", str(lesson)]) == 0
    hl.fit("mark ~ hours", OWN, loss="absolute").explore(page, lesson=lesson)
    record = work_through(visit(page))
    assert record["A line is two numbers"][0]["x"] == "hours"
    assert record["A curve is more features"][0]["count"] == "24"
    assert record["From line to plane"][0]["x2"] == "age"  # one predictor makes no plane
    lesson.write_text("## Mine")
    assert main(["lesson", "-o", str(lesson)]) != 0 and lesson.read_text() == "## Mine"


def test_the_first_step_gives_nothing_away_until_everything_is_asked_for(student):
    answers = ["#working", "#lowest", "#meter-floor", "#reveal", "#space", "#curve-chart"]
    assert not any(student.page.is_visible(answer) for answer in answers)
    assert (student.line(), student.error()) == ((0.6, 6), 177.44)
    assert all(word in student.text("lesson") for word in ["slope", "intercept", "weight", "bias"])
    student.press("switch", "Show everything")
    assert all(student.page.is_visible(answer) for answer in answers)


def test_a_teachers_lesson_has_its_steps_questions_and_figures_and_runs_no_code(visit, tmp_path):
    lesson, page = tmp_path / "mine.md", tmp_path / "mine.html"
    every_figure = " | ".join(f"{{{{{name}}}}}" for name in FIGURES)
    lesson.write_text(
        "\ufeff# </title>$data\r\nWelcome.\r\n"
        f"## One <img src=x onerror=alert(1)>\n<script>alert(1)</script> {every_figure}\n\n"
        '[a link](javascript:alert(1)) [b](https://example.org "{{x}}")\n'
        "```button </button><b>\nline: 1, −2\n```\n"
        "## Two\n```setup\nshow: descent\n```\nWhich is *the floor*?\n"
        "- [ ] 0\n  - Too low.\n- [x] {{floor}}\n  - It is {{floor}}.\n\n"
        "~~~recall What is `b`?\nThe **bias**.\n~~~\n",
        encoding="utf-8",
    )
    assert main(["explore", "--lesson", str(lesson), "-o", str(page)]) == 0
    student = visit(page)
    assert student.page.title() == "</title>$data"
    assert all(text in student.text("lesson") for text in ["Welcome.", "<script>", "<img src=x"])
    assert (
        student.page.locator("#lesson :is(img, script, b, [data-figure]:empty):visible").count()
        == 0
    )
    assert student.page.locator("#lesson a").all_inner_texts() == ["b"]
    student.press("button", "</button><b>")
    assert student.line() == (1, -2) and all(check_figures(student).values())
    student.press("button", "Next")
    assert student.page.is_visible("#play") and not student.page.is_visible("#working")
    for answer, reply in [("0", "Not quite. Too low."), ("8", "Right. It is 8.")]:
        student.press("radio", answer)
        assert student.page.inner_text(".feedback") == reply
    assert "The bias" not in student.text("lesson")
    student.page.locator(".recall summary").press("Enter")
    assert "The bias" in student.text("lesson")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Only a title", "has no steps"),
        ("## A\n```setup\n\nshow: sqares\n```", 'line 4: there is no part "sqares". Did you mean'),
        ("## A\n```setup\ndegree: 2.5\n```", 'line 3: "2.5" is not a whole number from 1 to 9'),
        ("## A\n\nIt is {{flor}}.", 'line 3: there is no figure "flor"'),
        ("## A\nWhich?\n- [ ] one\n- [ ] two", "line 3: no answer is marked right"),
        ("## A\n- [x] one", "no question"),
        ("## A\n```button\nline: best\n```", "needs its words"),
        ("## A\n```recall What is `b`?\nThe bias.\n```", "line 2: .* with ~~~"),
        ("## A\n![a](a.png)", "cannot show this image"),
        ("## A\n## B\n```setup\ndata: own\nshow: plane\n```", "line 2: .* two predictors"),
        ("## A\n```setup\ndata: houses\n```", "shows your data"),
        ("## Größe", "not UTF-8"),
    ],
)
def test_a_fault_in_a_lesson_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "lesson.md").write_text(text, encoding="cp1252")
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit("mark ~ hours", OWN).explore(tmp_path / "page.html", lesson=tmp_path / "lesson.md")
    assert not (tmp_path / "page.html").exists()
