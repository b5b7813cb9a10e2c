"""Picks a run's items from the data and sets them up as tracks."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from lvwb_scorer.items import Case
from lvwb_tui import official
from lvwb_tui.errors import LvwbError, check_choice, scorer_errors
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.progress import Progress
from lvwb_tui.records import Board, Figure
from lvwb_tui.suites.base import Selection, Task, Track, Workload
from lvwb_tui.suites.lvw.answering import answer_item, item_hash
from lvwb_tui.suites.lvw.data import BuiltinDataset, open_selected
from lvwb_tui.suites.lvw.deciding import ADAPTERS, DecideCase, case_hash
from lvwb_tui.suites.lvw.own.entries import set_name
from lvwb_tui.suites.lvw.profiles import Budgets, profiles, spread
from lvwb_tui.suites.lvw.summary import baselines, summarise_decide, summarise_replies


def load_workload(selection: Selection, progress: Progress) -> Workload:
    with scorer_errors():
        return _Picker(selection, progress).workload()


class _Picker:
    def __init__(self, selection: Selection, progress: Progress) -> None:
        self._selection = selection
        self._data = open_selected(selection, progress)
        self._configs = [set_name(name) for name in selection.configs]
        self._profile = profile = profiles()[selection.profile]
        self._budgets = Budgets(
            answer_budget=selection.answer_budget or profile.answer_budget,
            long_budget=profile.long_budget,
            reason_budget=selection.reason_budget or profile.reason_budget,
        )
        self._fresh_items = not self._data.own and selection.seed not in official.PUBLISHED_SEEDS
        self._absent_sets: dict[str, str] = {}

    def workload(self) -> Workload:
        tracks, absent_tracks = [], {}
        chosen = [name for name in official.TRACKS if name in self._selection.tracks]
        self._check_sets(chosen or official.TRACKS)
        for name in chosen or official.TRACKS:
            if self._configs and not self._wanted_sets(name):
                continue
            if track := self._decide_track() if name == "decide" else self._reply_track(name):
                tracks.append(track)
            else:
                absent_tracks[name] = self._data.why_not(name)
        if not tracks and self._data.own:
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
        hashes = [[task.content_hash for task in track.tasks] for track in tracks]
        return Workload(
            bench=official.BENCH if self._upstream_may_rank(tracks) else official.OTHER_BENCH,
            bench_version=official.BENCH_VERSION,
            data=replace(self._data.record, fingerprint=fingerprint(hashes)),
            pinned_data=self._data.pinned,
            tracks=tuple(tracks),
            settings=self._settings(),
            absent_tracks=absent_tracks,
            absent_sets=self._absent_sets,
            notices=(*self._data.notices, *self._left_out(tracks)),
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
            total = sum(own.sets(track.name)[name] for name in track.counts())
            if len(track.tasks) < total:
                shares.append(f"{len(track.tasks):,} of {total:,} {track.unit}s on {track.name}")
        limit, profile = self._selection.limit, self._selection.profile
        cause = f"--limit {limit}" if limit else f"The {profile} profile"
        fix = f"--profile full{' with no limit' if limit else ''} asks them all."
        return [f"{cause} asks only {' and '.join(shares)}. {fix}"] if shares else []

    def _count(self, track: str) -> int:
        return self._selection.limit or self._profile.items[track]

    def _note_absent(self, name: str) -> None:
        self._absent_sets[name] = f"not in {self._data.record.name}"

    def _decide_track(self) -> Track | None:
        cases: list[Case] = []
        for workflow in self._wanted_sets("decide"):
            if rows := self._data.dataset.cases(workflow):
                cases += spread(rows, self._count("decide"))
            else:
                self._note_absent(workflow)
        if not cases:
            return None
        decisions = Counter(case.workflow for case in cases for _ in case.questions)
        train = [self._data.dataset.cases(workflow, "train") or [] for workflow in decisions]
        references = baselines([c for rows in train for c in rows] if all(train) else None, cases)
        hashes = [case_hash(case) for case in cases]

        def asked_by(adapter: str) -> Track:
            needs, attempt = ADAPTERS[adapter]
            prompt = self._selection.system_prompt
            tasks = tuple(
                Task(case.workflow, case.id, content, partial(attempt, DecideCase(case, prompt)))
                for case, content in zip(cases, hashes, strict=True)
            )
            return Track(
                name="decide",
                needs=needs,
                unit="case",
                tasks=tasks,
                board=self._board("decide", tasks, decisions),
                summarise=partial(summarise_decide, adapter=adapter, baselines=references),
            )

        chosen = self._selection.adapter
        best, *others = map(asked_by, ADAPTERS if chosen == "auto" else [chosen])
        return dataclasses.replace(best, fallbacks=tuple(others))

    def _reply_track(self, name: str) -> Track | None:
        tasks, counts = [], {}
        for config in self._wanted_sets(name):
            redrawn = config == "generated" and self._fresh_items
            dataset = BuiltinDataset(self._selection.seed) if redrawn else self._data.dataset
            items = spread(dataset.items(config) or [], self._count(name))
            if not items:
                self._note_absent(config)
                continue
            counts[config] = len(items)
            for item in items:
                attempt = partial(
                    answer_item, item, name, self._budgets, self._selection.system_prompt
                )
                tasks.append(Task(config, item.id, item_hash(item), attempt))
        if not tasks:
            return None
        return Track(
            name=name,
            needs="generate",
            unit="item",
            tasks=tuple(tasks),
            board=self._board(name, tasks, counts),
            summarise=summarise_replies,
        )

    def _changes(self, track: str) -> dict[str, object]:
        """Where this track's protocol departs from 0.1.0, by the words for a board's title."""
        changes: dict[str, object] = {}
        budgets, usual = (
            [source.for_reply(track, short=short) for short in (True, False)]
            for source in (self._budgets, Budgets())
        )
        if track != "decide" and budgets != usual:
            changes[f"budget {budgets[0]}/{budgets[1]}"] = budgets
        for what, text in (
            ("system prompt", self._selection.system_prompt),
            ("template", self._selection.chat_template),
        ):
            if text:
                changes[f"{what} {fingerprint(text, length=6)}"] = text
        return changes

    def _board(self, track: str, tasks: Sequence[Task], counts: Mapping[str, int]) -> Board:
        selection, changes = self._selection, self._changes(track)
        items = sorted((task.config, task.content_hash) for task in tasks)
        board_id = fingerprint("lvw", track, items, list(changes.values()), length=12)
        redrawn = self._fresh_items and "generated" in counts
        official_items = self._data.record.source == "official" and not redrawn
        if official_items and not changes and counts == official.STANDARD_COUNTS[track]:
            return Board(id=board_id, title=official.STANDARD_BOARD_TITLE, official=True)
        words = [
            self._data.record.name,
            f"limit {selection.limit}" if selection.limit else selection.profile,
            ", ".join(counts) if selection.configs else "",
            f"seed {selection.seed}" if redrawn else "",
            *changes,
        ]
        return Board(id=board_id, title=" · ".join(filter(None, words)))

    def _upstream_may_rank(self, tracks: Sequence[Track]) -> bool:
        """Upstream trusts the profile's name, so anything partial or altered must not pass."""
        selection = self._selection
        return (
            self._data.record.source == "official"
            and not (selection.limit or selection.configs or self._fresh_items or self._absent_sets)
            and self._profile.long_budget == Budgets().long_budget
            and not any(self._changes(track.name) for track in tracks)
            and (selection.profile != "standard" or all(t.board.official for t in tracks))
        )

    def _settings(self) -> dict[str, Figure]:
        selection = self._selection
        chosen: dict[str, Figure] = {
            "columns": selection.columns,
            "data_options": selection.data_options,
            "limit": selection.limit,
            "configs": ",".join(selection.configs),
            "system_prompt": selection.system_prompt,
            "chat_template": selection.chat_template,
        }
        return msgspec.structs.asdict(self._budgets) | {k: v for k, v in chosen.items() if v}
