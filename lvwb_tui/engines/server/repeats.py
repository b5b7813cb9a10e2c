"""Recognises a reply that a server has ended because the model kept writing the same token."""

FEWEST_REPEATS = 30  # Ollama 0.24.0 stops after 31 of a token, or 30 if it is white space
_LONGEST_TOKEN = 64  # characters


def ends_in_repeats(text: str) -> bool:
    """Return whether the text ends in one piece many times over, white space aside."""
    if len(text) - len(text.rstrip()) >= FEWEST_REPEATS:
        return True
    letters = "".join(text.split())
    tails = (letters[-size:] for size in range(1, _LONGEST_TOKEN + 1))
    return bool(letters) and any(letters.endswith(tail * FEWEST_REPEATS) for tail in tails)
