"""The outside programs that show what a reader will see."""

import os
import shutil

import pytest


@pytest.fixture(scope="session")
def program():
    """Finds a program. Without it a test skips, except in CI."""

    def found(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Install {name}.")
        return path

    return found
