"""Compares formulas with math-verify: a line of JSON in, and `true` or `false` out."""

import faulthandler
import json
import signal
import sys
from contextlib import suppress
from typing import Any

_START_SECONDS = 120
_MEMORY_BYTES = 2 * 2**30


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which closes the pipe
    # This watchdog needs no signal, and fires even during one long multiplication.
    faulthandler.dump_traceback_later(_START_SECONDS, exit=True)
    replies, sys.stdout = sys.stdout, sys.stderr
    import math_verify

    # With `units`, the m of "2m + 1" would be dropped as metres.
    normalisation = math_verify.LatexNormalizationConfig(
        basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="all"
    )
    config = [math_verify.LatexExtractionConfig(normalization_config=normalisation)]

    def parsed(formula: str) -> Any:
        boxed = f"\\boxed{{{formula}}}"
        return math_verify.parse(boxed, config, "no_fallback", "first_match", parsing_timeout=None)

    def answer(equal: bool) -> None:
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(equal), file=replies, flush=True)

    if sys.platform == "linux":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    answer(bool(parsed("x")))
    for line in sys.stdin:
        golds, given, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)
        wanted = [formula for gold in golds for formula in parsed(gold)]
        answer(bool(math_verify.verify(wanted, parsed(given), timeout_seconds=None)))


if __name__ == "__main__":
    main()
