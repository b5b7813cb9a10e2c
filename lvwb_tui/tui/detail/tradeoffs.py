"""A run's accuracy against speed and size, among the other runs of its board."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lvwb_tui.formatting import byte_size, figure
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.tui.detail.charts import MARKS, Kind, Point
from lvwb_tui.tui.results.boards import entry_key

_KIND_NAMES = {"this": "this", "other": "others", "specialist": "specialist", "published": "ref"}


@dataclass(frozen=True)
class Tradeoff:
    title: str
    points: list[Point]
    label: Callable[[float], str]
    missing: str  # why there are no points
    note: str = ""

    @property
    def legend(self) -> str:
        kinds = [kind for kind in reversed(MARKS) if any(p.kind == kind for p in self.points)]
        marks = " ".join(f"{MARKS[kind][0]} {_KIND_NAMES[kind]}" for kind in kinds)
        return " · ".join(filter(None, (marks, self.note)))


def tradeoffs(entry: Entry, ranking: Ranking | None) -> Iterator[Tradeoff]:
    """Speeds from different machines never share a chart."""
    careful = ranking.careful if ranking else True
    score = entry.track.score_title or "Accuracy"
    rows = ranking.rows if ranking else ()
    runs = [entry, *(row.entry for row in rows if entry_key(row.entry) != entry_key(entry))]

    def points(among: Sequence[Entry], value: Callable[[Entry], float | None]) -> list[Point]:
        return [
            Point(x, run.track.share_right(careful=careful), _kind(run, entry))
            for run in among
            if (x := value(run)) and x > 0 and not run.track.unscored
        ]

    in_tokens = any(run.track.tokens_per_second for run in runs)
    what = "speed" if in_tokens else "p50 time"

    def speed(run: Entry) -> float | None:
        return run.track.tokens_per_second if in_tokens else run.track.p50_ms

    def label(value: float) -> str:
        return f"{value:,.{1 if value < 100 else 0}f} tok/s" if in_tokens else figure(value, "ms")

    untimed = "Reused replies are not timed. Press 2, set Ask afresh to yes, and run it again."
    published = [run for run in runs if run.origin == "published"]
    if entry.origin != "published":
        same = [run for run in runs if _machine(run) == _machine(entry)]
        elsewhere = len(runs) - len(same) - len(published)
        notes = ["" if speed(entry) else "this run untimed"]
        notes.append(f"{elsewhere} timed elsewhere" if elsewhere else "")
        note = " · ".join(filter(None, notes))
        yield Tradeoff(f"{score} by {what}", points(same, speed), label, untimed, note)
    sizes = points(runs, lambda run: run.result.model.size_bytes)
    yield Tradeoff(
        f"{score} by size",
        sizes,
        byte_size,
        "No run records its size. Press v for the other views.",
    )
    if published:
        title = f"By {what}, other machine"
        yield Tradeoff(
            title,
            points(published, speed),
            label,
            "No speed was published. Press t for another track.",
        )


def _machine(run: Entry) -> tuple[str | None, ...]:
    return run.origin, *map(run.result.system.get, ("os", "arch", "processor", "cpus"))


def _kind(run: Entry, chosen: Entry) -> Kind:
    if run is chosen:
        return "this"
    if run.specialist:
        return "specialist"
    return "published" if run.origin == "published" else "other"
