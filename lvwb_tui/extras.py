"""Says how to add an optional extra to the environment that lvwb is running in."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

# These repeat pyproject.toml. Asking for "lvwb[hf]" instead could make an installer fetch
# whichever package has that name in its index.
REQUIREMENTS = {
    "hf": ("peft>=0.22", "torch>=2.6", "transformers>=5.27,<6"),
    "lm-eval": (
        "lm-eval>=0.4.13,<0.5",
        "DataProperty==0.37.0",
        "mbstrdecoder==0.6.1",
        "pytablewriter==0.38.0",
        "setuptools",
        "tabledata==0.0.26",
        "typepy==0.3.1",
    ),
    "math": ("math-verify>=0.9,<0.10",),
    "ray": ("ray>=2.61,<3",),
    "sandbox": ("componentize-py>=0.25.1,<0.26", "wasmtime>=51,<52"),
    "video": ("av>=14.1",),
    "web": ("textual-serve>=1.1.3,<2",),
}


def how_to_install(extra: str) -> str:
    """Return a sentence with the command that installs an extra, from any folder."""
    environment = Path(sys.prefix)
    if (environment / "pipx_metadata.json").exists():
        installer = ["pipx", "inject", "--force", environment.name]
    elif find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:  # uv puts no pip in the environments that it makes
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return f"Install it with `{' '.join(map(_quoted, [*installer, *REQUIREMENTS[extra]]))}`."


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    # subprocess.list2cmdline would leave < and > bare, and the shell would redirect.
    return word if re.fullmatch(r"[\w.:\\-]+", word) else f'"{word}"'
