"""Fits upstream's results, which know nothing of boards, to the leaderboard."""

from functools import cache

import msgspec
from msgspec.structs import replace

from lvwb_tui import official
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.paths import bundled
from lvwb_tui.records import Board, Result, Score, TrackResult

PUBLISHED_BOARD = "published"


def completed(result: Result) -> Result:
    names = [name for name in official.TRACKS if name in result.tracks]
    names += [name for name in result.tracks if name not in names]
    return replace(result, tracks={name: _completed_track(result, name) for name in names})


@cache
def published_results() -> tuple[Result, ...]:
    published = msgspec.json.decode(bundled("results/published.json").read_bytes())
    decisions = sum(official.STANDARD_COUNTS["decide"].values())
    baselines = {name: Score(n=decisions, **row) for name, row in published["reference"].items()}
    results = []
    for run in published["runs"]:
        engine = {"engine": run["engine"]} if run.get("engine") else {}
        shared = {key: published[key] for key in ("bench", "bench_version")}
        fields = run | shared | {"system": published["system"] | engine}
        result = completed(msgspec.convert(fields, Result))
        if decide := result.tracks.get("decide"):
            result.tracks["decide"] = replace(decide, baselines=baselines)
        results.append(result)
    return tuple(results)


def _completed_track(result: Result, name: str) -> TrackResult:
    track = result.tracks[name]
    standard = official.STANDARD_COUNTS.get(name, {})
    order = [config for config in standard if config in track.per_config]
    per_config = {config: track.per_config[config] for config in order} | track.per_config
    counts = {config: score.n for config, score in per_config.items()}
    usual_seed = result.seed in official.PUBLISHED_SEEDS
    if (
        (result.bench, result.bench_version) == (official.BENCH, official.BENCH_VERSION)
        and result.profile == "standard"
        and usual_seed
        and counts == standard
        and track.n == sum(counts.values())
    ):
        board = Board(id=PUBLISHED_BOARD, title=official.STANDARD_BOARD_TITLE, official=True)
    else:
        seed = 0 if usual_seed else result.seed
        board = Board(
            id=fingerprint("imported", name, result.bench_version, seed, counts, length=12),
            title=f"imported · {result.profile}" + (f" · seed {seed}" if seed else ""),
        )
    columns = official.columns(name, per_config)
    return replace(track, per_config=per_config, board=board, columns=columns)
