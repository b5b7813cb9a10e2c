"""Finds the items that `--data` names, for a run, for its description and for rescoring."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

import lvwb_scorer
from lvwb_scorer.dataset import DatasetFolder
from lvwb_scorer.errors import MissingData
from lvwb_scorer.items import SETS, WORKFLOWS, Case, Item
from lvwb_tui import official
from lvwb_tui.data.chats import earlier_turns
from lvwb_tui.data.dataset import OwnDataset, open_file
from lvwb_tui.data.hub_layout import open_hub
from lvwb_tui.data.media import no_usable_row
from lvwb_tui.data.options import Options, parse_options
from lvwb_tui.data.placeholders import described
from lvwb_tui.data.sources import HubDataset, LocalData, resolve_data
from lvwb_tui.errors import LvwbError, scorer_errors
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress, no_progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.base import DataReport, Report, StoredRun
from lvwb_tui.suites.lvw.answering import item_hash, item_request
from lvwb_tui.suites.lvw.builtin import decide_rows, generated_rows
from lvwb_tui.suites.lvw.deciding import case_hash
from lvwb_tui.suites.lvw.formulas import note_formulas
from lvwb_tui.suites.lvw.prompts import conversation, decision_prompt, item_prompt
from lvwb_tui.suites.lvw.suite import Budgets
from lvwb_tui.suites.lvw.wording import read_wording

_CONFIGS = (*WORKFLOWS, *SETS, "decide_all", "generative_all")
_FILES = [f"{config}/*.{suffix}" for config in _CONFIGS for suffix in ("parquet", "jsonl")]
_NO_OPTIONS = Options()
_OFFICIAL = HubDataset(official.DATASET)
_NAMED: dict[str, str | HubDataset] = {"": "auto", "builtin": "builtin", "official": _OFFICIAL}


class Dataset(Protocol):
    """A source of cases and items. Both methods return None for a config that it lacks."""

    def cases(self, workflow: str, split: str = "test") -> list[Case] | None: ...

    def items(self, config: str) -> list[Item] | None: ...


class BuiltinDataset:
    def __init__(self, seed: int = 0) -> None:
        self._seed = seed

    def cases(self, workflow: str, split: str = "test") -> list[Case]:
        return [Case.from_row(row) for row in decide_rows(workflow, split)]

    def items(self, config: str) -> list[Item] | None:
        if config != "generated":
            return None
        return [Item.from_row(row) for row in generated_rows(self._seed)]


@dataclass(frozen=True)
class OpenData:
    dataset: Dataset
    record: DataRecord
    pinned: str
    notices: Sequence[str] = ()

    @property
    def own(self) -> OwnDataset | None:
        """The dataset, if it is the user's own table and not in the benchmark's layout."""
        return self.dataset if isinstance(self.dataset, OwnDataset) else None

    @property
    def not_applicable(self) -> Mapping[str, str]:
        """The rows that no engine can be asked, with the reason."""
        return self.own.not_applicable if self.own else {}

    def check_has_text_rows(self) -> None:
        """Refuse a table in which no row has media that can be sent."""
        if self._only_media():
            raise no_usable_row(self.record.name, self.not_applicable)

    def _only_media(self) -> bool:
        return bool(self.not_applicable) and not any(map(self.sets, official.TRACKS))

    def sets(self, track: str) -> Sequence[str]:
        if self.own:
            return list(self.own.sets(track))
        return WORKFLOWS if track == "decide" else SETS

    def why_not(self, track: str) -> str:
        if not self.own:
            return f"{self.record.name} has none of its sets"
        if self._only_media():
            return f"every row of {self.record.name} has media that cannot be sent"
        if track == "decide":
            return f"{self.record.name} holds ordinary questions, which only the other tracks use"
        return f"{self.record.name} has no questions with answers"


def open_selected(plan: Plan, progress: Progress) -> OpenData:
    options = parse_options(plan.columns, plan.data_options)
    options = replace(options, shots=bool(plan.shots), templated=bool(plan.prompt_template))
    return open_data(plan.data, progress, options)


def open_data(name: str, progress: Progress, options: Options = _NO_OPTIONS) -> OpenData:
    """Open a `--data` value. An empty one takes the official data, or else the built-in data."""
    expected = "official, builtin, a file, a folder, or a Hub dataset as org/name"
    source = resolve_data(name, _NAMED, expected, any_hub_id=True)
    if isinstance(source, LocalData):
        return _from_disk(source, options)
    if isinstance(source, HubDataset):
        return _from_hub(source, options, progress)
    if source == "builtin":
        return _builtin()
    try:
        fetched = _OFFICIAL.cached(_FILES) or _OFFICIAL.fetch_matching(_FILES, progress)
    except LvwbError as error:
        return _builtin(
            f"Using the built-in data, which does not compare with the published table: "
            f"the official data cannot be had. {error.cause}"
        )
    return _benchmark_layout(_OFFICIAL.repo, *fetched)


def dataset_folder(name: str, progress: Progress) -> DatasetFolder | None:
    """Return the dataset folder that a `--data` value names, or None for other kinds of data."""
    dataset = open_data(name, progress).dataset
    return dataset if isinstance(dataset, DatasetFolder) else None


def _from_disk(source: LocalData, options: Options) -> OpenData:
    path = source.path
    if not path.is_dir():
        dataset = open_file(path, options)
        record = DataRecord(source="local", name=path.name)
        return OpenData(dataset, record, source.pinned, dataset.notices)
    if not options.plain:
        raise LvwbError(
            f"{path} is a folder, and --columns and --data-options describe a file.",
            "Give --data the file that holds the questions.",
        )
    return OpenData(DatasetFolder(path), source.record, source.pinned)


def _from_hub(source: HubDataset, options: Options, progress: Progress) -> OpenData:
    """Read a repo in the benchmark's layout if it has that, and as a table of questions if not."""
    repo, plain = source.repo, options.plain
    if plain and (repo == official.DATASET or source.cached(_FILES)):
        return _benchmark_layout(repo, *source.fetch_matching(_FILES, progress))
    snapshot = source.snapshot(progress)
    if plain and any(fnmatchcase(path, glob) for path in snapshot.sizes for glob in _FILES):
        return _benchmark_layout(repo, *source.fetch_matching(_FILES, progress))
    dataset = open_hub(snapshot, options, progress)
    part = ", ".join(filter(None, (options.config, options.split)))
    name = f"{repo} ({part})" if part else repo
    record = DataRecord(source="hub", name=name, revision=snapshot.commit)
    return OpenData(dataset, record, snapshot.pinned, dataset.notices)


