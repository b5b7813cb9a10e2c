"""Works out how each track of one run stands against guessing, and what got in its way."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from lvwb_scorer.differences import beats_guessing
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import guessing_levels, share_right
from lvwb_tui.errors import LvwbError
from lvwb_tui.metrics import Interval
from lvwb_tui.naming import track_title
from lvwb_tui.records import Outcome, Prediction, TrackResult
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.registry import suite_of

# "level": any gain over guessing is shown to be small. "open": the questions do not tell.
# "measured": it has a score, such as a loss, and no level for guessing.
Kind = Literal["above", "level", "open", "measured", "unscored"]
_SMALL_GAIN = 0.05  # 5 points of a share, or 5% of another score
_WIDEST_RANGE = 0.2  # of the likely range
_NOTABLE_SHARE = 0.2  # of the replies
_FEWEST_LOST = 3  # fewer may be luck, unless they are all there is


@dataclass(frozen=True)
class Standing:
    name: str
    track: TrackResult
    kind: Kind
    guess: float | None = None
    # The commonest way in which replies gave no answer, if a notable share of them did so.
    obstacle: Outcome | None = None

    @property
    def title(self) -> str:
        return track_title(self.name)

    @property
    def interval(self) -> Interval:
        return self.track.interval(self.track.metric)

    @property
    def gain(self) -> float:
        """How much better than guessing it scores."""
        return self.track.metric.sign * ((self.track.score or 0) - (self.guess or 0))

    @property
    def is_rough(self) -> bool:
        """Whether its likely range is so wide that the score is only rough."""
        low, high = self.interval
        scored = self.kind != "unscored" and self.track.metric.is_share
        return scored and high - low > _WIDEST_RANGE

    @property
    def obstructed(self) -> int:
        """How many of its replies met the obstacle."""
        return _lost(self.track, self.obstacle) if self.obstacle else 0

    @property
    def is_blocked(self) -> bool:
        """Whether its score says more about the settings than about the model."""
        return self.kind != "above" and 2 * self.obstructed > self.track.n


def standings(run: LoadedRun) -> list[Standing]:
    return [standing_on(run, name) for name in run.result.tracks]


def standing_on(run: LoadedRun, name: str) -> Standing:
    track, obstacle = run.result.tracks[name], _obstacle(run, name)
    metric, (low, high) = track.metric, track.interval(track.metric)
    if track.score is None:
        return Standing(name, track, "unscored", obstacle=obstacle)
    guess = metric.guess
    # The paired test reads every stored item, which is slow and cannot overturn a clear case.
    in_doubt = guess is None or guess < track.score < guess + (high - low)
    units = _units(run, name) if metric.counts_right and in_doubt else []
    levels = _levels(run, units)
    if guess is None:  # an older release did not store it
        guess = fmean(levels) if levels else _baseline(track)
    if guess is None:
        return Standing(name, track, "measured", obstacle=obstacle)
    least, most = sorted(metric.sign * (end - guess) for end in (low, high))
    if levels:
        above = beats_guessing([share_right(unit, metric) for unit in units], levels)
    else:
        above = least > 1e-9  # Wilson's bound for no right answer is 0 only up to rounding
    small = _SMALL_GAIN * (1 if metric.is_share else abs(guess))
    kind: Kind = "above" if above else "level" if most <= small else "open"
    return Standing(name, track, kind, guess, obstacle)


def _units(run: LoadedRun, name: str) -> list[list[Prediction]]:
    return list(grouped(run.predictions_of(name), lambda p: f"{p.config}/{p.id}").values())


def _levels(run: LoadedRun, units: list[list[Prediction]]) -> list[float]:
    try:
        return guessing_levels(run, units) if units else []
    except LvwbError:  # the scores of a run with damaged items can still be judged
        return []


def _baseline(track: TrackResult) -> float | None:
    """Return the better of LvW-bench's two baselines, which never read the question."""
    if "Uniform" not in track.baselines:
        return None
    return max(score.value(track.metric) or 0 for score in track.baselines.values())


def _obstacle(run: LoadedRun, name: str) -> Outcome | None:
    track, suite = run.result.tracks[name], suite_of(run.result)
    outcomes: list[Outcome] = ["error", "unparsed"]
    if name in suite.budget_options or suite.budget_advice:  # elsewhere the limit is the test
        outcomes.append("out_of_budget")
    commonest = max(outcomes, key=lambda outcome: _lost(track, outcome))
    lost = _lost(track, commonest)
    notable = lost > _NOTABLE_SHARE * track.n and lost >= min(_FEWEST_LOST, track.n)
    return commonest if notable else None


def _lost(track: TrackResult, outcome: Outcome) -> int:
    return track.outcomes.get(outcome, track.errors if outcome == "error" else 0)
