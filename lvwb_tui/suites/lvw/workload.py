"""Picks a run's items from the data, and sets them up as tracks with their boards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from msgspec.structs import replace

from lvwb_scorer.items import Case, Item
from lvwb_scorer.marking import CAREFUL_RULES_VERSION
from lvwb_tui import official
from lvwb_tui.data.entries import set_name
from lvwb_tui.errors import LvwbError, check_choice, scorer_errors
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import CAREFUL_RULES, Board, DataRecord
from lvwb_tui.suites.base import Task, Track, Workload
from lvwb_tui.suites.lvw import calibrating
from lvwb_tui.suites.lvw.answering import answer_item, item_hash
from lvwb_tui.suites.lvw.curve import Curve, track_name
from lvwb_tui.suites.lvw.data import BuiltinDataset, open_selected
from lvwb_tui.suites.lvw.deciding import ADAPTERS, DecideCase, case_hash
from lvwb_tui.suites.lvw.formulas import board_variant, note_formulas
from lvwb_tui.suites.lvw.gold_lengths import sized
from lvwb_tui.suites.lvw.gold_loss import with_gold_loss
from lvwb_tui.suites.lvw.grading import CHRF, led_by_chrf
from lvwb_tui.suites.lvw.suite import REPLY_OPTIONS, Budgets, profiles
from lvwb_tui.suites.lvw.summary import baselines, summarise_decide, summarise_replies
from lvwb_tui.suites.lvw.wording import read_wording
from lvwb_tui.suites.picking import protocol_changes, spread, with_fallbacks

_CURVE = "budget curve"


@dataclass(frozen=True)
class Boards:
    plan: Plan
    data: DataRecord
    budgets: Budgets
    fresh_items: bool

    def changes(self, track: str) -> dict[str, object]:
        """Return where the track departs from 0.1.0, by the words for a board's title."""
        changes: dict[str, object] = {}
        budgets, usual = (
            [source.for_reply(track, short=short) for short in (True, False)]
            for source in (self.budgets, Budgets())
        )
        if track not in official.DECIDING_TRACKS and budgets != usual:
            changes[f"budget {budgets[0]}/{budgets[1]}"] = budgets
        ignored = () if track in ("answer", "reason") else REPLY_OPTIONS
        return changes | protocol_changes(self.plan, ignored)

    def of(
        self,
        track: str,
        tasks: Sequence[Task],
        variant: str = "",
        *,
        counts: Mapping[str, int],
        wording: Sequence[str] = (),
    ) -> Board:
        """Build a board. `variant` is a further departure, and `counts` are answers by set."""
        plan = self.plan
        changes = self.changes(track) | ({variant: variant} if variant else {})
        items = sorted((task.config, task.content_hash) for task in tasks)
        board_id = fingerprint("lvw", track, items, [*changes.values(), *wording], length=12)
        redrawn = self.fresh_items and "generated" in counts
        official_items = self.data.source == "official" and not redrawn
        if official_items and not changes and counts == official.STANDARD_COUNTS.get(track):
            return Board(id=board_id, title=official.STANDARD_BOARD_TITLE, official=True)
        words = [
            self.data.name,
            f"limit {plan.limit}" if plan.limit else plan.profile,
            ", ".join(counts) if plan.configs else "",
            f"seed {plan.seed}" if redrawn or (plan.shots and plan.seed) else "",
            *changes,
        ]
        return Board(id=board_id, title=" · ".join(filter(None, words)))


def load_workload(plan: Plan, progress: Progress) -> Workload:
    with scorer_errors():
        return _Picker(plan, progress).workload()