def _builtin(*notices: str) -> OpenData:
    record = DataRecord(source="builtin", name="built-in data")
    return OpenData(BuiltinDataset(), record, "builtin", notices)


def _benchmark_layout(repo: str, folder: Path, commit: str) -> OpenData:
    if repo == official.DATASET:
        record = DataRecord(source="official", name="official data", revision=commit)
    else:
        record = DataRecord(source="hub", name=repo, revision=commit)
    return OpenData(DatasetFolder(folder), record, f"{repo}@{commit}")


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    with scorer_errors():
        data = open_selected(plan, progress)
        return _as_asked(_report(data), data, plan)


def _as_asked(report: DataReport, data: OpenData, plan: Plan) -> DataReport:
    """Show the first item as a run with the plan's system prompt, template and shots asks it."""
    sets = list(report.sets.get("answer", ()))
    wording = read_wording(plan, data.own, data.record.name, sets)
    items = {name: wording.tested(data.dataset.items(name) or ()) for name in sets}
    messages = conversation(report.sample_prompt, plan.system_prompt)
    if item := next((item for held in items.values() for item in held), None):
        usual = item_request(item, "answer", Budgets(), plan.system_prompt)
        messages = wording.applied(usual, item, "answer").messages
        sizes = {name: len(held) for name, held in items.items() if held}
        report = replace(
            report,
            sets={**report.sets, "answer": sizes, "reason": sizes},
            notices=[*report.notices, *wording.notices],
            sample_prompt=described(messages[-1])["content"],
            sample_answer=item.answer,
        )
    if data.own and wording.columns:
        named = [data.own.column_names[key] for key in wording.columns]
        unused = [name for name in report.unused_columns if name not in named]
        report = replace(
            report, columns={**report.columns, "template": named}, unused_columns=unused
        )
    return replace(
        report, sample_messages=tuple(map(described, messages)) if report.sample_prompt else ()
    )


def _report(data: OpenData) -> DataReport:
    cases = {name: rows for name in data.sets("decide") if (rows := data.dataset.cases(name))}
    items = {name: held for name in data.sets("answer") if (held := data.dataset.items(name))}
    hashes = [(name, case_hash(case)) for name, rows in cases.items() for case in rows]
    hashes += [(name, item_hash(item)) for name, rows in items.items() for item in rows]
    note_formulas(item for rows in items.values() for item in rows)
    types = [q.type for rows in cases.values() for case in rows for q in case.questions]
    types += [item.answer_type for rows in items.values() for item in rows]
    counts: Mapping[str, dict[str, int]] = {
        track: {name: len(rows) for name, rows in (cases if track == "decide" else items).items()}
        for track in official.TRACKS
    }
    if items:
        item = next(iter(items.values()))[0]
        prompt, answer = item_prompt(item, "answer"), item.answer
        if earlier := earlier_turns(item):
            prompt = "\n\n".join(
                f"{m.role}: {m.content}" for m in conversation(prompt, "", earlier)
            )
    elif data.not_applicable and not cases:
        prompt = answer = ""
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
        not_applicable={
            **{track: data.why_not(track) for track in counts if not counts[track]},
            **data.not_applicable,
        },
        skipped=own.skipped if own else [],
        notices=data.notices,
        sample_prompt=prompt,
        sample_answer=answer,
    )


def rescore(run: StoredRun) -> Report:
    file, data = run.path, run.data
    with scorer_errors():
        try:
            return lvwb_scorer.rescore(file, dataset_folder(data, no_progress) if data else None)
        except MissingData:
            if data:
                given = "the built-in data" if data in ("builtin", "auto") else data
                raise LvwbError(
                    f"{file} holds no items, and {given} does not hold upstream's.",
                    "Leave --data out to fetch the official data, or give a copy with --data DIR.",
                ) from None
        try:
            official = dataset_folder("official", no_progress)
        except LvwbError as error:
            raise LvwbError(
                f"{file} holds no items, and the official data cannot be had. {error.cause}",
                "Give a copy of the dataset with --data DIR.",
            ) from error
        return lvwb_scorer.rescore(file, official)
