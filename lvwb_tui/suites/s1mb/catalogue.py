"""S1MB's published categories: where each is kept, and the ids of their benchmarks."""

from typing import NamedTuple

REPOSITORY = "hotchpotch/S1MB"
TASKS = {
    "choice": "target_mass_at_prediction",
    "noul": "binary_brier",
    "score": "normalized_expected_score_mae",
}
"""The primary metric of each task that Task Avg counts."""
BOX_TRACK = "s1mb@box"


class Source(NamedTuple):
    dataset: str  # on the Hub
    commit: str  # of the repository that defines the category


_ENGLISH = Source("hotchpotch/S1MB-english-v1", "944e7d57614268dc99066ef6ad6cf6f4a296c26d")
SOURCES = {
    "smoke-v1": _ENGLISH,
    "english-v1": _ENGLISH,
    "japanese-v1": Source(
        "hotchpotch/S1MB-japanese-v1", "0348324cd88b6ff303109251fe6abcb846eb2a51"
    ),
    "vision-v1": Source("hotchpotch/S1MB-vision-v1", "318775fc226dcf160d8a40f8f365ab682c3660e5"),
}
PRIVATE = ("japanese-v1", "vision-v1")

# The subsets' stems, keyed by their tasks. O/ and N/ stand for the two long prefixes.
_STEMS = {
    "choice": """laya--ag-news aqua-rat arc arct banking77 bbq boardgameqa clinc contract-nli
        corr2cause crows-pairs dbpedia defeasible-nli esci few-nerd fol-nli gretel-pii gsm8k
        hh-rlhf hwu64 lonli massive miqa mtop O/browser-control-v1 O/citation-control-v1
        O/sponsor-segment-control-v1 O/tic-tac-toe-v1 openbookqa poem-sentiment quartz robust-lr
        s1mb-generalization-contextual-choice s1mb-generalization-diverse-choice scicite scone sgd
        snli spartqa stepgame temporal-nli ud-ewt winobias wiqa""",
    "noul": """aegis2 babi-nli canttalk civil-comments cladder creak laya--enron-spam ethos
        followir-core17 followir-news21 followir-robust04 go-emotions hans hatecheck impli lexcomp
        logical-entailment nlsat O/context-retention-control-v1 O/silent-failure-control-v1
        O/workflow-controls-v1--agent-trace-observability O/workflow-controls-v1--customer-service
        O/workflow-controls-v1--invoice-processing O/workflow-controls-v1--security-incidents paws
        plane qasper ruletaker s1mb-generalization-contextual-noul
        s1mb-generalization-diverse-noul scitail sdoh-nli tracie winowhy""",
    "score": """patent-similarity s1mb-generalization-contextual-score
        s1mb-generalization-diverse-score""",
    "choice noul": """argument-quality ethics O/amount-extraction-control-v1
        O/email-selection-control-v1 O/mailroom-control-v1 O/phone-extraction-control-v1
        O/snake-v1""",
    "noul score": """O/entity-alignment-control-v1 O/vizdoom-basic-v1 N/nanoarguana N/nanodbpedia
        N/nanofiqa2018 N/nanohotpotqa N/nanomsmarco N/nanonfcorpus N/nanonq N/nanoscidocs
        N/nanotouche2020 synthetic-relevance--nanocoir""",
    "choice noul score": """O/customer-control-v1 O/drone-control-v1 O/ir-control-v1
        O/painting-geometry-v1 O/reasoning-control-v1 laya--typed-decisions""",
}


def _expand_prefix(stem: str) -> str:
    return stem.replace("O/", "open-jev--").replace("N/", "synthetic-relevance--nanobeir--")


ENGLISH = {
    f"{stem}-{task}-test-v1": (stem, task)
    for tasks, stems in _STEMS.items()
    for stem in map(_expand_prefix, stems.split())
    for task in tasks.split()
}
"""The subset's stem and the task, by benchmark id."""
_VISION_STEMS = {
    "choice": "cvbench-depth cvbench-distance cvbench-relation nights rvlcdip scienceqa sugarcrepe",
    "noul": "mvtec-ad nlvr2 pope visa vsr",
    "score": "koniq tallyqa",
    "box": "refcoco refcoco-plus refcocog screenspot",
}
VISION = {
    f"{stem}-{task}": task
    for task, stems in _VISION_STEMS.items()
    for stem in (*stems.split(), "generalization-vision-easy", "generalization-vision-hard")
}
"""The task, by benchmark id."""
BENCHMARKS = {
    "english-v1": sorted(ENGLISH),
    "smoke-v1": ["arc-choice-test-v1", "aegis2-noul-test-v1", "patent-similarity-score-test-v1"],
}


def is_general(benchmark: str) -> bool:
    return benchmark.startswith("generalization-")
