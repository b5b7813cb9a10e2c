"""`lvwb tasks --suite pack --data PATH`: what a pack holds, and which of its checks are weak."""

from collections import Counter
from collections.abc import Iterator

from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.pack.cases import Case, open_pack
from lvwb_tui.suites.pack.marking import case_hash, expectation, judge
from lvwb_tui.suites.pack.workload import why_not_run


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    pack = open_pack(plan.data)
    absent = {one.case.id: why for one in pack.cases if (why := why_not_run(one))}
    able = [one for one in pack.cases if one.case.id not in absent]
    weak = [f"{one.place}: {one.case.id} {flaw}." for one in able for flaw in _weaknesses(one.case)]
    first = (able or pack.cases)[0].case
    return DataReport(
        name=pack.record.name,
        revision="",
        fingerprint=fingerprint(sorted(case_hash(one.case) for one in pack.cases)),
        answer_types=dict(Counter(one.case.evaluator for one in pack.cases)),
        sets={"pack": dict(Counter(one.case.category for one in pack.cases))},
        not_applicable=absent,
        notices=[*pack.doubts, *weak],
        sample_prompt="\n\n".join(turn.content for turn in first.turns),
        sample_answer=expectation(first),
    )


def _weaknesses(case: Case) -> Iterator[str]:
    """Yield the ways in which a case's check could mark a reply wrongly."""
    try:
        if judge(case, "").passed:
            yield "passes on an empty reply"
        elif judge(case, case.turns[-1].content).passed:
            yield "passes on an echo of its prompt"
    except TimeoutError:
        yield "has a pattern that is too slow on its own prompt"
    if case.evaluator == "regex_match" and str(case.expected).startswith(r"\b-"):
        yield r"puts \b before a minus sign, which a negative number cannot match"
