"""Says whether one run shows its model to be any good."""

from collections.abc import Iterator, Sequence

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts import run_details
from lvwb_tui.analysis.verdicts.base import Bar, Tone, Verdict
from lvwb_tui.analysis.verdicts.correction import needs_correction
from lvwb_tui.analysis.verdicts.judges import DISTRUSTED
from lvwb_tui.analysis.verdicts.missing_flags import cases_left_out
from lvwb_tui.analysis.verdicts.pictures import BLANK, own_drawings
from lvwb_tui.analysis.verdicts.run_details import joined, obstacle_sentence
from lvwb_tui.analysis.verdicts.run_steps import next_steps
from lvwb_tui.analysis.verdicts.standing import Standing, standings
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.naming import run_name
from lvwb_tui.records import Result
from lvwb_tui.suites.registry import suite_of

_Opening = tuple[str, str, Tone]  # the lead, the reason and the tone
_MOST_SET_BARS = 6
_MOST_NAMED_TRACKS = 3
_HARD_TO_GUESS = 0.05  # beating so low a level is no achievement
_USUALLY_RIGHT = 0.8
_BLOCKED = {
    "error": "Most questions failed.",
    "out_of_budget": "Most replies were cut off.",
    "unparsed": "Most replies could not be read.",
}


def run_verdict(run: LoadedRun | Result, *, steps: bool = True) -> Verdict:
    """Judge one run. Working out its steps may read its data, so a preview can leave them out."""
    run = run if isinstance(run, LoadedRun) else LoadedRun(run)
    result, found = run.result, standings(run)
    if result.only_timed:
        (timed,) = result.tracks.values()
        measured = sum(not case.failure for case in result.speed.values())
        lead = f"This run timed {measured:,} of {counted(timed.n, 'performance case')}."
        return Verdict(lead, "Those are not marked, so it has no pass rate.", "unsure")
    lead, reason, tone = _opening(result, found)
    if result.judge and result.judge.doubt:
        lead, reason, tone = DISTRUSTED, result.judge.doubt, "unsure"
    if result.had_blank_pictures:
        reason = f"{reason} {BLANK}".lstrip()
    details = [said for said in _details(result, found) if said not in reason]
    return Verdict(
        lead,
        reason,
        tone,
        tuple(bar for one in found for bar in _bars(result, one)),
        tuple(details),
        next_steps(run, found) if steps else (),
    )


def run_title(result: Result) -> str:
    """Say what ran, such as "SmolLM2-135M F16 · smoke · built-in data"."""
    limit = result.settings.get("limit")
    size = f"limit {limit}" if limit else result.profile
    data = [result.data.name] if result.data else []
    return " · ".join([run_name(result), size, *data])


def _opening(result: Result, found: Sequence[Standing]) -> _Opening:
    several = len(found) > 1
    if all(one.is_blocked for one in found):
        worst = max(found, key=lambda one: one.obstructed / one.track.n)
        said = obstacle_sentence(worst, named=several)
        return _BLOCKED[str(worst.obstacle)], f"{said} This run cannot judge the model.", "unsure"
    usable = [one for one in found if not one.is_blocked]
    if judged := [one for one in usable if one.guess is not None]:
        return _against_guessing(result, judged, named=several)
    if measured := [one for one in usable if one.kind == "measured"]:
        return _without_guessing(measured[0], named=several)
    track = usable[0].track
    why = [warning for warning in track.warnings if track.metric.title in warning]
    return "There is no overall score.", " ".join(why), "unsure"


def _against_guessing(result: Result, judged: Sequence[Standing], *, named: bool) -> _Opening:
    above = [one for one in judged if one.kind == "above"]
    if not above:
        return _not_above(result, judged, named=named)
    best = max(above, key=lambda one: one.gain)
    score = _score_sentence(result, best, named=named) + _other_scores(judged, best)
    mostly_wrong = all(one.track.metric.counts_right and one.interval[1] < 0.5 for one in judged)
    partly = len(above) < len(result.tracks)
    where = f" on {joined([one.title for one in above])}" if partly else ""
    if mostly_wrong:
        return f"Better than guessing{where}, but mostly wrong.", score, "unsure"
    share = best.track.score or 0
    unguessable = best.track.metric.counts_right and (best.guess or 0) <= _HARD_TO_GUESS
    if unguessable and share < _USUALLY_RIGHT:
        where = f" on {best.title}" if named else ""
        return f"Right {share:.0%} of the time{where}.", score, "unsure"
    return f"Better than guessing{where}.", score, "good"


def _other_scores(judged: Sequence[Standing], told: Standing) -> str:
    """Give the other tracks' scores, lest a change of the leading track look like a gain."""
    if not 1 < len(judged) <= _MOST_NAMED_TRACKS:
        return ""
    others = [one for one in judged if one is not told]
    scores = [f"{one.track.metric.show(one.track.score)} on {one.title}" for one in others]
    return f" It scores {joined(scores)}."


