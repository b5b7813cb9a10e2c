"""Says which of the models on an overview to use."""

import shlex
from collections.abc import Iterator, Sequence

from lvwb_tui.analysis.compare.costs import SMALLER, smaller_words
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, questions_to_settle
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.criterion import NOT_ACCURACY
from lvwb_tui.analysis.loaded_run import reference_to
from lvwb_tui.analysis.overview import ModelRow, Overview, overviews
from lvwb_tui.analysis.picks import Duel, Picks, pick, standings_of
from lvwb_tui.analysis.remarking import rankings_marked_alike
from lvwb_tui.analysis.verdicts.base import Bar, Step, Tone, Verdict
from lvwb_tui.analysis.verdicts.correction import needs_correction
from lvwb_tui.analysis.verdicts.judges import heeding_judges
from lvwb_tui.analysis.verdicts.more import more_step
from lvwb_tui.analysis.verdicts.pair_steps import FEW, choice_for_now
from lvwb_tui.analysis.verdicts.run_details import joined, obstacle_sentence
from lvwb_tui.analysis.verdicts.runs import run_verdict
from lvwb_tui.formatting import byte_size, counted
from lvwb_tui.naming import track_title
from lvwb_tui.store.results import SavedRun
from lvwb_tui.suites.registry import suite_of

NO_RUNS = Verdict(
    "No runs of yours yet.",
    "The scores below are those that LvW-bench published.",
    "unsure",
    steps=(Step("Pick a model and test it", "add", "lvwb tui"),),
)
_MOST_ASKED_AGAIN = 4

Choice = tuple[str, str, Tone]  # a verdict's lead, reason and tone


def overview_verdict(picks: Picks) -> Verdict:
    """Return the verdict on the overview that `pick` tested."""
    overview, duel = picks.overview, picks.deciding
    if overview.published:
        reason = "LvW-bench measured them on another machine, and lvwb has only the figures."
        return Verdict("These are published scores.", reason, "unsure")
    if len(overview.contenders) < 2:
        return run_verdict(picks.load((overview.contenders or overview.rows)[0].newest))
    (lead, reason, tone), more = _choice(picks, duel) if duel else _all_guess(picks)
    for_now = _for_now(picks)
    rival = duel.rival if duel else overview.contenders[1]
    cautions: list[str] = []
    for row in (picks.leader, rival):
        for entry in row.entries.values():
            cautions += needs_correction(entry.result, row.name)
        found = standings_of(row, overview, picks.load)
        if worst := max((s for s in found if s.obstacle), key=lambda s: s.obstructed, default=None):
            cautions.append(f"{row.name}: {obstacle_sentence(worst, named=len(found) > 1)}")
        if all(one.is_blocked for one in found):  # its scores tell of the settings, not of it
            lead, reason, tone = "These scores cannot rank the models.", cautions.pop(), "unsure"
            more = Step(f"Open the run of {row.name} to see what to change, and run it again.")
            for_now = None
            break
    verdict = Verdict(
        lead,
        reason,
        tone,
        bars=tuple(_bars(overview, (picks.leader, rival))),
        details=(*cautions, *_details(picks)),
        steps=tuple(filter(None, (for_now, more, *_steps(picks, rival)))),
    )
    return heeding_judges(verdict, (row.newest.result for row in (picks.leader, rival)))


def verdict_on_runs(runs: Sequence[SavedRun]) -> Verdict | None:
    """Return the verdict on some saved runs, or None unless all of them took one test."""
    own = [table for table in overviews(rankings_marked_alike(runs)) if not table.published]
    return overview_verdict(pick(own[0])) if len(own) == 1 else None


def _choice(picks: Picks, duel: Duel) -> tuple[Choice, Step | None]:
    leader, rival = picks.leader.name, duel.rival.name
    if duel.problem:
        return (f"{leader} and {rival} cannot be ranked.", duel.problem, "unsure"), None
    if duel.losses:
        reason = f"{leader} is ahead overall, but {rival} is better on {_titles(duel.losses)}."
        return ("It depends on the task.", reason, "unsure"), None
    if not duel.is_settled:
        return _too_close(picks, duel)
    if duel.is_as_good:
        return _as_good(picks, duel), None
    runner_up = ", the next best," if len(picks.duels) > 1 else ""
    reason = f"It beats {rival}{runner_up} on {_titles(duel.wins)}"
    if len(duel.wins) == 1:
        reason += f", {_scores(duel.wins[0])}"
    if still_open := duel.where("not enough evidence"):
        reason += f". On {_titles(still_open)} it is too close to call."
        return (f"Probably use {leader}.", reason, "unsure"), None
    return (f"Use {leader}.", f"{reason}.", "good"), None


def _as_good(picks: Picks, duel: Duel) -> Choice:
    leader, rival = picks.leader, duel.rival
    within = f"within {joined([t.metric.show_margin(DEFAULT_MARGIN) for t in duel.tracks])}"
    if not (leader.size and rival.size) or leader.size == rival.size:
        reason = f"Each is as good as the other, {within}."
        return f"Use {leader.name} or {rival.name}.", reason, "good"
    small, large = sorted((leader, rival), key=lambda row: row.size)
    sizes = f"{byte_size(small.size)} against {byte_size(large.size)}"
    reason = f"It is as good as {large.name}, {within}, and smaller: {sizes}."
    return f"Use {small.name}.", reason, "good"


