"""Turns what the user named into a checked GGUF on this disk."""

from dataclasses import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.hub import HubUnavailable
from lvwb_tui.models.choice import ModelChoice, ReadyModel
from lvwb_tui.models.gguf_header import check_gguf, gguf_parts
from lvwb_tui.models.hashing import content_sha256
from lvwb_tui.models.locate import Weights, check_requantisable, locate
from lvwb_tui.models.projectors import find_projector
from lvwb_tui.models.reference import resolve
from lvwb_tui.models.selection import quant_in_name
from lvwb_tui.progress import Progress, no_progress


def prepare_model(
    choice: ModelChoice, progress: Progress = no_progress, *, with_projector: bool = False
) -> ReadyModel:
    """Download, convert and quantise a model as needed. Each step is cached.

    Its projector is prepared too if the choice names one, or `with_projector` if it has one.
    """
    target = resolve(choice)
    weights = locate(target, progress)
    runnable, converted_from = _as_gguf(weights, target.quant, progress)
    header = check_gguf(runnable.path)
    parts = gguf_parts(runnable.path)
    projector, problem = None, ""
    if with_projector or choice.mmproj:
        try:
            projector = find_projector(choice.mmproj, target, weights, header.width, progress)
        except LvwbError as error:
            if choice.mmproj or isinstance(error, HubUnavailable):
                raise
            problem = str(error)  # the run's tasks without pictures can still be answered
    return ReadyModel(
        path=parts[0],
        label=f"{weights.name} · GGUF {runnable.quant}".rstrip(),
        input=target.input,
        repo=target.repo,
        sha=weights.commit,
        file=weights.file,
        quant=runnable.quant,
        size_bytes=sum(part.stat().st_size for part in parts),
        file_sha256=content_sha256(parts, progress),
        params=header.params,
        layers=header.layers,
        width=header.width,
        converted_from=converted_from,
        decision_type=str(header.metadata.get(f"{header.architecture}.decision.type", "")),
        projector=projector,
        projector_problem=problem,
    )


def _as_gguf(weights: Weights, wanted: str, progress: Progress) -> tuple[Weights, str]:
    """Return the weights in the wanted quant, and what they were made from, if anything."""
    if weights.is_safetensors:
        from lvwb_tui.models.convert import check_quant, convert_safetensors

        quant = check_quant(wanted or "F16")
        path = convert_safetensors(weights.path, quant, progress)
        return replace(weights, path=path, quant=quant), "safetensors"
    stored = check_gguf(weights.path).quant
    has = weights.quant or stored
    if not wanted or (has and has == quant_in_name(wanted)):
        return replace(weights, quant=has), ""
    if stored == wanted:
        return replace(weights, quant=stored), ""
    check_requantisable(weights.file, stored or has, wanted)
    from lvwb_tui.models.convert import check_quant, quantise_gguf

    quant = check_quant(wanted)
    path = quantise_gguf(weights.path, quant, progress)
    return replace(weights, path=path, quant=quant), stored or has
