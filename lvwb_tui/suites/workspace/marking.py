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
    line = Prediction(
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
    line = _marked(line, episode)
    return [failed(line, failure) if isinstance(failure, Failed) else line]


def summarise(lines: Predictions) -> TrackResult:
    cut_off = sum(line.details["cut_off"] for line in lines)
    figures: dict[str, float | None] = {
        "mean_steps": sum(line.details["steps"] for line in lines) / len(lines),
        "cut_off_replies": cut_off,
        # Of those that were completed. Under a schema there should be none.
        "invalid_replies": max(0, sum(line.details["invalid"] for line in lines) - cut_off),
    }
    whole = replace(share_right(lines), figures=figures)
    kinds = scores_by(
        lines, lambda p: _HIDDEN if p.config == "injection" else _ORDINARY, share_right
    )
    idle = _idle_score(list(map(_scenario, lines)))
    return replace(
        track_result(lines, Metric(key="accuracy", title="Passed", guess=idle.accuracy), whole),
        groups=dict(sorted(kinds.items(), reverse=True)),
        baselines={"Finishing at once": idle},
        columns=_COLUMNS,
    )


def rescore(lines: Predictions) -> TrackResult:
    """Plays the stored replies through a new workspace."""
    return summarise(
        [p if p.error else _marked(p, replayed(_scenario(p), p.details["replies"])) for p in lines]
    )


def _idle_score(scenarios: Sequence[Scenario]) -> Score:
    passed = sum(passes(one, [Call(tool="finish", args={"summary": ""})]) for one in scenarios)
    return Score(n=len(scenarios), accuracy=round(passed / len(scenarios), 4))


def _scenario(line: Prediction) -> Scenario:
    return msgspec.convert(line.item, Scenario)


def _marked(line: Prediction, episode: Episode) -> Prediction:
    faults, checks = episode.faults(), counted(len(episode.scenario.expect), "check")
    outcome: Outcome = "out_of_budget" if episode.failure == "step limit" else "wrong"
    ended = episode.failure or episode.status or "stopped"
    verdict = f"{len(faults)} of {checks} failed" if faults else "every check holds"
    why = (
        f"After {counted(len(episode.steps), 'step')}, {verdict}. {faults[0][1] if faults else ''}"
    )
    counts = {"steps": len(episode.steps), "invalid": episode.invalid_replies}
    line = replace(line, sections=sections(episode), details=line.details | counts)
    return marked(line, outcome if faults else "right", why.strip(), ended)
