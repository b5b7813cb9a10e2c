"""Says which of two runs to use. Its lead is unhedged only where the gates of `compare` agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.costs import cheaper
from lvwb_tui.analysis.compare.paired import margin_unit
from lvwb_tui.analysis.compare.strict import gaps_in_evidence
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.criterion import INSTEAD, NOT_ACCURACY
from lvwb_tui.analysis.verdicts.base import Bar, Tone, Verdict
from lvwb_tui.analysis.verdicts.correction import needs_correction
from lvwb_tui.analysis.verdicts.judges import heeding_judges
from lvwb_tui.analysis.verdicts.pair_steps import FEW, next_steps, track_to_settle
from lvwb_tui.analysis.verdicts.pictures import picture_tracks, seeing_side
from lvwb_tui.analysis.verdicts.run_details import joined, obstacle_sentence
from lvwb_tui.analysis.verdicts.standing import standing_on
from lvwb_tui.analysis.verdicts.study_words import luck_line
from lvwb_tui.formatting import counted

_LEVEL = "They are level"


class Choice(NamedTuple):
    """The first line of a verdict, and what it rests on."""

    lead: str
    reason: str
    tone: Tone
    told: Sequence[TrackComparison] = ()  # the tracks whose figures it gives


def comparison_verdict(found: Comparison) -> Verdict:
    choice = choice_between(found)
    verdict = Verdict(
        choice.lead,
        choice.reason,
        choice.tone,
        bars=tuple(_bars(found)),
        details=tuple(line for line in _details(found, choice) if line not in choice.reason),
        steps=next_steps(found),
    )
    return heeding_judges(verdict, (found.a.result, found.b.result))


def comparison_sentence(found: Comparison) -> str:
    """Return the first line and the details as one text, for JSON and Python callers."""
    choice = choice_between(found)
    details = (line for line in _details(found, choice) if line not in choice.reason)
    return " ".join([choice.lead, choice.reason, *details])


def choice_between(found: Comparison) -> Choice:
    judged = [track for track in found.tracks if track.overall.verdict != "no verdict"]
    decided = [track for track in judged if track.winner is not None]
    if found.same_run:
        return Choice("These are the same run.", "Name two different runs.", "unsure")
    if found.lost_too_many:
        worst = max(found.losses, key=lambda losses: losses.suspect)
        return Choice("Errors spoil this comparison.", worst.sentence(found.names), "bad")
    if not judged:
        return Choice("These runs cannot be ranked.", found.criterion.why, "unsure")
    if all(_blocked(found, track) for track in judged):
        reason = f"{_blocked(found, judged[0])[0]} That tells of the settings more than the model."
        return Choice("These scores cannot rank the models.", reason, "unsure")
    if (side := seeing_side(found)) is not None:
        return _against_blank(found, side)
    if len({track.winner for track in decided}) > 1:
        return _mixed(found, decided)
    if decided:
        return _one_is_better(found, decided)
    if all(track.both_guess for track in judged):
        return _both_guess(judged)
    if all(track.overall.verdict == "equivalent" for track in judged):
        return _as_good(found, judged)
    return _too_close(found)


def _against_blank(found: Comparison, side: int) -> Choice:
    """Say whether a model does better with its pictures than with blank ones."""
    tracks = picture_tracks(found)
    won, lost = ([track for track in tracks if track.winner == s] for s in (side, 1 - side))
    track = max(won or lost or tracks, key=lambda track: track.overall.n)
    scores = track.overall.a, track.overall.b
    real, blank = (track.metric.show(scores[s]) for s in (side, 1 - side))
    where = f" of {track.title}" if len(found.tracks) > 1 else ""
    reason = f"It scores {real} with them and {blank} with blank ones, on {_count(track)}{where}."
    if won and not lost:
        return Choice("The model really uses the pictures.", reason, "good", [track])
    if won:
        reason = f"They help on {_titles(won)}, and harm on {_titles(lost)}."
        return Choice("The pictures help only on some tracks.", reason, "unsure")
    if lost:
        return Choice("The model does worse with the pictures.", reason, "bad", [track])
    if all(track.overall.verdict == "equivalent" for track in tracks):
        return Choice("The pictures do not help this model.", reason, "bad", [track])
    return Choice("The model is not shown to use the pictures yet.", reason, "unsure", [track])


def _mixed(found: Comparison, decided: Sequence[TrackComparison]) -> Choice:
    a, b = (_titles([track for track in decided if track.winner == side]) for side in (0, 1))
    reason = f"{found.names[0]} is better on {a}, and {found.names[1]} on {b}."
    return Choice("It depends on the task.", reason, "unsure")


def _one_is_better(found: Comparison, won: Sequence[TrackComparison]) -> Choice:
    side = won[0].leader
    winner, loser = found.names[side], found.names[1 - side]
    told = won if len(won) == 1 else ()
    how = "has a lower loss than" if all(track.by_loss for track in won) else "beats"
    if told:
        beats = f"{how} {loser} on {won[0].title}, {_scores(won[0])} on {_count(won[0])}"
    else:
        beats = f"{how} {loser} on {_titles(won)}"
    if all(track.both_guess for track in won):
        where = "here" if len(won) == len(found.tracks) else "there"
        reason = f"It {beats}. Neither is shown to beat guessing {where}."
        return Choice(f"{winner} is ahead, but may only be guessing.", reason, "unsure", told)
    still_open = [track for track in found.tracks if track.is_open]
    if still_open:
        verb = "is" if len(still_open) == 1 else "are"
        reason = f"It {beats}. {_titles(still_open)} {verb} still too close to call."
        return Choice(f"Probably use {winner}.", reason, "unsure", told)
    if _is_incomplete(found):
        return Choice(f"Probably use {winner}.", f"It {beats}.", "unsure", told)
    return Choice(f"Use {winner}.", f"It {beats}.", "good", told)


def _both_guess(tracks: Sequence[TrackComparison]) -> Choice:
    if max(track.overall.n for track in tracks) < FEW:
        reason = f"These {_total(tracks)} are too few to rank them."
        return Choice("Neither is shown to beat guessing yet.", reason, "unsure")
    reason = f"So these {_total(tracks)} cannot rank them."
    return Choice("Neither is shown to beat guessing here.", reason, "bad")


def _as_good(found: Comparison, tracks: Sequence[TrackComparison]) -> Choice:
    margins = joined(sorted({track.metric.show_margin(found.margin) for track in tracks}))
    within = f"within {margins} on {_total(tracks)}"
    if _is_incomplete(found):
        reason = f"They are {within}, but that is not the whole comparison."
        return Choice("As good, as far as they can be compared.", reason, "unsure")
    if not (saving := cheaper(found)):
        return Choice("Use either.", f"Each is as good as the other, {within}.", "good")
    name, other = found.names[saving.side], found.names[1 - saving.side]
    return Choice(f"Use {name}.", f"It is as good as {other}, {within}, and {saving.how}.", "good")


def _too_close(found: Comparison) -> Choice:
    track, more = track_to_settle(found)
    where = f" of {track.title}" if len(found.tracks) > 1 else ""
    reason = f"{_standing(found, track)} on {_count(track)}{where}."
    if more:
        reason += f" About {more:,} more would probably settle it."
    elif track.paired:
        reason += " No practical number of questions would settle it at this margin."
    return Choice("Too close to call.", reason, "unsure", [track])


def _is_incomplete(found: Comparison) -> bool:
    unjudged = any(track.overall.verdict == "no verdict" for track in found.tracks)
    blocked = any(_blocked(found, track) for track in found.tracks)
    return unjudged or blocked or bool(gaps_in_evidence(found))


def _blocked(found: Comparison, track: TrackComparison) -> list[str]:
    """Tell of each run whose replies on a track were mostly cut off or could not be read."""
    names = track.track.split(" → ")
    return [
        f"For {label} on {standing.title}, {obstacle_sentence(standing, named=False)}"
        for run, label, name in zip(
            (found.a, found.b), found.names, (names[0], names[-1]), strict=True
        )
        if not track.by_loss and (standing := standing_on(run, name)).is_blocked
        if standing.obstacle != "error"  # errors have their own sentence
    ]


def _details(found: Comparison, choice: Choice) -> Iterator[str]:
    for track in found.tracks:
        told = any(track is other for other in choice.told)
        if told or not (track.both_guess and track.is_open):  # a gap between guesses says nothing
            luck = luck_line(track.overall, track.unit)
            yield f"{_track_line(found, track, told=told)} {luck}".rstrip()
    for run, name in zip((found.a, found.b), found.names, strict=True):
        yield from needs_correction(run.result, name)
    yield from _guessing_lines(found)
    yield from (line for track in found.tracks for line in _blocked(found, track))
    if not found.same_run:
        yield from gaps_in_evidence(found)
    if found.criterion.by is None:
        yield INSTEAD
    elif any(track.by_loss for track in found.tracks):
        yield NOT_ACCURACY


def _track_line(found: Comparison, track: TrackComparison, *, told: bool) -> str:
    gap, metric = track.overall, track.metric
    turn = 1 if track.leader else -1
    ends = sorted(end * turn * metric.sign for end in gap.interval)
    likely = f"{metric.show_gap_interval((ends[0], ends[1]))} {metric.gap_unit}"
    if gap.verdict == "no verdict":
        a, b = (metric.show(value) for value in (gap.a, gap.b))
        return (
            f"On {track.title}, the loss is {a} for {found.names[0]} and {b} for {found.names[1]}."
        )
    if told:
        return f"The likely range of the {'lead' if gap.difference else 'gap'} is {likely}."
    ending = {
        "equivalent": ", so each is as good as the other",
        "not enough evidence": ", which is too close to call",
    }.get(gap.verdict, "")
    standing = _standing(found, track).replace(_LEVEL, _LEVEL.lower())
    return f"On {track.title}, {standing} (likely range {likely}){ending}."


def _guessing_lines(found: Comparison) -> Iterator[str]:
    lines = {
        (False, False): "Neither is",
        (False, True): f"{found.names[0]} is not",
        (True, False): f"{found.names[1]} is not",
    }
    for beat, who in lines.items():
        if tracks := [track for track in found.tracks if track.beat_guessing == beat]:
            places = [f"{t.title} ({t.metric.show(t.chance)})" for t in tracks]
            yield f"{who} shown to beat guessing on {joined(places)}."


def _bars(found: Comparison) -> Iterator[Bar]:
    for track in found.tracks:
        guess = track.metric.guess if track.chance is None else track.chance
        lower = ", lower is better" if track.metric.lower_is_better else ""
        notes = (
            f"{track.title}, {_count(track)}",
            f"guessing {track.metric.show(guess)}"
            if guess is not None
            else track.metric.phrase + lower,
        )
        if len(found.tracks) > 1:
            notes = notes[0], f"{track.title}, {notes[1]}"
        scores = track.overall.a, track.overall.b
        for name, score, interval, note in zip(
            found.names, scores, track.intervals, notes, strict=True
        ):
            yield Bar(name, track.metric, score, interval, guess, note, is_model=True)


def _standing(found: Comparison, track: TrackComparison) -> str:
    gap, metric = track.overall, track.metric
    size = f"{100 * abs(gap.difference) / margin_unit(metric, gap.a, gap.b):.1f}"
    if size == "0.0":
        return _LEVEL
    unit = " points" if metric.is_share else "%"
    what = "" if metric.counts_right else f" in {'loss' if track.by_loss else metric.phrase}"
    return f"{found.names[track.leader]} leads by {size}{unit}{what}"


def _scores(track: TrackComparison) -> str:
    scores = track.overall.a, track.overall.b
    first, second = (track.metric.show(scores[side]) for side in (track.leader, 1 - track.leader))
    what = "" if track.metric.counts_right else f" {track.metric.phrase}"
    return f"{first} to {second}{what}"


def _count(track: TrackComparison) -> str:
    return counted(track.overall.n, track.noun)


def _total(tracks: Sequence[TrackComparison]) -> str:
    nouns = dict.fromkeys(track.noun for track in tracks)
    counts = {noun: sum(t.overall.n for t in tracks if t.noun == noun) for noun in nouns}
    return joined([counted(count, noun) for noun, count in counts.items()])


def _titles(tracks: Sequence[TrackComparison]) -> str:
    return joined([track.title for track in tracks])
