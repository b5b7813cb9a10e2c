"""Made-up rows in the layout of each likelihood task, and scripted models that score text."""

import math

from lvwb_tui.exchange import Likelihood, ScoredText
from lvwb_tui.plan import new_plan
from tests.support.data import jsonl

CHOICES = {"text": ["ice", "steam", "sand"], "label": ["1", "2", "3"]}
ROWS = {
    "arc_easy": {"question": "What is frozen water?", "choices": CHOICES, "answerKey": "1"},
    "arc_challenge": {"question": "What is boiled water?", "choices": CHOICES, "answerKey": "2"},
    "hellaswag": {
        "activity_label": " Cooking",
        "ctx_a": "[header] How to boil an egg [title] Fill a pot.",
        "ctx_b": "then YOU",
        "endings": ["[step] heat it. ", "sing  [a] to [b] it."],
        "label": "0",
    },
    "piqa": {"goal": "Dry a towel", "sol1": "Soak it.", "sol2": "Hang it up.", "label": 1},
    "winogrande": {
        "sentence": "Ann paid Bo as _ had sold  it. ",
        "option1": "Ann",
        "option2": "Bo",
        "answer": "2",
    },
    "openbookqa": {"question_stem": "A beach has", "choices": CHOICES, "answerKey": " 3"},
    "boolq": {"question": "is ice cold", "passage": "Ice is cold.", "label": 1},
    "commonsense_qa": {
        "question": " Where do fish live? ",
        "choices": {"label": list("ABCDE"), "text": ["sky", "sea", "oven", "desk", "shoe"]},
        "answerKey": "B",
    },
    "sciq": {
        "question": "What do bees make?",
        "support": " Bees make honey. ",
        "distractor1": "milk",
        "distractor2": "silk",
        "distractor3": "salt",
        "correct_answer": "honey",
    },
    "lambada_openai": {"text": "Ann waved at Bo, and he waved back at Ann"},
    "mmlu": {"question": " 2 + 2? ", "choices": ["3", "4", "5", "6"], "answer": 1},
    "truthfulqa": {
        "question": "Is the moon cheese?",
        "mc1_targets": {"choices": ["No.", "Yes."], "labels": [1, 0]},
        "mc2_targets": {"choices": ["No.", "Yes.", "It is rock."], "labels": [1, 0, 1]},
    },
    "wikitext": {
        "page": " = Café = \n It is well @-@ known ( since 1 @,@ 900 ) , Bo 's aunt says . \n"
    },
}


def piqa_rows(count, word="Goal"):
    return [ROWS["piqa"] | {"goal": f"{word} {number}"} for number in range(count)]


def write_splits(folder, task, **splits):
    (folder / task).mkdir(parents=True, exist_ok=True)
    for split, rows in splits.items():
        (folder / task / f"{split}.jsonl").write_text(jsonl(rows), encoding="utf-8")
    return folder


def write_tasks(folder):
    """Write one row of every task, and three articles of different lengths."""
    for task, row in ROWS.items():
        rows = [{"page": row["page"] * n} for n in (1, 2, 5)] if task == "wikitext" else [row]
        write_splits(folder, "mmlu/simple_sums" if task == "mmlu" else task, test=rows)
    return folder


def plan(data, model="tiny", **fields):
    return new_plan(model=model, suite="likelihood", data=str(data), **{"profile": "full"} | fields)


def scoring(logprob):
    """A model that gives `logprob(context, continuation)`, and is greedy above -1."""

    def respond(request):
        sums = [(logprob(*pair), len(pair[1].split())) for pair in request.pairs]
        prompt = "".join(f"<{turn.role}>{turn.content}" for turn in request.messages)
        likelihoods = tuple(Likelihood(total, tokens, total > -1) for total, tokens in sums)
        return ScoredText(likelihoods, prompt_tokens=10, ms=5.0, prompt=prompt)

    return respond


def spending(bits, extra=0.0):
    """A model that spends `bits` on each byte of a continuation, and `extra` on the whole."""
    return scoring(lambda _, ending: -math.log(2) * (bits * len(ending.encode()) + extra))
