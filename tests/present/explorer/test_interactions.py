"""Each control of the lesson's page, by mouse, touch and keyboard."""

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx

X, Y = np.arange(1, 9), np.array([4, 8, 10, 10, 12, 16, 18, 18])
AGE = np.array([30, 10, 20, 40, 50, 10, 30, 40])
every_hand = pytest.mark.parametrize("hand", ["mouse", "touch", "keyboard"])


def squares(w, b):
    return np.sum((Y - w * X - b) ** 2)


def points(user):
    marks = user.page.locator("#points > g").evaluate_all("all => all.map((g) => g.ariaLabel)")
    return np.array([mark.split(": ")[1].split(", ") for mark in marks], dtype=float).T


def test_it_opens_on_the_houses_with_true_squares_and_their_working(user):
    assert (user.line(), user.error()) == ((0.6, 6), 177.44)
    assert (user.text("equation"), user.text("meter-floor")) == ("ŷ = 0.6x + 6", "floor 8")
    assert user.text("meter-total") == "177.4"
    boxes = "all => all.map((path) => [path.getBBox().width, path.getBBox().height])"
    widths, heights = np.array(user.page.locator("#squares path").evaluate_all(boxes)).T
    misses = np.abs(Y - 0.6 * X - 6)
    assert widths == approx(heights, abs=0.2)
    assert heights == approx(misses * heights.max() / misses.max(), abs=0.2)
    cells = user.page.locator("#working td").all_inner_texts()
    assert cells == ["8", "36", "36", "204", "96", "516", "b", "w", "3", "2"]


@every_hand
def test_an_end_tilts_the_line_about_the_other_and_the_middle_slides_it(user, hand):
    ends = {end: user.find("slider", f"{end} end of the line") for end in ("left", "right")}
    for moved, other, sign in [("right", "left", 1), ("left", "right", -1)]:
        (slope, _), fixed = user.line(), float(ends[other].get_attribute("aria-valuenow"))
        user.move(ends[moved], 0, 30, hand)
        assert np.sign(user.line()[0] - slope) == sign
        assert float(ends[other].get_attribute("aria-valuenow")) == approx(fixed)
    slope, intercept = user.line()
    user.move(user.find("slider", "middle of the line"), 0, -30, hand)
    assert user.line()[0] == slope and user.line()[1] < intercept
    assert user.error() == approx(squares(*user.line()))
    assert user.text("equation") == "ŷ = {:.4g}x + {:.4g}".format(*user.line())


@every_hand
def test_the_sliders_land_exactly_on_the_best_line_and_nothing_shifts(visit, lesson_file, hand):
    user = visit(lesson_file, width=360)
    user.find("slider", "intercept").scroll_into_view_if_needed()
    layout = "all => all.map((e) => [e.offsetLeft, e.offsetTop, e.offsetWidth, e.offsetHeight])"
    before = user.page.locator("[type=range]").evaluate_all(layout)
    for name, best in [("slope", 2), ("intercept", 3)]:
        slider = user.find("slider", name)
        if hand == "keyboard":
            user.move(slider, round(50 * (best - user.value(name))), 0, hand)
            continue
        box, ends = slider.bounding_box(), [float(slider.get_attribute(a)) for a in ("min", "max")]
        track = [box["x"] + 8, box["x"] + box["width"] - 8]  # less the thumb's radius
        start, end = np.interp([user.value(name), best], ends, track)
        user.drag((start, user.centre(slider)[1]), (end + 1, user.centre(slider)[1]), hand)
    assert (user.line(), user.error(), user.is_on_the_floor()) == ((2, 3), 8, True)
    assert user.page.locator("[type=range]").evaluate_all(layout) == before