def _too_close(picks: Picks, duel: Duel) -> tuple[Choice, Step | None]:
    """Tell of the undecided track that needs the fewest further questions."""
    still_open = duel.where("not enough evidence")
    needs = [
        (track, questions_to_settle(track.overall, track.metric) if track.paired else None)
        for track in still_open or duel.tracks
    ]
    track, wanted = min(needs, key=lambda need: (need[1] is None, need[0].both_guess, need[1] or 0))
    where = f" of {track.title}" if len(duel.tracks) > 1 else ""
    show = track.metric.show
    reason = (
        f"{picks.leader.name} scores {show(track.overall.b)} and {duel.rival.name} "
        f"{show(track.overall.a)} on {counted(track.overall.n, track.noun)}{where}."
    )
    if not (wanted and still_open):
        return ("Too close to call.", reason, "unsure"), None
    reason += f" About {wanted:,} more would probably settle it."
    rows = [picks.leader, *(doubt.rival for doubt in picks.doubts)]
    return ("Too close to call.", reason, "unsure"), _more(picks, rows, track.track, wanted)


def _for_now(picks: Picks) -> Step | None:
    """Name the leader as the choice for now, if every rival that may match it is larger."""
    size = picks.leader.size
    if not (size and picks.doubts) or any(d.problem or d.losses for d in picks.duels):
        return None
    nearest = min(doubt.rival.size for doubt in picks.doubts)
    if picks.smallest or nearest < SMALLER * size:
        return None
    return choice_for_now(picks.leader.name, smaller_words(size, nearest))


def _all_guess(picks: Picks) -> tuple[Choice, Step | None]:
    rows, columns = picks.overview.contenders, picks.overview.judged
    asked = sum(column.ranking.n for column in columns)
    who = "Neither model" if len(rows) == 2 else f"None of the {len(rows)} models"
    largest = max(columns, key=lambda column: column.ranking.n)
    if largest.ranking.n < FEW:
        reason = f"These {counted(asked, 'question')} are too few to rank them."
        entry = picks.leader.entries[largest.track]
        count = suite_of(entry.result).hooks().count_units  # a case holds several questions
        units = sum(count(entry.track, name) for name in entry.track.per_config)
        more = _more(picks, rows, largest.track, round(units * (2 * FEW / entry.track.n - 1)))
        return (f"{who} is shown to beat guessing yet.", reason, "unsure"), more
    reason = f"So these {counted(asked, 'question')} cannot rank them."
    advice = Step("Try a larger model, or questions that are closer to your own task.")
    return (f"{who} is shown to beat guessing here.", reason, "bad"), advice


def _more(picks: Picks, rows: Sequence[ModelRow], track: str, questions: int) -> Step | None:
    runs = [picks.load(row.entries[track]) for row in rows[:_MOST_ASKED_AGAIN]]
    return more_step(runs, track, questions)


def _steps(picks: Picks, rival: ModelRow) -> Iterator[Step]:
    track = picks.overview.judged[0].track
    runs = [reference_to(picks.load(row.entries[track])) for row in (rival, picks.leader)]
    which = "the two" if picks.deciding or len(picks.overview.rows) == 2 else "the top two"
    yield Step(f"Compare {which}", "compare", shlex.join(["lvwb", "compare", *runs]))


def _details(picks: Picks) -> Iterator[str]:
    overview = picks.overview
    if picks.guessed and picks.duels:
        tracks = joined([track_title(column.track) for column in picks.guessed])
        yield f"No model is shown to beat guessing on {tracks}."
    counts_right = all(column.metric.counts_right for column in overview.judged)
    if picks.duels and counts_right and (picks.leader.overall(overview.judged) or 0) < 0.5:
        yield f"Even {picks.leader.name} gets most of these questions wrong."
    if others := [duel.rival.name for duel in picks.doubts[1:]]:
        yield f"{picks.leader.name} is not shown to beat {joined(others)} either."
    if picks.smallest and picks.smallest is not picks.deciding:
        yield f"{picks.smallest.rival.name} is as good as {picks.leader.name}, and smaller."
    if any(track.by_loss for duel in picks.duels for track in duel.tracks):
        yield NOT_ACCURACY
    if apart := len(overview.rows) - len(overview.contenders):
        yield (
            f"The verdict leaves out {counted(apart, 'model')} with a missing score, or with "
            "training on these tasks."
        )


def _bars(overview: Overview, rows: Sequence[ModelRow]) -> Iterator[Bar]:
    for column in overview.judged:
        for row in rows:
            interval = row.entries[column.track].track.interval(column.metric)
            note = track_title(column.track)
            yield Bar(
                row.name, column.metric, row.value(column), interval, column.guess, note, True
            )


def _scores(track: TrackComparison) -> str:
    ours, theirs = (track.metric.show(value) for value in (track.overall.b, track.overall.a))
    what = "" if track.metric.counts_right else f" {track.metric.phrase}"
    return f"{ours} to {theirs}{what} on {counted(track.overall.n, track.noun)}"


def _titles(tracks: Sequence[TrackComparison]) -> str:
    return joined([track.title for track in tracks])
