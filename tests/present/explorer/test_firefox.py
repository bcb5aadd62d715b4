"""Playwright drives only its own build of Firefox, so this speaks Firefox's Marionette protocol."""

import json
import socket
import subprocess
import time
from itertools import takewhile

import numpy as np
import pytest
from pytest import approx


@pytest.fixture
def firefox(firefox_program, tmp_path):
    """A function that sends a command to a new Firefox, and gives its answer."""
    (tmp_path / "user.js").write_text('user_pref("marionette.port", 0);')  # any free port
    port, deadline = tmp_path / "MarionetteActivePort", time.monotonic() + 120
    arguments = ["--headless", "--offline", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen([firefox_program, *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
                yield session(connection.makefile("rwb"))
        finally:
            process.terminate()


def session(stream):
    """Each message is its length, a colon, and JSON."""

    def received():
        digits = takewhile(bytes.isdigit, iter(lambda: stream.read(1), None))
        return json.loads(stream.read(int(b"".join(digits))))

    def command(name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        stream.write(b"%d:%s" % (len(message), message))
        stream.flush()
        *_, error, result = received()
        assert error is None
        return result.get("value")

    received()  # the greeting
    command("NewSession")
    return command


def test_the_lesson_loads_and_drags_in_firefox(firefox, lesson_file):
    def value(script):
        return firefox("ExecuteScript", script=f"return {script}", args=[])

    def drag(selector, up):
        origin = firefox("FindElement", using="css selector", value=selector)
        moves = [
            {"type": "pointerMove", "origin": origin, "x": 0, "y": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "origin": "pointer", "x": 0, "y": -up},
            {"type": "pointerUp", "button": 0},
        ]
        firefox("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def seen():
        line = value("['slope', 'intercept'].map((id) => document.getElementById(id).value)")
        return *map(float, line), float(value("document.getElementById('meter').ariaValueNow"))

    firefox("SetWindowRect", width=1300, height=900)
    firefox("Navigate", url=lesson_file.as_uri())
    assert seen() == (0.6, 6, 177.44)
    drag("#handle-right", 60)
    drag("#points > g:nth-child(6)", 40)
    marks = value("[...document.querySelectorAll('#points > g')].map((mark) => mark.ariaLabel)")
    x, y = np.array([mark.split(": ")[1].split(", ") for mark in marks], dtype=float).T
    w, b, error = seen()
    assert w > 0.8 and y[5] > 17 and error == approx(np.sum((y - w * x - b) ** 2))
    value("document.getElementById('everything').click()")
    assert value("document.querySelectorAll('#contours path, #curve-points circle').length") == 17
