"""Lists the questions that a run's model did not get right."""

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.pictures import media_line, media_title, stored_path
from lvwb_tui.analysis.questions import question_of
from lvwb_tui.cli.output import print_json, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.evaluators.checking import runs_code
from lvwb_tui.formatting import counted, literal, one_line, shortened
from lvwb_tui.naming import run_name, track_title
from lvwb_tui.records import Prediction

_LONGEST_LINE = 300
_MOST_CODE_LINES = 30


def print_mistakes(run: LoadedRun, *, as_json: bool) -> None:
    name = one_line(run_name(run.result))
    if not run.predictions:
        raise LvwbError(
            f"The replies of {name} are not on this machine, so its mistakes cannot be listed.",
            "Leave --mistakes out to see its scores.",
        )
    marked = [p for p in run.predictions if p.outcome != "measured"]
    found = [p for p in marked if _outcome(p) != "right"]
    if as_json:
        print_json({"mistakes": [_described(p) | _media(p) for p in found]})
        return
    if not marked:
        say("This run measures a loss, so no answer of it is right or wrong.")
        return
    say(f"{name} did not get {len(found):,} of {counted(len(marked), 'question')} right.")
    for prediction in found:
        one = _described(prediction)
        where = f"{track_title(one['track'])}, {one['set']}, {one['id']}"
        say(f"\n✗ {one_line(where)}: {one['outcome'].replace('_', ' ')}")
        for key in ("context", "question", "options", "reply", "expected", "why"):
            if text := shortened(one[key], _LONGEST_LINE):
                lines = _code_lines(one[key]) if runs_code(prediction.type) else [text]
                for place, line in enumerate(lines):
                    say(f"  {'' if place else key.capitalize():<8}  {line}".rstrip())
        for media in prediction.media:
            say(f"  {'Given':<8}  {one_line(media_line(media))}")


def _code_lines(text: str) -> list[str]:
    """Keep a text's lines and indentation, without which Python cannot be read."""
    lines = [line for line in literal(text).split("\n") if line.strip()]
    cut = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines]
    return cut if len(cut) <= _MOST_CODE_LINES else [*cut[:_MOST_CODE_LINES], "…"]


def _media(prediction: Prediction) -> dict[str, list[dict[str, str]]]:
    listed = [{"title": media_title(one), "path": stored_path(one)} for one in prediction.media]
    return {"media": listed} if listed else {}


def _outcome(prediction: Prediction) -> str:
    return prediction.outcome or ("right" if prediction.correct else "wrong")


def _described(prediction: Prediction) -> dict[str, str]:
    question = question_of(prediction)
    return {
        "track": prediction.track,
        "set": prediction.config,
        "id": prediction.id,
        "outcome": _outcome(prediction),
        "question": question.asked,
        "context": question.context,
        "options": "; ".join(f"{label}: {text}" for label, text in question.options.items()),
        "reply": prediction.output or prediction.careful_extracted or prediction.extracted,
        "expected": prediction.expected,
        "why": prediction.why or prediction.error,
    }
