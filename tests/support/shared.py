"""What tests need from outside the checkout: reference data, which is never committed."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def missing(reason):
    """Skip the test, or fail it where everything must be present, as under `.ci/run`."""
    (pytest.fail if os.environ.get("LVWB_TESTS_NEED_ALL") else pytest.skip)(reason)


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        missing(f"../shared/{relative} is not beside this checkout")
    return path
