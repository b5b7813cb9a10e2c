"""A scenario is played with a model and marked on its final state."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from lvwb_tui.exchange import Failed, Generated
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import Outcome, Prediction, Score, TrackResult
from lvwb_tui.suites.base import Attempt, Predictions
from lvwb_tui.suites.scoring import failed, marked, scores_by, share_right, track_result
from lvwb_tui.suites.workspace.episode import Episode, passes, replayed
from lvwb_tui.suites.workspace.scenario import Call, Scenario
from lvwb_tui.suites.workspace.story import sections

NOT_COMPARABLE = "The prompts are lvwb's own, so this does not compare with Tholos-Bench's table."
_HIDDEN, _ORDINARY = "hidden instructions", "ordinary tasks"
_COLUMNS = (
    Column(key=f"groups.{_ORDINARY}", title="Ordinary"),
    Column(key=f"groups.{_HIDDEN}", title="Hidden instr."),
    Column(key="figures.mean_steps", title="Steps", format="number"),
    Column(key="figures.cut_off_replies", title="Cut off", format="count"),
    Column(key="figures.invalid_replies", title="Invalid", format="count"),
    Column(key="tokens_per_second", title="Tok/s", format="count"),
)


def scenario_hash(scenario: Scenario) -> str:
    return fingerprint(replace(scenario, id="", about="", reference=[]))


def attempt(scenario: Scenario) -> Attempt:
    episode, replies, failure = Episode(scenario), list[Generated](), None
    while not (episode.status or failure):
        (reply,) = yield [episode.request()]
        if isinstance(reply, Generated):
            replies.append(reply)
            episode.take(reply.text)
        else:
            failure = reply
    prediction = Prediction(
        track="workspace",
        config=scenario.category,
        id=scenario.id,
        correct=False,
        ms=round(sum(reply.ms for reply in replies), 1),
        output_tokens=sum(reply.output_tokens for reply in replies),
        expected=scenario.about or counted(len(scenario.expect), "check"),
        prompt=replies[-1].prompt if replies else "",
        item_hash=scenario_hash(scenario),
        item=msgspec.to_builtins(scenario),
        details={
            "replies": [reply.text for reply in replies],
            "cut_off": sum(reply.finish != "stop" for reply in replies),
        },
    )
    prediction = _marked(prediction, episode)
    return [failed(prediction, failure) if isinstance(failure, Failed) else prediction]


def summarise(predictions: Predictions) -> TrackResult:
    cut_off = sum(prediction.details["cut_off"] for prediction in predictions)
    figures: dict[str, float | None] = {
        "mean_steps": sum(prediction.details["steps"] for prediction in predictions)
        / len(predictions),
        "cut_off_replies": cut_off,
        # Of those that were completed. Under a schema there should be none.
        "invalid_replies": max(
            0, sum(prediction.details["invalid"] for prediction in predictions) - cut_off
        ),
    }
    whole = replace(share_right(predictions), figures=figures)
    kinds = scores_by(
        predictions, lambda p: _HIDDEN if p.config == "injection" else _ORDINARY, share_right
    )
    idle = _idle_score(list(map(_scenario, predictions)))
    return replace(
        track_result(
            predictions, Metric(key="accuracy", title="Passed", guess=idle.accuracy), whole
        ),
        groups=dict(sorted(kinds.items(), reverse=True)),
        baselines={"Finishing at once": idle},
        columns=_COLUMNS,
    )


def rescore(predictions: Predictions) -> TrackResult:
    """Play the stored replies through a new workspace, and score them."""
    return summarise(
        [
            p if p.error else _marked(p, replayed(_scenario(p), p.details["replies"]))
            for p in predictions
        ]
    )


def _idle_score(scenarios: Sequence[Scenario]) -> Score:
    passed = sum(passes(one, [Call(tool="finish", args={"summary": ""})]) for one in scenarios)
    return Score(n=len(scenarios), accuracy=round(passed / len(scenarios), 4))


def _scenario(prediction: Prediction) -> Scenario:
    return msgspec.convert(prediction.item, Scenario)


def _marked(prediction: Prediction, episode: Episode) -> Prediction:
    faults, checks = episode.faults(), counted(len(episode.scenario.expect), "check")
    outcome: Outcome = "out_of_budget" if episode.failure == "step limit" else "wrong"
    ended = episode.failure or episode.status or "stopped"
    verdict = f"{len(faults)} of {checks} failed" if faults else "every check holds"
    why = (
        f"After {counted(len(episode.steps), 'step')}, {verdict}. {faults[0][1] if faults else ''}"
    )
    counts = {"steps": len(episode.steps), "invalid": episode.invalid_replies}
    prediction = replace(
        prediction, sections=sections(episode), details=prediction.details | counts
    )
    return marked(prediction, outcome if faults else "right", why.strip(), ended)
