"""Reads the load that a performance case describes."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from lvwb_tui.plan import MAX_PARALLEL

PERFORMANCE = "performance"


class LoadKeys(Struct, frozen=True):
    concurrency: Annotated[int, Meta(ge=1, le=MAX_PARALLEL)] = 1
    target_tokens: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    base_prompt: str = ""
    expected_correct: str | int = ""
    prompt_template: Literal["", "context_scaling"] = ""


LOAD_KEYS = (*LoadKeys.__struct_fields__, "stream")  # every timed reply is streamed


def load_faults(metadata: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each key that keeps a case from being timed, and what is wrong with it."""
    for field in msgspec.structs.fields(LoadKeys):
        try:
            msgspec.convert(metadata.get(field.name, field.default), field.type)
        except msgspec.ValidationError as error:
            yield field.name, f"is wrong: {str(error).replace('`', '')}"
