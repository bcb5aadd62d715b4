"""One browser for all the explorer's tests, and a user's hands to work its pages."""

import os
import shutil
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from hatline.cli.main import main

AXE = Path(__file__).parents[3] / "node_modules/axe-core/axe.min.js"


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        lacking("There is no browser: install chromium-headless-shell.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def firefox_program():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    return program or lacking("There is no Firefox: install firefox-esr.")


@pytest.fixture(scope="package")
def axe():
    if not AXE.exists():
        lacking("There is no axe-core: run npm install.")
    return AXE.read_text(encoding="utf-8")


@pytest.fixture(scope="package")
def lesson_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("explorer") / "lesson.html"
    assert main(["explore", "-o", str(path)]) == 0
    return path


@pytest.fixture(scope="package")
def tab(browser):
    page = browser.new_page(has_touch=True, reduced_motion="reduce")
    page.set_default_timeout(60_000)
    return page


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a file, or a fit's page. Any console message, exception or request fails the test."""
    faults, opened = [], []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda request: request.url in opened or faults.append(request.url),
    }

    def open_page(source, width=1400, scheme="light"):
        if not isinstance(source, Path):
            source = Path(source.explore(tmp_path / "page.html").path)
        opened.append(source.as_uri())
        tab.set_viewport_size({"width": width, "height": 900})
        tab.emulate_media(color_scheme=scheme)
        tab.goto("about:blank")
        tab.goto(source.as_uri())
        return User(tab)

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture
def student(visit, lesson_file):
    """At the lesson's first step."""
    return visit(lesson_file)


@pytest.fixture
def user(student):
    """On the eight houses, with every part of the page shown."""
    student.press("switch", "Show everything")
    return student


class User:
    # Of sliders and meters. A search by role is slow, so it is made once for each.
    identifiers: ClassVar = {}

    def __init__(self, page):
        self.page = page

    def find(self, role, name):
        found = self.page.get_by_role(role, name=name, exact=True)
        if role not in ("slider", "meter"):
            return found
        if name not in self.identifiers:
            self.identifiers[name] = found.get_attribute("id")
        return self.page.locator(f"#{self.identifiers[name]}")

    def text(self, identifier):
        return self.page.locator(f"#{identifier}").inner_text()

    def value(self, name):
        return float(self.find("slider", name).input_value())

    def line(self):
        return self.value("slope"), self.value("intercept")

    def error(self, name="total error"):
        return float(self.find("meter", name).get_attribute("aria-valuenow"))

    def points(self):
        marks = self.page.locator("#points > g").evaluate_all("all => all.map((g) => g.ariaLabel)")
        pairs = [mark.replace("−", "-").split(": ")[1].split(", ") for mark in marks]
        return np.array(pairs, dtype=float).T

    def go_to(self, title):
        steps = self.find("combobox", "go to a step")
        steps.select_option(steps.locator("option", has_text=title).first.get_attribute("value"))

    def wait_for_descent(self):
        self.page.locator("#descent-verdict:not(:empty)").wait_for()
        return self.text("descent-verdict")

    def is_on_the_floor(self, meter="meter"):
        return "On the floor" in self.text(f"{meter}-verdict")

    def set_line(self, slope, intercept):
        for name, value in [("slope", slope), ("intercept", intercept)]:
            self.find("slider", name).evaluate(
                "(input, to) => { input.value = to; input.dispatchEvent(new Event('input')); }",
                float(value),
            )

    def go_to_the_best_line(self):
        """Presses on the cross that marks the bottom of the surface."""
        self.page.locator("#surface").scroll_into_view_if_needed()
        self.page.mouse.click(*self.centre(self.page.locator("#lowest")))

    def paste(self, text):
        self.find("textbox", "Your own data").evaluate("(box, text) => { box.value = text; }", text)
        self.press("button", "Use these points", "keyboard")

    def press(self, role, name, hand="keyboard"):
        target = self.find(role, name)
        if hand == "keyboard":
            target.press("Space")
        else:
            target.tap() if hand == "touch" else target.click()

    def centre(self, target):
        box = target.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def move(self, target, across, up, hand):
        """By so many pixels, or by an arrow key for every five of them."""
        if hand == "keyboard":
            target.focus()
            for pixels, keys in [(across, ("Left", "Right")), (up, ("Down", "Up"))]:
                for _ in range(abs(pixels) // 5):
                    self.page.keyboard.press(f"Arrow{keys[pixels > 0]}")
            return
        target.scroll_into_view_if_needed()
        x, y = self.centre(target)
        self.drag((x, y), (x + across, y - up), hand)

    def drag(self, start, end, hand):
        places = [start, [(a + b) / 2 for a, b in zip(start, end, strict=True)], end]
        if hand == "mouse":
            self.page.mouse.move(*start)
            self.page.mouse.down()
            for place in places[1:]:
                self.page.mouse.move(*place)
            self.page.mouse.up()
            return
        screen = self.page.context.new_cdp_session(self.page)
        for phase, (x, y) in zip(["Start", "Move", "Move", "End"], [*places, end], strict=True):
            fingers = [] if phase == "End" else [{"x": x, "y": y}]
            screen.send(
                "Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": fingers}
            )
        screen.detach()
