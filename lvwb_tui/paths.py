"""Where lvwb keeps the user's files, and where it finds its own."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def home() -> Path:
    """Return `$LVWB_HOME`, or else upstream's cache folder, so that old results are found."""
    if chosen := os.environ.get("LVWB_HOME"):
        return Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111 (Path's can raise)
    return user_cache_path() / "lvw-bench"


def results_folder() -> Path:
    return home() / "results"


def bundled(relative: str) -> Path:
    """Return a shipped file's path: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    packed = package / "_data"
    return (packed if packed.is_dir() else package.parent) / relative
