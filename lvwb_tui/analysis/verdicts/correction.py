"""Warns when a classification score is reached only with the correction of the model's bias."""

from collections.abc import Iterator

from lvwb_tui.formatting import percent
from lvwb_tui.records import Result

_MUCH_LOWER = 0.1  # of accuracy


def needs_correction(result: Result, name: str = "") -> Iterator[str]:
    """Say so if the model's own answers score far less. `name` tells it from its rivals."""
    for track in result.tracks.values():
        plain = track.figures.get("uncorrected_accuracy")
        if plain is not None and round(track.accuracy - plain, 4) >= _MUCH_LOWER:
            whose = f"The score of {name}" if name else "This score"
            yield (
                f"{whose} needs lvwb's bias correction: without it, the model gets "
                f"{percent(plain)} right. To apply it in your own program, see "
                "docs/reference/classify.md."
            )
