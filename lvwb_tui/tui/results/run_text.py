"""Describes one run: its score, outcomes, caveats and provenance."""

from collections.abc import Iterator
from pathlib import Path

from textual.content import Content

from lvwb_tui.formatting import (
    byte_size,
    duration,
    not_applicable_lines,
    one_line,
    parameter_count,
    percent,
)
from lvwb_tui.records import Result, TrackResult
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.store.results import created_at
from lvwb_tui.store.tables import plain_title, track_figures
from lvwb_tui.store.wording import readable_title
from lvwb_tui.tui.text import MUTED, OUTCOME_SIGNS, OUTCOME_STYLES, WARN, text

_ORIGINS = {
    "local": "",
    "published": "Published by LvW-bench, with speeds from another machine.",
    "unverified": "Unverified: an imported file, whose questions and settings lvwb cannot check.",
}


def outcome_line(track: TrackResult) -> Content:
    if not track.outcomes:
        errors = f", {track.errors:,} with an error" if track.errors else ""
        right = round(track.accuracy * track.n)
        return text(f"{right:,} of {track.n:,} right{errors}")
    parts = [
        text(
            (
                f"{OUTCOME_SIGNS.get(name, '·')} {count:,} {name.replace('_', ' ')}",
                OUTCOME_STYLES.get(name, ""),
            )
        )
        for name, count in track.outcomes.items()
        if count
    ]
    if track.reused:
        parts.append(text((f"{track.reused:,} reused", MUTED)))
    return Content("  ").join(parts)


def caveat_lines(entry: Entry, track: str = "") -> Iterator[tuple[str, str]]:
    """Yield a run's warnings. Those of its track start with `track`, if that is given."""
    own = (f"{track}: {warning}" if track else warning for warning in entry.track.warnings)
    for warning in (*own, *entry.result.warnings):
        yield f"! {warning}", WARN
    if origin := _ORIGINS[entry.origin]:
        yield origin, MUTED
    for line in not_applicable_lines(entry.result.not_applicable):
        yield line, MUTED


def figures_line(track: TrackResult) -> Content:
    figures = [pair for pair in track_figures(track, title=plain_title) if pair[1] != "0"]
    if track.label_mass is not None:
        figures.append(("Label mass", percent(track.label_mass)))
    figures += [(f"T {one_line(kind)}", f"{t:.2f}") for kind, t in track.temperatures.items()]
    return Content("  ").join(text((f"{name} ", MUTED), value) for name, value in figures)


def provenance(entry: Entry) -> dict[str, dict[str, str]]:
    """Return sections of names and values, without what the file does not record."""
    result, track, model = entry.result, entry.track, entry.result.model
    data = result.data
    sections = {
        "Run": _run_facts(result, entry.path),
        "Model": {
            "label": model.label,
            "given as": model.input,
            "repo": model.repo,
            "commit": model.sha,
            "file": model.file,
            "SHA-256": model.file_sha256,
            "converted from": model.converted_from,
            "format": f"{model.format} {model.quant}".strip(),
            "parameters": parameter_count(int(model.params))
            if model.params.isdecimal()
            else model.params,
            "size": byte_size(model.size_bytes) if model.size_bytes else "",
            "backend": model.backend,
        },
        "Data": {
            "name": f"{data.name} ({data.source})" if data else "not recorded",
            "revision": data.revision if data else "",
            "fingerprint": data.fingerprint if data else "",
            "board": f"{readable_title(track.board, result)} #{track.board.id}"
            if track.board
            else "",
        },
        "Cost": {
            "this track": duration(track.wall_seconds) if track.wall_seconds else "",
            "loading": f"{result.load_seconds:.1f}s" if result.load_seconds else "",
            "peak memory": byte_size(result.peak_memory_bytes) if result.peak_memory_bytes else "",
        },
        "Settings": {name: str(value) for name, value in result.settings.items()},
        "Machine": result.system,
    }
    return {
        title: {name: value for name, value in facts.items() if value}
        for title, facts in sections.items()
        if any(facts.values())
    }


def _run_facts(result: Result, path: Path | None) -> dict[str, str]:
    return {
        "name": result.name,
        "id": result.run_id,
        "started": f"{created_at(result):%Y-%m-%d %H:%M:%S} UTC",
        "protocol": result.bench_version,
        "suite": result.suite,
        "profile": result.profile,
        "mode": result.mode,
        "seed": str(result.seed),
        "notes": result.notes,
        "file": str(path) if path else "none: lvwb has only the published figures",
    }
