"""Describes how some data was read, for a person to check before a run."""

from collections.abc import Mapping

from lvwb_tui import official
from lvwb_tui.errors import LvwbError, scorer_errors
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.lvw.answering import item_hash
from lvwb_tui.suites.lvw.data import OpenData, open_selected
from lvwb_tui.suites.lvw.deciding import case_hash
from lvwb_tui.suites.lvw.prompts import decision_prompt, item_prompt


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    with scorer_errors():
        return _report(open_selected(plan, progress))


def _report(data: OpenData) -> DataReport:
    cases = {name: rows for name in data.sets("decide") if (rows := data.dataset.cases(name))}
    items = {name: held for name in data.sets("answer") if (held := data.dataset.items(name))}
    hashes = [(name, case_hash(case)) for name, rows in cases.items() for case in rows]
    hashes += [(name, item_hash(item)) for name, rows in items.items() for item in rows]
    types = [q.type for rows in cases.values() for case in rows for q in case.questions]
    types += [item.answer_type for rows in items.values() for item in rows]
    counts: Mapping[str, dict[str, int]] = {
        track: {name: len(rows) for name, rows in (cases if track == "decide" else items).items()}
        for track in official.TRACKS
    }
    if items:
        item = next(iter(items.values()))[0]
        prompt, answer = item_prompt(item, "answer"), item.answer
    elif not cases:
        raise LvwbError(
            f"{data.record.name} holds none of the benchmark's sets.",
            "To ask your own questions, give --data the file that holds them.",
        )
    else:
        case = next(iter(cases.values()))[0]
        question = case.questions[0]
        prompt = decision_prompt(case.state, question)
        answer = question.options[question.gold.index(max(question.gold))]
    own = data.own
    return DataReport(
        name=data.record.name,
        revision=data.record.revision,
        fingerprint=fingerprint(sorted(hashes)),
        read_as=own.facts if own else {},
        columns=own.columns if own else {},
        unused_columns=own.unused_columns if own else [],
        answer_types={kind: types.count(kind) for kind in sorted(set(types))},
        sets={track: sets for track, sets in counts.items() if sets},
        not_applicable={track: data.why_not(track) for track in counts if not counts[track]},
        skipped=own.skipped if own else [],
        notices=data.notices,
        sample_prompt=prompt,
        sample_answer=answer,
    )