@every_hand
def test_moving_adding_and_removing_points_refits_and_reset_undoes_it(user, hand):
    user.move(user.find("button", "point 8: 8, 18"), -20, 25, hand)
    x, y = points(user)
    assert x[7] < 8 and y[7] > 18
    user.press("button", "Add point", hand)
    x, y = points(user)
    user.go_to_the_best_line()
    assert len(x) == 9 and user.line() == approx(tuple(np.polyfit(x, y, 1)))
    assert user.page.locator("#working td").first.inner_text() == "9"
    user.press("button", "Remove point", hand)
    assert points(user).tolist() == [x[:8].tolist(), y[:8].tolist()]
    user.press("button", "Reset", hand)
    assert points(user).tolist() == [X.tolist(), Y.tolist()] and user.error() == 177.44


def test_double_clicks_and_keys_edit_points_but_two_always_remain(user):
    user.page.locator("#plot").dblclick(position={"x": 150, "y": 40})
    assert points(user).shape == (2, 9)
    user.find("button", "point 7: 7, 18").dblclick()
    user.find("button", "point 1: 1, 4").press("PageDown")
    user.page.keyboard.press("Delete")
    assert points(user)[0, :6].tolist() == [1, 3, 4, 5, 6, 8]
    for _ in range(8):
        user.page.keyboard.press("Delete")
    assert points(user).shape == (2, 2)


@every_hand
def test_the_switches_and_the_two_losses(user, hand):
    user.press("switch", "Show the squares", hand)
    assert user.page.locator("#squares path").count() == 0
    assert not user.page.locator("#best-squared").is_visible()
    user.press("switch", "Reveal the best line", hand)
    assert user.page.locator("#best-squared").is_visible()
    assert user.page.locator("#best-absolute").is_visible()
    assert user.text("key-squared-line") == "ŷ = 2x + 3"
    user.press("radio", "Absolute", hand)
    assert user.error() == approx(np.abs(Y - 0.6 * X - 6).sum())
    user.press("radio", "Squared", hand)
    assert user.error() == 177.44


def test_an_outlier_moves_the_squared_line_more_than_the_absolute_one(user):
    user.press("button", "Add point")
    user.go_to_the_best_line()
    by_squares = user.line()[0]
    user.press("radio", "Absolute")
    user.go_to_the_best_line()
    assert user.is_on_the_floor() and abs(user.line()[0] - 2) < abs(by_squares - 2) / 2


@every_hand
def test_the_surface_and_the_line_move_each_other(user, hand):
    marker = user.page.locator("#marker")
    user.move(marker, 20, -25, hand)
    slope, intercept = user.line()
    assert slope > 0.6 and intercept < 6 and user.error() == approx(squares(slope, intercept))
    user.set_line(2, 3)
    assert user.centre(marker) == approx(user.centre(user.page.locator("#lowest")), abs=1)


@every_hand
def test_a_step_goes_against_the_gradient_from_wherever_the_line_is(user, hand):
    user.set_line(3, -1)
    before = user.value("learning rate")
    user.move(user.find("slider", "learning rate"), -30, 0, hand)
    rate, misses = user.value("learning rate"), Y - 3 * X + 1
    user.press("button", "Step", hand)
    assert rate < before
    assert user.line() == approx((3 + 2 * rate * misses @ X, -1 + 2 * rate * misses.sum()))
    user.press("button", "Play", hand)
    user.press("button", "Pause", hand)
    assert user.find("button", "Play").is_visible() and "so far" in user.text("descent-steps")


def test_descent_reaches_the_floor_unless_its_rate_is_too_high(user):
    user.press("switch", "Standardise x")
    user.press("button", "Play")
    expect(user.page.locator("#descent-verdict")).to_contain_text("Reached", timeout=15_000)
    assert user.line() == (2, 3)
    user.press("button", "Reset")
    user.find("slider", "learning rate").press("End")
    user.press("button", "Play")
    expect(user.page.locator("#descent-verdict")).to_contain_text("diverges", timeout=15_000)
    assert user.error() > 1000 and user.find("button", "Play").is_visible()


