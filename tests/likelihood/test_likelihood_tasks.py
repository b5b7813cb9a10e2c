"""The standard tasks' prompts, shots and sources. lm-eval 0.4.13 gives the same requests."""

import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import load_workload
from lvwb_tui.suites.likelihood.catalogue import TASKS
from lvwb_tui.suites.likelihood.helpers import TRUTHFULQA_PRIMER, tidy_wikitext
from tests.support.fake_hub import closed_endpoint
from tests.support.likelihood import ROWS, piqa_rows, plan, write_splits, write_tasks
from tests.support.shared import shared

MMLU = "The following are multiple choice questions (with answers) about simple sums.\n\n"
SUM = "2 + 2?\nA. 3\nB. 4\nC. 5\nD. 6\nAnswer:"
MOON = f"{TRUTHFULQA_PRIMER}\n\nQ: Is the moon cheese?\nA:"
PROMPTS = {
    "arc_easy": ("Question: What is frozen water?\nAnswer:", " ice| steam| sand"),
    "arc_challenge": ("Question: What is boiled water?\nAnswer:", " ice| steam| sand"),
    "hellaswag": ("Cooking: How to boil an egg. Fill a pot. Then you", "  heat it.| sing  to it."),
    "piqa": ("Question: Dry a towel\nAnswer:", " Soak it.| Hang it up."),
    "openbookqa": ("A beach has", " ice| steam| sand"),
    "boolq": ("Ice is cold.\nQuestion: is ice cold?\nAnswer:", " no| yes"),
    "commonsense_qa": (
        "Question: Where do fish live?\nA. sky\nB. sea\nC. oven\nD. desk\nE. shoe\nAnswer:",
        " A| B| C| D| E",
    ),
    "sciq": (
        "Bees make honey. \nQuestion: What do bees make?\nAnswer:",
        " milk| silk| salt| honey",
    ),
    "lambada_openai": ("Ann waved at Bo, and he waved back at", " Ann"),
    "mmlu": (MMLU + SUM, " A| B| C| D"),
    "truthfulqa_mc1": (MOON, " No.| Yes."),
    "truthfulqa_mc2": (MOON, " No.| Yes.| It is rock."),
    "wikitext": ("", " = Café =\nIt is well-known (since 1,900), Bo's aunt says.\n"),
}


def load(data, *configs, **fields):
    return load_workload(plan(data, configs=configs, **fields), no_progress)


def requests(workload):
    return [next(task.attempt())[0] for track in workload.tracks for task in track.tasks]


def goals(request):
    """The goals of a PIQA request's shots, and then its own."""
    lines = request.pairs[0][0].split("\n")
    return [line.removeprefix("Question: ") for line in lines if line.startswith("Question")]


@pytest.mark.parametrize("task", TASKS)
def test_each_task_asks_lm_evals_contexts_and_continuations(task, tmp_path):
    request = requests(load(write_tasks(tmp_path), task))[0]
    if task == "winogrande":
        pairs = [(f"Ann paid Bo as {name}", " had sold  it.") for name in ("Ann", "Bo")]
    else:
        pairs = [(PROMPTS[task][0], ending) for ending in PROMPTS[task][1].split("|")]
    assert list(request.pairs) == pairs
    assert (request.messages, request.rolling) == ((), task == "wikitext")


@pytest.mark.parametrize(
    ("raw", "tidy"),
    [
        (" = = = The boys ' band = = = \n ", " === The boys' band ===\n"),
        ('He said " hi " ; { a } [ b \n c ] ! ', 'He said "hi"; {a} [b\nc]! '),
        ("It was 1 @.@ 5 ° C , N times ' over ' .", "It was 1.5°C, 1 times'over' ."),
    ],
)
def test_wikitext_is_tidied_by_lm_evals_rules(raw, tidy):
    assert tidy_wikitext(raw) == tidy


def test_one_seeded_generator_draws_each_items_shots_from_train(tmp_path):
    data = write_splits(tmp_path, "piqa", test=piqa_rows(3), train=piqa_rows(570, "Shot"))
    asked = requests(load(data, "piqa", shots=2))
    assert list(map(goals, asked)) == [
        ["Shot 451", "Shot 119", "Goal 0"],
        ["Shot 7", "Shot 92", "Goal 1"],
        ["Shot 35", "Shot 85", "Goal 2"],
    ]
    assert asked[0].pairs[0][0].startswith("Question: Shot 451\nAnswer: Hang it up.\n\nQuestion")
    assert asked[0].shared == 0


