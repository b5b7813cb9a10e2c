"""Rescores a run by both sets of rules, and fetches the data if its file holds no items."""

import lvwb_scorer
from lvwb_scorer.errors import MissingData
from lvwb_tui.errors import LvwbError, scorer_errors
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.base import Report, StoredRun
from lvwb_tui.suites.lvw.data import dataset_folder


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