@every_hand
def test_the_plane_turns_and_follows_its_three_sliders(user, hand):
    sheet, names = user.page.locator(".sheet"), ["height b", "tilt w₁", "tilt w₂"]
    outline, error = sheet.get_attribute("d"), user.error("error of the plane")
    user.move(user.page.locator("#space"), 30, 0, hand)
    assert sheet.get_attribute("d") != outline and user.error("error of the plane") == error
    design = np.column_stack([np.ones(8), X, AGE])
    for name in names:
        before = user.value(name)
        user.move(user.find("slider", name), 40 if hand != "keyboard" else 5, 0, hand)
        assert user.value(name) != before
    misses = Y - design @ [user.value(name) for name in names]
    assert user.error("error of the plane") == approx(misses @ misses)
    user.press("button", "Go to the best plane", hand)
    assert [user.value(name) for name in names] == approx(np.linalg.lstsq(design, Y)[0])
    assert user.is_on_the_floor("plane-meter")


@every_hand
def test_the_lesson_runs_from_two_numbers_to_the_summary(user, hand):
    def turn_and_press(name):
        user.press("button", "Next", hand)
        user.press("button", name, hand)

    turn_and_press("Show the flat line")
    assert user.line() == (0, 12)
    turn_and_press("Add an odd house")
    assert points(user).shape == (2, 9)
    turn_and_press("Go to the floor")
    assert user.error() == 8
    turn_and_press("Walk down")
    assert 8 < user.error() < 177.44
    turn_and_press("Show the plane")
    expect(user.page.locator("#space")).to_be_in_viewport()
    user.press("button", "Next", hand)
    for answer, reply in [("13", "That is"), ("−1", "Right"), ("Both alike", "Think")]:
        user.press("radio", answer, hand)
        assert user.page.locator(".feedback", has_text=reply).count() == 1
    user.press("button", "Next", hand)
    assert "squared residuals" not in user.text("lesson") and "In summary" in user.text("lesson")
    user.page.locator(".recall summary").press("Enter")
    assert "squared residuals" in user.text("lesson")
    user.press("button", "Back", hand)
    assert user.text("lesson-place") == "7 of 8"


@pytest.mark.parametrize(
    ("text", "slope", "intercept"),
    [
        ("hours\tmark\n1\t3\n2\t5\n4\t9\n", 2, 1),
        ('"a","b"\r\n1,3\r\n2,5\r\n3,NA\r\n', 2, 1),
        ("0,5;2\n1,5;4", 2, 1),
        ("  1  −1\n\n2 -3e0", -2, 1),
        ("1\t1,000.5\n2\t2,000.5", 1000, 0.5),
        ("day,sales\n1970-01-11,21\n1970-01-21 12:00,42", 2, 1),
        ("\n".join(f"{x},{2 * x + 1}" for x in range(5000)), 2, 1),
    ],
    ids=["tabs", "quotes", "decimal commas", "spaces", "thousands", "dates", "many"],
)
def test_pasted_columns_are_fitted(user, text, slope, intercept):
    user.paste(text)
    user.go_to_the_best_line()
    assert user.line() == approx((slope, intercept)) and user.is_on_the_floor()
    user.press("button", "Back to the first data")
    assert user.error() == 177.44


def test_bad_pasted_text_is_explained_and_changes_nothing(user):
    for text, message in {
        "": "two rows at least",
        "1,2\n1,3": "different values of x",
        "1,2\n2,3,4": "Line 2 has 3",
        "1,2\n2,72 m2": 'Line 2: "72 m2"',
        "1\t1,000\n2\t2,000": 'Line 1: "1,000"',
        "2023-02-28,1\n2023-02-31,2": 'Line 2: "2023-02-31"',
        "1e-200,1\n2e-200,2": "Rescale",
        "1,1\n2,1e999": "Rescale",
    }.items():
        user.paste(text)
        assert message in user.text("paste-verdict") and user.error() == 177.44