class _Picker:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._plan = plan
        self._data = open_selected(plan, progress)
        self._configs = [set_name(name) for name in plan.configs]
        self._profile = profile = profiles()[plan.profile]
        self._budgets = Budgets(
            answer_budget=plan.answer_budget or profile.answer_budget,
            long_budget=profile.long_budget,
            reason_budget=plan.reason_budget or profile.reason_budget,
        )
        own_items = self._data.own.all_items() if self._data.own else []
        self._budgets, self._budget_notices = sized(self._budgets, own_items, plan)
        self._fresh_items = not self._data.own and plan.seed not in official.PUBLISHED_SEEDS
        self._boards = Boards(plan, self._data.record, self._budgets, self._fresh_items)
        own, name = self._data.own, self._data.record.name
        self._wording = read_wording(plan, own, name, self._wanted_sets("answer"))
        self._absent_tracks: dict[str, str] = {}
        self._absent_sets: dict[str, str] = {}

    def workload(self) -> Workload:
        tracks: list[Track] = []
        absent_tracks, plan = self._absent_tracks, self._plan
        usual: Sequence[str] = official.TRACKS
        if plan.budgets:
            usual = ["decide"] if plan.calibrate else []
        chosen = [name for name in official.TRACKS if name in (plan.tracks or usual)]
        self._check_sets([*chosen, "reason"] if plan.budgets else chosen)
        for name in [*chosen, _CURVE] if plan.budgets else chosen:
            fed_like = "reason" if name == _CURVE else name
            if self._configs and not self._wanted_sets(fed_like):
                continue
            if built := self._tracks(name):
                tracks += built
            else:
                absent_tracks[name] = self._data.why_not(fed_like)
        if not tracks and self._data.own:
            self._data.check_has_text_rows()
            reason = next(iter(absent_tracks.values()))
            raise LvwbError(
                f"{reason}, so it cannot feed {', '.join(absent_tracks)}.",
                "Choose another track with --track, or other data.",
            )
        if not tracks:
            raise LvwbError(
                f"{self._data.record.name} has no items for {', '.join(self._absent_sets)}.",
                "Choose other sets, or other data with --data.",
            )
        if plan.calibrate and "decide" in absent_tracks:
            absent_tracks[calibrating.TRACK] = absent_tracks["decide"]
        hashes = [[task.content_hash for task in track.tasks] for track in tracks]
        return Workload(
            bench=official.BENCH if self._upstream_may_rank(tracks) else official.OTHER_BENCH,
            bench_version=official.BENCH_VERSION,
            data=replace(self._data.record, fingerprint=fingerprint(hashes)),
            pinned_data=self._data.pinned,
            tracks=tuple(tracks),
            settings=msgspec.structs.asdict(self._budgets) | {CAREFUL_RULES: CAREFUL_RULES_VERSION},
            absent_tracks=absent_tracks,
            absent_sets={**self._absent_sets, **self._data.not_applicable},
            notices=(
                *self._data.notices,
                *self._wording.notices,
                *self._budget_notices,
                *self._left_out(tracks),
            ),
        )

    def _wanted_sets(self, track: str) -> list[str]:
        configs = self._configs
        return [name for name in self._data.sets(track) if not configs or name in configs]

    def _check_sets(self, tracks: Sequence[str]) -> None:
        offered = list(dict.fromkeys(name for track in tracks for name in self._data.sets(track)))
        for name in self._configs if offered else ():
            check_choice("set on the chosen tracks", name, offered)

    def _left_out(self, tracks: Sequence[Track]) -> list[str]:
        """People expect all of their own file to be asked, so say when it is not."""
        if not (own := self._data.own):
            return []
        shares = []
        for track in tracks:
            if track.name not in (*official.TRACKS, *map(track_name, self._plan.budgets[:1])):
                continue
            sets = own.sets(track.name if track.name in official.TRACKS else "reason")
            total = sum(sets[name] for name in track.counts())
            total -= sum(name in track.counts() for name, _ in self._wording.left_out)
            if len(track.tasks) < total:
                shares.append(f"{len(track.tasks):,} of {total:,} {track.unit}s on {track.name}")
        limit, profile = self._plan.limit, self._plan.profile
        cause = f"--limit {limit}" if limit else f"The {profile} profile"
        fix = f"--profile full{' with no limit' if limit else ''} asks them all."
        return [f"{cause} asks only {' and '.join(shares)}. {fix}"] if shares else []

    def _count(self, track: str) -> int:
        return self._plan.limit or self._profile.items[track]

    def _note_absent(self, name: str) -> None:
        self._absent_sets[name] = f"not in {self._data.record.name}"

    def _tracks(self, name: str) -> list[Track]:
        if name == "decide":
            return self._decide_tracks()
        if not (items := self._items("reason" if name == _CURVE else name)):
            return []
        counts = Counter(item.config for item in items)
        board_for = partial(self._boards.of, counts=counts, wording=self._wording.content(items))
        prompt, reword = self._plan.system_prompt, self._wording.applied
        if name == _CURVE:
            budgets = self._plan.budgets
            curve = Curve(
                items=items,
                budgets=budgets,
                lengths=self._budgets,
                system_prompt=prompt,
                reword=reword,
                needs=self._wording.needs,
            )
            return curve.tracks(board_for)
        answer = partial(
            answer_item, track=name, budgets=self._budgets, plan=self._plan, reword=reword
        )
        needs = self._wording.needs
        tasks = tuple(
            Task(i.config, i.id, item_hash(i), partial(answer, i), needs(i)) for i in items
        )
        track = Track(
            name=name,
            needs="generate",
            unit="item",
            tasks=tasks,
            board=board_for(name, tasks, board_variant(items)),
            summarise=summarise_replies,
            graded=CHRF if led_by_chrf(items) else None,
        )
        return [with_gold_loss(track, items) if self._data.own else track]

    def _items(self, track: str) -> list[Item]:
        items: list[Item] = []
        for config in self._wanted_sets(track):
            redrawn = config == "generated" and self._fresh_items
            dataset = BuiltinDataset(self._plan.seed) if redrawn else self._data.dataset
            if rows := dataset.items(config):
                note_formulas(rows)
                items += spread(rows, self._count(track))
            else:
                self._note_absent(config)
        # The shots go after the limit, so that runs with other shot counts ask the same rows.
        if items and not (items := self._wording.tested(items)):
            raise LvwbError(
                "Every row that the limit picks is one of the shots.", "Raise --limit, or drop it."
            )
        return items

    def _decide_tracks(self) -> list[Track]:
        cases: list[Case] = []
        for workflow in self._wanted_sets("decide"):
            if rows := self._data.dataset.cases(workflow):
                cases += spread(rows, self._count("decide"))
            else:
                self._note_absent(workflow)
        if not cases:
            return []
        decisions = Counter(case.workflow for case in cases for _ in case.questions)
        train = [self._data.dataset.cases(workflow, "train") or [] for workflow in decisions]
        references = baselines([c for rows in train for c in rows] if all(train) else None, cases)
        hashes = [case_hash(case) for case in cases]

        def asked_by(adapter: str) -> Track:
            needs, attempt = ADAPTERS[adapter]
            prompt = self._plan.system_prompt
            tasks = tuple(
                Task(case.workflow, case.id, content, partial(attempt, DecideCase(case, prompt)))
                for case, content in zip(cases, hashes, strict=True)
            )
            return Track(
                name="decide",
                needs=needs,
                unit="case",
                tasks=tasks,
                board=self._boards.of("decide", tasks, counts=decisions),
                summarise=partial(summarise_decide, adapter=adapter, baselines=references),
            )

        adapters = [name for name in ADAPTERS if self._plan.adapter in ("auto", name)]
        decide = with_fallbacks([asked_by(adapter) for adapter in adapters])
        if not self._plan.calibrate:
            return [decide]
        if not all(train):
            self._absent_tracks[calibrating.TRACK] = f"{self._data.record.name} has no train cases"
            return [decide]
        calibration = self._calibration(cases, train)
        fitted_on = fingerprint([case_hash(case) for case in calibration.fitted_on], length=6)
        orders = f", {calibration.orders} orders" if calibration.orders > 1 else ""
        variant = f"fit {fitted_on}{orders}"
        board = self._boards.of(calibrating.TRACK, decide.tasks, variant, counts=decisions)
        ways = [calibration.track(a, board, references) for a in adapters if a != "sampled"]
        return [decide, with_fallbacks(ways)]

    def _calibration(self, test: list[Case], train: list[list[Case]]) -> calibrating.Calibration:
        """Choose the train cases to fit on, without any that has a test case's state."""
        tested = {fingerprint(case.state) for case in test}
        unseen = [[c for c in rows if fingerprint(c.state) not in tested] for rows in train]
        count = min(self._count("decide") or calibrating.TRAIN_CASES, calibrating.TRAIN_CASES)
        return calibrating.Calibration(
            test=test,
            fitted_on=[case for rows in unseen for case in spread(rows, count)],
            train=[case for rows in train for case in rows],
            orders=self._plan.option_orders or 1,
            system_prompt=self._plan.system_prompt,
        )

    def _upstream_may_rank(self, tracks: Sequence[Track]) -> bool:
        """Tell whether the run is whole and unaltered, since upstream trusts the profile's name."""
        plan = self._plan
        return (
            self._data.record.source == "official"
            and not (plan.limit or plan.configs or self._fresh_items or self._absent_sets)
            and self._profile.long_budget == Budgets().long_budget
            and all(t.name in official.TRACKS and not self._boards.changes(t.name) for t in tracks)
            and (plan.profile != "standard" or all(t.board.official for t in tracks))
        )
