"""Outside reference data, which stays beside the checkout and is never committed."""

from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not beside this checkout")
    return path
