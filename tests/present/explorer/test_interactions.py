"""Each control of the lesson's page, by mouse, touch and keyboard."""

import re
from itertools import product

import numpy as np
import pytest
from pytest import approx

import hatline as hl

X, Y = np.arange(1, 9), np.array([4, 8, 10, 10, 12, 16, 18, 18])
AGE = np.array([30, 10, 20, 40, 50, 10, 30, 40])
every_hand = pytest.mark.parametrize("hand", ["mouse", "touch", "keyboard"])


def squares(w, b):
    return np.sum((Y - w * X - b) ** 2)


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
    x, y = user.points()
    assert x[7] < 8 and y[7] > 18
    user.press("button", "Add point", hand)
    x, y = user.points()
    user.go_to_the_best_line()
    assert len(x) == 9 and user.line() == approx(tuple(np.polyfit(x, y, 1)))
    assert user.page.locator("#working td").first.inner_text() == "9"
    user.press("button", "Remove point", hand)
    assert user.points().tolist() == [x[:8].tolist(), y[:8].tolist()]
    user.press("button", "Reset", hand)
    assert user.points().tolist() == [X.tolist(), Y.tolist()] and user.error() == 177.44


def test_double_clicks_and_keys_edit_points_but_two_always_remain(user):
    user.page.locator("#plot").dblclick(position={"x": 150, "y": 40})
    assert user.points().shape == (2, 9)
    user.find("button", "point 7: 7, 18").dblclick()
    user.find("button", "point 1: 1, 4").press("PageDown")
    user.page.keyboard.press("Delete")
    assert user.points()[0, :6].tolist() == [1, 3, 4, 5, 6, 8]
    for _ in range(8):
        user.page.keyboard.press("Delete")
    assert user.points().shape == (2, 2)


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


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_every_point_dragged_both_ways_gives_hatlines_fit_and_undo_takes_it_back(student, loss):
    student.go_to("Equally good lines")
    student.press("radio", loss.title())
    marks = student.page.locator("#points > g")
    places = [student.centre(mark) for mark in marks.all()]
    for (i, (x, y)), up in product(enumerate(places), (45, -45)):
        student.drag((x, y), (x + 3, y - up), "mouse")
        moved = student.points()
        assert moved[0].tolist() == X.tolist()
        assert np.sign(moved[1] - Y).tolist() == (np.sign(up) * np.eye(8)[i]).tolist()
        fit, floor = hl.fit(*moved, loss=loss), student.text("meter-floor").split()[1]
        w, b = re.findall(r"[\d.]+", student.text(f"key-{loss}-line"))
        assert (float(floor), fit.loss_at([float(b), float(w)])) == approx(
            [fit.objective] * 2, 2e-3
        )
        if loss == "absolute" and np.sign(up) == np.sign(Y[i] - 2 * X[i] - 3):
            assert (w, b) == ("2", "3")  # a house that moves away from the line does not move it
        student.page.keyboard.press("Control+z")
    assert student.points().tolist() == [X.tolist(), Y.tolist()]
    assert student.find("button", "Undo").is_disabled()


@pytest.mark.parametrize("hand", ["mouse", "touch"])
def test_a_press_takes_the_nearest_mark_and_no_handle_covers_a_house(visit, lesson_file, hand):
    user = visit(lesson_file, width=360)
    user.set_line(2, 3)
    user.page.locator("#plot").scroll_into_view_if_needed()
    houses = np.array([user.centre(dot) for dot in user.page.locator("#points .dot").all()])
    handles = np.array([user.centre(box) for box in user.page.locator("#plot .handle rect").all()])
    assert np.abs(houses[:, :1] - handles[:, 0]).min() >= 14  # whatever the line's height
    x, y = houses[1] + [0, houses[0, 1] - houses[1, 1]] * np.array(0.25)  # the line, under house 2
    user.drag((x, y), (x, y + 40), hand)
    assert user.points().tolist() == [X.tolist(), Y.tolist()] and user.line()[1] < 2
    user.press("button", "Undo", hand)
    assert user.line() == (2, 3)


def test_a_swipe_over_the_surface_scrolls_and_a_tap_moves_the_line(visit, lesson_file):
    user = visit(lesson_file, width=360)
    user.go_to("Walk downhill")
    user.page.locator("#surface").scroll_into_view_if_needed()
    (x, y), top = user.centre(user.page.locator("#lowest")), user.page.evaluate("scrollY")
    user.drag((x, y), (x, y + 100), "touch")
    assert user.line() == (0.6, 6) and user.page.evaluate("scrollY") < top
    user.page.reload()
    user.go_to("Walk downhill")
    user.page.locator("#surface").scroll_into_view_if_needed()
    user.page.touchscreen.tap(*user.centre(user.page.locator("#lowest")))
    assert user.line() == (2, 3)


def test_the_sliders_reach_the_best_line_after_any_edit(user):
    user.find("button", "point 1: 1, 4").focus()
    for key in ["Delete"] * 6 + ["Shift+ArrowDown"] * 9:
        user.page.keyboard.press(key)
    for name, best in zip(["slope", "intercept"], np.polyfit(*user.points(), 1), strict=True):
        low, high = (float(user.find("slider", name).get_attribute(end)) for end in ("min", "max"))
        assert low < best < high and abs(best) > 10


def test_a_slope_of_zero_is_shown_as_zero(user):
    user.paste("0.1\t0.7\n0.2\t0.3\n0.3\t0.3\n0.4\t0.7")
    user.go_to_the_best_line()
    assert user.line()[0] == 0 and "e−" not in user.text("panels")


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


def test_an_unstable_rate_is_kept_and_never_arrives(student):
    student.go_to("Walk downhill")
    student.find("slider", "learning rate").press("End")
    rate = student.value("learning rate")
    student.set_line(2, 3)
    student.press("button", "Play")
    assert "would diverge" in student.wait_for_descent() and student.line() == (2, 3)
    student.press("button", "Reset")
    student.press("button", "Walk down")
    assert "diverges" in student.wait_for_descent() and student.error() > 1000
    assert student.value("learning rate") == rate and student.find("button", "Play").is_visible()


def test_absolute_descent_takes_only_true_steps(user):
    user.paste("1\t3\n2\t5.5\n3\t6\n4\t9.2\n5\t10")
    user.press("radio", "Absolute")
    (x, y), (w, b), rate = user.points(), user.line(), user.value("learning rate")
    user.press("button", "Play")
    steps = re.match(r"After ([\d,]+) steps it only hops", user.wait_for_descent())[1]
    for _ in range(int(steps.replace(",", ""))):
        signs = np.sign(y - (w * x + b))
        w, b = w + rate * (signs @ x), b + rate * signs.sum()
    assert user.line() == approx((w, b)) and not user.is_on_the_floor()


@every_hand
def test_the_plane_turns_and_follows_its_three_sliders(user, hand):
    sheet, names = user.page.locator(".sheet"), ["height b", "tilt w₁", "tilt w₂"]
    outline, error = sheet.get_attribute("d"), user.error("error of the plane")
    user.move(user.page.locator("#space"), 40, 0, hand)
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