def _not_above(result: Result, judged: Sequence[Standing], *, named: bool) -> _Opening:
    largest = max(judged, key=lambda one: one.track.n)
    if all(one.kind == "level" for one in judged):
        score = _score_sentence(result, largest, named=named) + _other_scores(judged, largest)
        if len(judged) == len(result.tracks):
            return "No better than guessing.", score, "bad"
        return (
            f"No better than guessing on {joined([one.title for one in judged])}.",
            score,
            "unsure",
        )
    ahead = [one for one in judged if one.gain > 0]
    lead = "Not shown to beat guessing yet." if ahead else "No better than guessing so far."
    if named and all(one.is_rough for one in judged):
        asked = counted(sum(track.n for track in result.tracks.values()), "question")
        return lead, f"{asked} give only rough scores.", "unsure"
    shown = max(ahead, key=lambda one: one.track.n, default=largest)
    luck = " That lead may be luck." if ahead else ""
    score = _score_sentence(result, shown, named=named)
    return lead, score + luck + _other_scores(judged, shown), "unsure"


def _without_guessing(one: Standing, *, named: bool) -> _Opening:
    track, metric = one.track, one.track.metric
    value, where = metric.show(track.score), f" on {one.title}" if named else ""
    if metric.lower_is_better:
        lead = f"The loss is {value} {metric.phrase}."
        about = "Lower is better. A loss is not accuracy, and needs a rival's on the same text."
    elif metric.counts_right:
        lead = f"It gets {value} right{where}."
        about = "This result does not say what guessing would get."
    else:
        lead = f"Its {metric.phrase} is {value}{where}."
        about = "That is not a share of right answers, and needs a rival's to judge it by."
    return lead, about, "unsure"


def _score_sentence(result: Result, one: Standing, *, named: bool) -> str:
    track, metric = one.track, one.track.metric
    value, asked = metric.show(track.score), counted(track.n, "question")
    guess = metric.show(one.guess)
    subject = f"On {one.title} it" if named else "It"
    trivial = suite_of(result).guessing
    if track.per_class:
        trivial = f'always answering "{one_line(run_details.commonest_class(track))}"'
    if metric.counts_right:
        return f"{subject} gets {value} of {asked} right, and {trivial} gets {guess}."
    return f"{subject} scores {value} ({metric.title}) on {asked}, and {trivial} {guess}."


def _details(result: Result, found: Sequence[Standing]) -> Iterator[str]:
    several = len(found) > 1
    yield from cases_left_out(result)
    if result.judge:
        yield result.judge.agreement
    yield from needs_correction(result)
    yield from own_drawings(result)
    for one in found:
        if one.obstacle:
            yield obstacle_sentence(one, named=several)
        yield from run_details.favourite_option(one, named=several)
    if not (result.judge and result.judge.doubt):  # luck is then the lesser doubt
        yield from _doubts([one for one in found if not one.is_blocked], named=several)
    for one in found:
        yield from run_details.published_place(result, one)
        if not one.is_blocked:
            yield from run_details.weakest_class(one.track)
        if one.track.threshold:
            yield one.track.threshold.verdict
    yield from run_details.left_out(result, [track.name for track in suite_of(result).tracks])


def _doubts(found: Sequence[Standing], *, named: bool) -> Iterator[str]:
    """Say which tracks the first line does not settle."""
    level = [one.title for one in found if one.kind == "level"]
    if level and any(one.kind in ("above", "open") for one in found):
        yield f"It is no better than guessing on {joined(level)}."
    unknown = [one.title for one in found if one.guess is None and one.track.metric.counts_right]
    if unknown and len(unknown) < len(found):
        yield f"This result does not say what guessing would get on {joined(unknown)}."
    rough = [one for one in found if one.is_rough]
    if len(rough) == 1:
        low, high = (f"{end:.0%}" for end in rough[0].interval)
        where = f" on {rough[0].title}" if named else ""
        yield (
            f"The score{where} is rough: on many more questions, it could be anything from "
            f"{low} to {high}."
        )
    elif rough and (len(rough) < len(found) or any(one.kind == "above" for one in found)):
        yield f"The scores on {joined([one.title for one in rough])} are only rough."
    for one in found:
        if one.kind == "open" and one.guess is not None and one.interval[0] > one.guess + 1e-9:
            where = f" on {one.title}" if named else ""
            yield (
                f"The likely range{where} lies above guessing, but the test against guessing is "
                "stricter on few questions: it allows for luck in what guessing gets, too."
            )


def _bars(result: Result, one: Standing) -> Iterator[Bar]:
    track, metric = one.track, one.track.metric
    if one.kind == "unscored":  # its sets may still have scores
        sets = [(name, s) for name, s in track.per_config.items() if s.value(metric) is not None]
        for name, score in sets if len(sets) <= _MOST_SET_BARS else ():
            note = counted(score.n, "question")
            yield Bar(name, metric, score.value(metric), score.interval(metric), metric.guess, note)
        return
    notes = [counted(track.n, "text" if metric.lower_is_better else "question")]
    if one.guess is not None:
        trivial = "commonest class" if track.per_class else suite_of(result).guessing
        level = f"{one.guess:.0%}" if metric.is_share else metric.show(one.guess)
        notes.append(f"{trivial} {level}")
    yield Bar(one.title, metric, track.score, one.interval, one.guess, ", ".join(notes))
