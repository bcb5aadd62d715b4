"""Text pasted from spreadsheets of several locales."""

import numpy as np
from pytest import approx

X, Y = [40, 55, 85], [650, 820, 1150]
DAYS = [19737, 19738, 19756]  # 15 and 16 January, and 3 February 2024
READINGS = {  # the text, the points that it means, and some of the account of it
    "hours\tmark\n1\t3\n2\t5\n4\t9\n": ([1, 2, 4], [3, 5, 9], 'the header "hours" and "mark"'),
    '"a","b"\r\n1,3\r\n2,5\r\n3,NA\r\n': ([1, 2], [3, 5], "leaving out 1"),
    "0,5;2\n1,5;4": ([0.5, 1.5], [2, 4], "semicolons, no header, a decimal comma"),
    "  1  −1\n\n2 -3e0": ([1, 2], [-1, -3], "spaces"),
    "1, 2\n2, 4": ([1, 2], [2, 4], "commas"),
    "40\t650\n55\t820\n85\t1.150": (X, Y, "a decimal comma"),
    "40\t650\n55\t820\n85\t1,150": (X, Y, "a decimal point"),
    "1\t1\n2\t2.125\n3\t3": ([1, 2, 3], [1, 2.125, 3], "a decimal point"),
    "m²\tPreis\n40\t650,00 €\n55\t820,00 €\n85\t1.150,00 €": (X, Y, "a decimal comma"),
    "40;650,0\n55;820,0\n85;1\u202f150,0": (X, Y, "a decimal comma"),
    "40\t650.00\n55\t820.00\n85\t1’150.00": (X, Y, "a decimal point"),
    'size,price\n40,$650\n55,$820\n85,"$1,150.00"': (X, Y, "commas"),
    "1\t12,34,567\n2\t1,00,000": ([1, 2], [1234567, 100000], "a decimal point"),
    "1/15/2024\t650\n1/16/2024\t820\n2/3/2024\t1150": (DAYS, Y, "month first"),
    "15.01.2024;650\n16.01.2024;820\n03.02.2024;1150": (DAYS, Y, "day first"),
    "day,sales\n1970-01-11,21\n1970/01/21 12:00,42": ([10, 20.5], [21, 42], "year first"),
    "\n".join(f"{x},{x * x}" for x in range(5000)): (
        range(5000),
        np.arange(5000) ** 2,
        "5,000 rows",
    ),
}


def fitted(user):
    user.go_to_the_best_line()
    return user.line()


def test_pasted_columns_are_fitted_and_their_reading_is_told(user):
    for text, (x, y, account) in READINGS.items():
        user.paste(text)
        assert account in user.text("paste-how"), text
        assert fitted(user) == approx(tuple(np.polyfit(x, y, 1)), rel=1e-9), text
    user.press("button", "Back to the first data")
    assert user.error() == 177.44


def test_a_doubt_is_told_and_the_user_settles_it(user):
    for text, doubt, choice, option, points in [
        ("40\t650\n55\t820\n85\t1.150", "read as 1150", "mark", ".", (X, [650, 820, 1.15])),
        ("1,5\n2,5\n3,7", "one number or two", "separator", "commas", ([1, 2, 3], [5, 5, 7])),
        ("1/2/1970\t1\n1/3/1970\t2", "day or the month", "dates", "day", ([31, 59], [1, 2])),
        ("1\tpending\n2\t4\n3\t5", 'Line 1: "pending"', "header", "yes", ([2, 3], [4, 5])),
    ]:
        user.paste(text)
        assert doubt in user.text("paste-verdict")
        user.page.select_option(f"#paste-{choice}", option)
        assert fitted(user) == approx(tuple(np.polyfit(*points, 1)))
        assert not user.text("paste-verdict")
        user.page.dispatch_event("#pasted", "paste")
        assert user.page.input_value(f"#paste-{choice}") == ""


def test_bad_pasted_text_is_explained_and_changes_nothing(user):
    for text, message in {
        "": "two rows at least",
        "1\n2\n3": "one column",
        "price\n1,5\n2,5": "one column",
        "1\t2\n1\t3": "different values of x",
        "1,2\n2,3,4": "Line 2 has 3",
        "1,2\n2,72 m2": 'Line 2: "72 m2"',
        "1\t1.5\n2\t2,5": 'Line 2: "2,5"',
        "2023-02-28,1\n2023-02-31,2": 'Line 2: "2023-02-31"',
        "1e-200,1\n2e-200,2": "Rescale",
        "1,1\n2,1e999": "Rescale",
    }.items():
        user.paste(text)
        assert message in user.text("paste-verdict") and user.error() == 177.44, text
