"""Works out what to do after measuring drift."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.plan import DEFAULTS, command_line, shell_line
from lvwb_tui.run.plans import model_choice, with_model

if TYPE_CHECKING:
    from lvwb_tui.analysis.drift.summary import DriftSummary, File


def score_step(file: "File") -> Step:
    plan = file.plan and with_model(DEFAULTS, model_choice(file.plan))
    text = f"Score {file.short}, to see how often it is right"
    return Step(text, command=command_line(plan) if plan else "")


def more_text_step(found: "DriftSummary") -> Step:
    plan = found.reference.plan
    if limit := found.corpus.higher_limit:
        text, flags = "Measure on more text to settle it", ["--limit", str(limit)]
        for name in ("data", "columns", "data_options"):
            if (value := getattr(plan or DEFAULTS, name)) != getattr(DEFAULTS, name):
                flags += [f"--{name.replace('_', '-')}", value]
    else:
        text = (
            "All of this text was used, so a higher --limit adds nothing. To settle it, "
            "measure on a longer text of your own"
        )
        flags = ["--data", "YOUR-TEXT.txt"]
    if found.limits.max_kl:
        flags += ["--max-kl", f"{found.limits.max_kl:g}"]
    if found.limits.max_size:
        flags += ["--max-size", f"{found.limits.max_size}B"]
    if found.top_tokens is None:
        flags.append("--exact")
    return Step(text, command=shell_line(["lvwb", "drift", *_files(found), *flags]))


def _files(found: "DriftSummary") -> list[str]:
    """Name the files as quants of one model where they are, and else by their paths."""
    files, reference = [one.file for one in found.measured], found.reference.plan
    if reference:
        quants = [file.plan.quant for file in files if file.plan]
        plans = [replace(reference, quant=quant) for quant in quants]
        plain = not (reference.revision or reference.subfolder or reference.base)
        exact = reference.quant in UNQUANTISED  # which drift finds again by itself
        if plain and exact and all(quants) and plans == [file.plan for file in files]:
            return [reference.model, "--quant", ",".join(quants)]
    return [found.reference.path, *(file.path for file in files)]
