"""The errors that several steps of a conversion raise."""

from pathlib import Path

from lvwb_tui.errors import LvwbError, NotConvertible

FETCH_AGAIN = "Download or export the model again."
LFS_SIGNATURE = b"version https://git-lfs"


def unsupported(reason: str) -> LvwbError:
    return NotConvertible(
        f"This model cannot be converted faithfully: {reason}.",
        "Use a GGUF of the model instead.",
    )


def is_an_adapter() -> LvwbError:
    return NotConvertible(
        "This is an adapter (LoRA or the like), not a whole model.",
        "Merge it into its base model, save the result to a new folder, and give that folder.",
    )


def no_tokenizer_json(where: Path | str) -> LvwbError:
    return NotConvertible(
        f"{where} has no tokenizer.json, and conversion needs one.",
        "Save a fast tokenizer beside the weights, or use a GGUF of the model.",
    )


def damaged(path: Path | str, fault: str) -> LvwbError:
    return LvwbError(f"{path} {fault}.", FETCH_AGAIN)


def unreadable(path: Path, error: OSError) -> LvwbError:
    return LvwbError(
        f"{path} cannot be read ({error.strerror or error}).",
        "Check that it exists and that you may read it.",
    )


def lfs_pointer(path: Path) -> LvwbError:
    return LvwbError(
        f"{path} is a Git LFS pointer, not the file itself.",
        "Run `git lfs pull` in that folder, or give the model's Hub id.",
    )
