"""Says which file to take by its drift from the original."""

from typing import TYPE_CHECKING

from lvwb_tui.analysis.verdicts.base import Bar, Step, Tone, Verdict
from lvwb_tui.analysis.verdicts.drift_steps import more_text_step, score_step
from lvwb_tui.charts import overlap
from lvwb_tui.formatting import byte_size, counted, percent
from lvwb_tui.metrics import Metric

if TYPE_CHECKING:
    from lvwb_tui.analysis.drift.summary import DriftSummary, Measured

KL = Metric(key="kl", title="KL", format="significant", lower_is_better=True)
NOT_ACCURACY = "Drift says how differently a file behaves, and not how often it is right."


def drift_verdict(found: "DriftSummary") -> Verdict:
    def verdict(lead: str, reason: str, tone: Tone, *details: str, step: Step | None) -> Verdict:
        bars = (_bar(found, one) for one in sorted(found.measured, key=lambda one: one.kl))
        path = found.recommended.file.path if found.recommended else ""
        caution = NOT_ACCURACY if found.measured else ""
        said = tuple(filter(None, (*details, caution, path and f"The file is {path}")))
        return Verdict(lead, reason, tone, tuple(bars), said, (step,) if step else ())

    if not found.final:
        done = f"{len(found.measured)} of {counted(len(found.files), 'file')} measured so far."
        return verdict("Measuring drift.", done, "unsure", step=None)
    if not found.measured:
        return verdict("No file could be measured.", "", "bad", step=None)
    if not (best := found.recommended):
        lead, reason, advice = _why_none(found)
        return verdict(lead, reason, "bad", step=Step(advice))
    limits, doubt = found.limits, _doubt(found, best)
    room = f" of at most {byte_size(limits.max_size)}" if limits.max_size else ""
    why = f"of the files{room}, it stays closest to the original"
    if limits.kl is not None:
        why = f"it is the smallest file{room} that stays close to the original"
    size = byte_size(best.file.size)
    reason = f"At {size}, {why}." if limits.kl is not None else f"It takes {size}, and {why}."
    limit = "" if limits.kl is None else f", within the limit of {limits.kl:g}"
    figures = (
        f"Its drift (KL) is {best.kl:.2g}{limit}, and it picks the same next token "
        f"{percent(best.drift.same_top.value)} of the time."
    )
    return verdict(
        f"{'Probably use' if doubt else 'Use'} {best.file.short}.",
        reason,
        "unsure" if doubt else "good",
        figures,
        doubt,
        step=more_text_step(found) if doubt else score_step(best.file),
    )


def _bar(found: "DriftSummary", one: "Measured") -> Bar:
    most, remark = found.limits.kl, ""
    if one is found.recommended:
        remark = ", use this"
    elif one not in found.fitting:
        remark = ", too large"
    elif most is not None and one.kl > most:
        remark = ", near the limit" if one.drift.kl.low <= most else ", drifts too far"
    note = f"{byte_size(one.file.size)}{remark}"
    return Bar(one.file.short, KL, one.kl, one.drift.kl[1:], note=note, is_model=True)


def _why_none(found: "DriftSummary") -> tuple[str, str, str]:
    most_size, fitting = found.limits.max_size, found.fitting
    if most_size and not fitting:
        smallest = min((m.file for m in found.measured), key=lambda file: file.size)
        return (
            f"No file fits in {byte_size(most_size)}.",
            f"The smallest is {smallest.short}, at {byte_size(smallest.size)}.",
            "Try a smaller quant or a smaller model.",
        )
    closest = min(fitting, key=lambda m: m.kl)
    room = f" of at most {byte_size(most_size)}" if most_size else ""
    return (
        f"Every file{room} drifts too far.",
        f"The closest is {closest.file.short}, with a KL of {closest.kl:.2g} against a limit of "
        f"{found.limits.kl:g}.",
        "Keep the original, try a larger quant, or accept more drift with --max-kl.",
    )


def _doubt(found: "DriftSummary", best: "Measured") -> str:
    """Say so if more text could change the choice."""
    others = [m for m in found.fitting if m is not best]
    if (most := found.limits.kl) is None:
        if rival := next((m for m in others if overlap(m.drift.kl[1:], best.drift.kl[1:])), None):
            return f"{rival.file.short} may be as close, since their likely ranges overlap."
        return ""
    if best.drift.kl.high > most:
        return "Its likely range reaches past the limit, so it may lie just outside."
    smaller = [m for m in others if m.file.size < best.file.size]
    if near := next((m for m in smaller if m.drift.kl.low <= most), None):
        return f"{near.file.short} is smaller, and may lie just within the limit."
    return ""
