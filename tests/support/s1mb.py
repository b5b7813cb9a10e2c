"""Made-up data in S1MB's layout, and a model that knows part of its answers."""

import hashlib
import json
from pathlib import Path

import pyarrow
from pyarrow import parquet

from lvwb_tui.exchange import Decided, LabelDistribution
from lvwb_tui.menus import labelled
from lvwb_tui.plan import new_plan
from lvwb_tui.suites.s1mb.catalogue import TASKS

OPTIONS = {
    "choice": {"id_red": None, "id_green": None, "id_blue": None},
    "noul": {"true": None, "false": None},
    "score": {"id_high": 4, "id_low": 0, "id_mid": 1},
}


def row(number, tasks=tuple(TASKS), options=OPTIONS, state=None):
    """The state names the gold of every question."""
    golds = {task: list(options[task])[number % len(options[task])] for task in tasks}
    words = {key: f"<{key.removeprefix('id_')}>" for task in tasks for key in options[task]}
    decisions = [
        {
            "id": f"id_{task}",
            "kind": "judgment",
            "type": task,
            "system_prompt": None,
            "instructions_json": json.dumps(f"Which {task}?"),
            "criteria": [
                {"id": key, "description_json": json.dumps(words[key]), "value": value}
                for key, value in options[task].items()
            ],
        }
        for task in tasks
    ]
    targets = [
        {
            "decision_id": f"id_{task}",
            "kind": "judgment_distribution",
            "ids": sorted(options[task]),
            "probabilities": [float(key == gold) for key in sorted(options[task])],
        }
        for task, gold in golds.items()
    ]
    state = state or f"Number {number} is {' '.join(words[gold] for gold in golds.values())}"
    return {
        "case_id": f"id_case{number}",
        "group_id": f"id_group{number}",
        "input_hash": f"hash{number}",
        "input": {"state_json": json.dumps(state), "decisions": decisions},
        "targets": targets,
    }


def write_release(folder, subsets, category="made-up"):
    """`subsets` maps names to rows."""
    files, entries, ids = {}, [], []
    for name, rows in subsets.items():
        path = f"data/{name}.parquet"
        (folder / "data").mkdir(parents=True, exist_ok=True)
        parquet.write_table(pyarrow.Table.from_pylist(rows), folder / path)
        entries.append({"dataset": name, "split": "test", "cases": len(rows), "data_files": [path]})
        for task in dict.fromkeys(d["type"] for d in rows[0]["input"]["decisions"]):
            ids.append(f"{name.replace('_', '-')}-{task}-test-v1")
            files[f"benchmarks/{ids[-1]}.json"] = {
                "id": ids[-1],
                "task": task,
                "dataset": f"datasets/{name}",
                "split": "test",
                "case_count": len(rows),
                "decision_count": len(rows),
                "primary_metric": TASKS[task],
            }
    files[f"categories/{category}.json"] = {"id": category, "benchmarks": ids}
    files["training-manifest.json"] = files["all-data-manifest.json"] = {"evaluation": entries}
    for path, value in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(json.dumps(value) + "\n")
    checked = [*folder.glob("*manifest.json"), *folder.glob("data/*")]
    sums = {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in checked
    }
    (folder / "checksums.json").write_text(json.dumps(sums))
    return folder


def usual_release(folder, cases=12):
    return write_release(Path(folder) / "release", {"desk": list(map(row, range(cases)))})


def knowing(share):
    """A model that puts this share on the option that the state names, and spreads the rest."""

    def respond(request):
        readings = []
        for ask in request.questions:
            shown = labelled(ask, lambda label: True).messages[-1].content
            named = [text.split()[-1] in ask.messages[-1].content for text in ask.menu]
            shares = [share * gold + (1 - share) / len(named) for gold in named]
            readings.append(LabelDistribution(shown, (), tuple(0.9 * part for part in shares)))
        return Decided(tuple(readings), 100, 50.0)

    return respond


def plan(data, model="tiny", **fields):
    return new_plan(model=model, suite="s1mb", data=str(data), **fields)
