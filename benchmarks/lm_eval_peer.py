"""lm-eval's own tasks on local files, and its transformers backend."""

import time
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import lm_eval
import lm_eval.tasks
import torch
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks._yaml_loader import load_yaml

DEFINITIONS = {
    "arc_easy": "arc/arc_easy.yaml",
    "arc_challenge": "arc/arc_challenge.yaml",
    "piqa": "piqa/piqa.yaml",
    "winogrande": "winogrande/default.yaml",
    "boolq": "super_glue/boolq/default.yaml",
    "commonsense_qa": "commonsense_qa/default.yaml",
    "truthfulqa_mc1": "truthfulqa/truthfulqa_mc1.yaml",
    "truthfulqa_mc2": "truthfulqa/truthfulqa_mc2.yaml",
    "mmlu": "mmlu/default/mmlu_{subject}.yaml",
}
Pair = tuple[str, str]
Sample = dict[str, Any]


def open_backend(model: str, dtype: str, threads: int) -> HFLM:
    torch.set_num_threads(threads)
    return HFLM(pretrained=model, dtype=dtype, device="cpu", batch_size=1)


def samples_of(
    model: HFLM | str, data: Path, name: str, shots: int, limit: int
) -> dict[str, Sample]:
    """Run a task, and return its samples under the ids that lvwb gives the same items."""
    folder = data / ("truthfulqa" if name.startswith("truthfulqa") else name)
    subjects = sorted(path.name for path in folder.iterdir() if path.is_dir()) or [""]
    tasks = {subject: _local_task(name, subject, folder / subject) for subject in subjects}
    found = lm_eval.simple_evaluate(
        model=model,
        tasks=list(tasks.values()),
        task_manager=lm_eval.tasks.TaskManager(include_defaults=False),
        num_fewshot=shots,
        limit=limit,
        bootstrap_iters=0,
    )
    return {
        f"{subject}-{sample['doc_id']}".removeprefix("-"): sample
        for subject, task in tasks.items()
        for sample in found["samples"][task["task"]]
    }


def pairs_of(sample: Sample) -> tuple[Pair, ...]:
    return tuple((context, ending) for context, ending in sample["arguments"])


def seconds_for(backend: HFLM, pairs: Sequence[Pair], batch_size: int) -> float:
    backend.batch_size_per_gpu = batch_size
    requests = [SimpleNamespace(args=pair) for pair in pairs]
    began = time.perf_counter()
    backend.loglikelihood(requests, disable_tqdm=True)
    return time.perf_counter() - began


def _local_task(name: str, subject: str, folder: Path) -> dict[str, Any]:
    """Change only where a task's rows come from, and drop the splits that the folder lacks."""
    path = Path(lm_eval.tasks.__file__).parent / DEFINITIONS[name].format(subject=subject)
    task = load_yaml(path)
    files = {file.stem: str(file) for file in folder.glob("*.jsonl")}
    splits = ("training_split", "validation_split", "test_split", "fewshot_split")
    missing = {key: None for key in splits if task.get(key) not in files}
    source = {"dataset_path": "json", "dataset_name": None, "dataset_kwargs": {"data_files": files}}
    return task | missing | source
