"""Limits on options and requests that every engine applies in the same way."""

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import LONG_CONTEXT, Generate

# What a vision model may write before its label, without case, white space and asterisks.
_LEAD_INS = ("answer:", "theansweris:", "thecorrectansweris:")
LEAD_IN_TOKENS = 10


def begins_lead_in(text: str) -> bool:
    plain = "".join(text.replace("*", "").lower().split())
    return any(lead_in.startswith(plain) for lead_in in _LEAD_INS)


def check_options(options: EngineOptions, engine: str, *, parallel: int, threads: int) -> None:
    """Refuse options beyond `parallel` and `threads`, the most that this engine takes."""
    if not 1 <= options.parallel <= parallel:
        raise LvwbError(
            f"{engine} cannot run {options.parallel} requests at once.",
            f"Give --parallel a number from 1 to {parallel}.",
        )
    if not 0 <= options.threads <= threads:
        raise LvwbError(
            f"{engine} cannot use {options.threads} threads.",
            f"Give --threads a number from 1 to {threads}, or leave it out.",
        )


def check_max_tokens(request: Generate) -> None:
    if request.max_tokens < 1:
        raise LvwbError(
            f"A reply cannot be written in {request.max_tokens} tokens.",
            "Give a budget of at least 1.",
        )


def needs_loop_detection(request: Generate) -> bool:
    """Return whether to end the reply if it loops. A sampled reply can leave a loop by itself."""
    return request.stop_loops and not request.sampler.temperature


def why_no_long_prompts(context: int) -> str:
    """Return why a context of this many tokens is too short for long prompts, or ""."""
    if context > LONG_CONTEXT:
        return ""
    return f"it holds only {context:,} tokens" if context else "the size of its context is unknown"
