"""Works out the files that drift compares, and checks that they can be compared."""

from collections.abc import Sequence

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import with_quants
from lvwb_tui.analysis.drift.prompts import PROMPTS
from lvwb_tui.analysis.loadable import Loadable
from lvwb_tui.engines.base import Engine
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.errors import LvwbError, NoSuchQuant
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.models.choice import ModelChoice, names_a_server
from lvwb_tui.models.reference import resolve
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.plan import Plan
from lvwb_tui.run.model_slot import ModelSlot
from lvwb_tui.run.plans import model_choice, with_model

USUAL_QUANTS = "Q8_0,Q5_K_M,Q4_K_M,Q4_0"


def drift_plans(plan: Plan, others: Sequence[str]) -> tuple[Plan, list[Plan]]:
    """Return the reference's plan and the others'.

    The flags that choose weights are the reference's. Each quant is taken from the reference, and
    from every other model that is a repo or a folder.
    """
    plans = [with_model(plan, ModelChoice(reference=other)) for other in others]
    if any(names_a_server(model_choice(each)) for each in (plan, *plans)):
        raise LvwbError(
            "Drift needs the models' files, because a server does not say how likely a given "
            "text is.",
            "Name GGUF files, model folders or Hub repos.",
        )
    quants = plan.quant or ("" if others else USUAL_QUANTS)
    own = [replace(plan, quant=quants, backend="", dtype="")] if quants else []
    plans = [each if _is_one_file(each) else replace(each, quant=quants) for each in plans]
    return replace(plan, quant=""), with_quants([*own, *plans])


def open_reference(reference: Loadable, slot: ModelSlot) -> Engine:
    """Open the file that was named, or else the most exact one of its repo or folder."""
    plan = reference.plan
    if plan.quant or plan.backend == "hf" or plan.dtype or plan.base or _is_one_file(plan):
        return reference.load(slot)
    for quant in (*UNQUANTISED, "Q8_0"):
        try:
            reference.plan = replace(plan, quant=quant)
            return reference.load(slot)
        except NoSuchQuant:
            continue
    raise LvwbError(
        f"{plan.model} has no F16, BF16, F32 or Q8_0 file to measure drift from.",
        "Name the original model first, and this one after it.",
    )


def prompter_of(engine: Engine, name: str) -> Prompter:
    if not isinstance(prompter := getattr(engine, "prompter", None), Prompter):
        reason = engine.info.why_not("score text").rstrip(".")
        raise LvwbError(f"Drift cannot measure {name}: {reason}.", "Choose another model.")
    return prompter


def tokenizer_fingerprint(prompter: Prompter) -> str:
    """Hash the tokens and how they cut text, without special tokens, which uploaders rename."""
    vocabulary = prompter.vocabulary
    pieces = [
        b"" if vocabulary.is_control(token) else piece
        for token, piece in enumerate(vocabulary.pieces)
    ]
    return fingerprint(pieces, vocabulary.tokenize("\n\n  ".join(PROMPTS), special=False))


def _is_one_file(plan: Plan) -> bool:
    target = resolve(model_choice(plan))
    path = target.path
    return bool(target.file or (path and path.is_file() and path.suffix != ".safetensors"))
