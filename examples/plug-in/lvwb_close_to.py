"""An evaluator that passes a reply whose last number is close to the expected one."""

import re
from collections.abc import Mapping
from typing import Any

from lvwb_tui import Evaluator, Mark


def check(text: str, expected: float, options: Mapping[str, Any]) -> Mark:
    numbers = re.findall(r"-?\d+(?:\.\d+)?", text.replace(",", ""))
    if not numbers:
        return Mark(False, "It has no number.", readable=False)
    gap, allowed = abs(float(numbers[-1]) - expected), options.get("tolerance", 0)
    return Mark(gap <= allowed, f"{numbers[-1]} is off by {gap:g}, and may be off by {allowed:g}.")


CLOSE_TO = Evaluator(check, expects=float, options={"tolerance": float})