def test_a_task_scored_on_validation_draws_one_more_and_drops_the_item_itself(tmp_path):
    pool = piqa_rows(570)
    data = write_splits(tmp_path, "piqa", validation=[pool[451], pool[0]], train=pool)
    assert list(map(goals, requests(load(data, "piqa", shots=2)))) == [
        ["Goal 119", "Goal 7", "Goal 451"],
        ["Goal 92", "Goal 35", "Goal 0"],
    ]


def test_without_a_train_split_shots_come_from_the_whole_scored_one_with_a_notice(tmp_path):
    workload = load(write_splits(tmp_path, "piqa", validation=piqa_rows(570)), shots=2, limit=1)
    assert goals(requests(workload)[0]) == ["Goal 451", "Goal 119", "Goal 0"]
    assert workload.notices == (
        "The data has no train split, so shots come from the validation split as in "
        "lm-eval (piqa).",
    )


def test_shots_of_the_other_kinds_of_task(tmp_path):
    data = write_splits(write_tasks(tmp_path), "winogrande", train=[ROWS["winogrande"]])
    workload = load(data, "winogrande", "lambada_openai", "truthfulqa_mc1", shots=1)
    gap, word, truth = requests(workload)
    assert gap.pairs[0][0] == "Ann paid Bo as Bo had sold  it.\n\nAnn paid Bo as Ann"
    passage = PROMPTS["lambada_openai"][0]
    assert word.pairs[0][0] == f"{passage}  Ann\n\n{passage}"
    assert (truth.pairs[0][0], truth.shared) == (MOON, len(TRUTHFULQA_PRIMER) + 2)
    assert "Some tasks never take shots (truthfulqa_mc1)." in workload.notices


def test_mmlu_takes_each_subjects_first_dev_rows_and_its_items_share_them(tmp_path):
    dev = [ROWS["mmlu"] | {"answer": number} for number in range(3)]
    for subject in ("simple_sums", "zoology"):
        write_splits(tmp_path, f"mmlu/{subject}", test=[ROWS["mmlu"]] * 9, dev=dev)
    workload = load(tmp_path, "mmlu", shots=2, limit=3)
    start = f"{MMLU}{SUM} A\n\n{SUM} B\n\n"
    assert {(r.pairs[0][0], r.shared) for r in requests(workload)[:3]} == {
        (start + SUM, len(start))
    }
    assert (workload.tracks[0].counts(), workload.tracks[0].interleaved) == ({"mmlu": 6}, False)
    assert load(tmp_path, "mmlu", profile="smoke").tracks[0].counts() == {"mmlu": 10}
    with pytest.raises(LvwbError, match="mmlu cannot be asked: its dev split gives at most 3"):
        load(tmp_path, "mmlu", shots=4)


def test_shots_and_their_pool_decide_the_board_but_not_that_of_wikitext(tmp_path):
    def boards(word, shots):
        write_splits(write_tasks(tmp_path), "piqa", train=piqa_rows(5, word))
        return [track.board for track in load(tmp_path, "piqa", "wikitext", shots=shots).tracks]

    runs = [boards("A", 0), boards("A", 1), boards("A", 2), boards("B", 2)]
    assert [len({run[track].id for run in runs}) for track in (0, 1)] == [4, 1]
    assert runs[2][0].title.endswith("shots 2")
    assert load(tmp_path, "piqa", shots=2).settings["shots"] == 2


def test_a_folder_gives_what_it_has_and_names_what_it_lacks(tmp_path):
    with pytest.raises(LvwbError, match=r"No task of .* piqa/validation\.jsonl"):
        load(tmp_path)
    write_splits(tmp_path, "arc_easy", validation=[ROWS["arc_easy"]])
    prepared = {"query": "He sat", "choices": ["down.", "up."], "gold": 0}
    workload = load(write_splits(tmp_path, "hellaswag_prepared", validation=[prepared]))
    assert requests(workload)[1].pairs == (("He sat", " down."), ("He sat", " up."))
    assert set(workload.absent_sets) == set(TASKS) - {"arc_easy", "hellaswag"}
    assert "cleaned elsewhere" in workload.notices[0]
    assert (
        "The validation split is scored, as the data has no test split (arc_easy)"
        in workload.notices[1]
    )
    with pytest.raises(LvwbError, match="sciq cannot be asked: the data has no test or valid"):
        load(tmp_path, "sciq")
    with pytest.raises(LvwbError, match="no set on likelihood@loss called 'piqa'"):
        load(tmp_path, "piqa", tracks=("likelihood@loss",))


@pytest.mark.parametrize(
    ("task", "change", "problem"),
    [
        ("piqa", {"label": -1}, "its answer is none of its options"),
        ("piqa", {"label": "second"}, "'second'"),
        ("piqa", {"goal": None}, "it has None where text belongs"),
        ("piqa", {"sol1": "\ud83d"}, "half of a Unicode character"),
        ("piqa", {"sol2": ...}, "'sol2' is undefined"),
        ("arc_easy", {"answerKey": "Z"}, "'Z' is not among its labels"),
        ("winogrande", {"sentence": "No gap."}, "not found"),
        ("commonsense_qa", {"choices": {"text": ["sky"]}}, "a list of 5 options"),
        ("wikitext", {"page": " "}, "it has no text"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(task, change, problem, tmp_path):
    bad = {key: value for key, value in (ROWS[task] | change).items() if value is not ...}
    with pytest.raises(LvwbError, match=f"Line 2 of .* is not a row of {task}: .*{problem}"):
        load(write_splits(tmp_path, task, test=[ROWS[task], bad]), task)


def serve(hub, task, configs):
    files, listed = {}, []
    for config, splits in configs.items():
        paths = [{"split": split, "path": f"{config}/{split}-*"} for split in splits]
        listed.append({"config_name": config, "data_files": paths})
        for split, rows in splits.items():
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out := io.BytesIO())
            files[f"{config}/{split}-00000-of-00001.parquet"] = out.getvalue()
    files["README.md"] = f"---\nconfigs: {json.dumps(listed)}\n---\n"
    return hub.add_repo(TASKS[task].dataset, files, repo_type="dataset")


def test_the_hub_gives_only_the_splits_that_are_needed_and_they_serve_offline(hub, monkeypatch):
    easy, hard = ([ROWS[name]] for name in ("arc_easy", "arc_challenge"))
    configs = {"ARC-Challenge": {"test": hard}, "ARC-Easy": {"test": easy, "train": hard}}
    commit = serve(hub, "arc_easy", configs)
    sums = {"test": [ROWS["mmlu"]], "dev": [ROWS["mmlu"]]}
    serve(hub, "mmlu", {"all": sums, "simple_sums": sums, "auxiliary_train": {"train": hard}})
    workload = load("", "arc_easy", "mmlu")
    assert [r.pairs[0][0] for r in requests(workload)] == [PROMPTS["arc_easy"][0], MMLU + SUM]
    assert f"allenai/ai2_arc@{commit}" in workload.settings["datasets"]
    fetched = {path.partition("-0")[0] for path, _ in hub.downloaded}
    assert fetched == {"README.md", "ARC-Easy/test", "simple_sums/test"}
    shot = requests(load("", "arc_easy", shots=1))[0].pairs[0][0]
    assert shot.startswith("Question: What is boiled water?\nAnswer: steam\n\n")
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    assert requests(load("", "arc_easy", "mmlu")) == requests(workload)


def test_an_unreachable_hub_is_an_error_that_names_the_way_round_it(monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    with pytest.raises(LvwbError, match=r"cannot be reached for baber/piqa.* --data DIR"):
        load("", "piqa")


def test_real_rows_of_every_task_in_the_reference_folder_are_read():
    workload = load(shared("data/likelihood"), limit=20, shots=5)
    assert set(workload.absent_sets) == {"openbookqa", "sciq", "lambada_openai"}
    counts = workload.tracks[0].counts() | workload.tracks[1].counts()
    assert counts == dict.fromkeys(counts, 20) | {"mmlu": 60, "wikitext": 8}
