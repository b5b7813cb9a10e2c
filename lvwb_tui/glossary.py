"""Defines the terms that lvwb uses, for the app's help, the report and the manual."""

import textwrap
from collections.abc import Iterable

TERMS = {
    "as good": (
        "One model is as good as another when the evidence shows that any gap between them is "
        "smaller than the margin. That is a finding, and is not the same as too close to call."
    ),
    "Answers": (
        "The LvW track in which the model writes a short answer with no time to think. Its name "
        "in flags is `answer`."
    ),
    "bits per byte": (
        "A loss that does not depend on the tokenizer: how many bits the model needs, on average, "
        "to predict one byte of a text. Lower is better."
    ),
    "board": (
        "The runs that can fairly be ranked together, because they had the same questions, the "
        "same prompts and the same marking rules."
    ),
    "Borda": "The share of the board's other runs that this run beats, averaged over the sets.",
    "Brier": (
        "The squared distance between the model's probabilities and the right ones. Lower is "
        "better, and 0 is perfect."
    ),
    "calibration": (
        "How well a model's confidence matches its results. A calibrated model is right about 70% "
        "of the time when it says 70%."
    ),
    "careful score": (
        "The share of answers that are right when a reply is read as a person would read it. It is "
        "the score that lvwb leads with on LvW's tracks and on your own questions."
    ),
    "case": "One situation with several questions about it, or one test in a pack.",
    "checkpoint": "The weights that a training job saved at one step.",
    "chrF": (
        "How closely a reply's runs of characters match those of the expected text, from 0 to "
        "100%. It gives part credit where an exact match would give none."
    ),
    "confusion matrix": (
        "A table that counts, for each true class, which classes the model answered with."
    ),
    "Decisions": (
        "The LvW track in which the model picks one option, and lvwb reads the probability that "
        "it gives each. Its name in flags is `decide`."
    ),
    "drift": (
        "How far a file's predictions of the next token are from those of its original. It says "
        "how differently the file behaves, and not how often it is right."
    ),
    "ECE": (
        "Expected calibration error: the average gap between how sure the model is and how often "
        "it is right. Lower is better."
    ),
    "error": "The request failed, so there is no reply. It counts as not right.",
    "F1": (
        "One figure for a class that is high only if both precision and recall are. Macro F1 is "
        "its mean over the classes."
    ),
    "flip": "A question that one of two models got right and the other did not.",
    "GGUF": "The file format in which llama.cpp stores a model.",
    "gold": "The expected answer to a question.",
    "guessing": (
        "What a model scores without reading the questions, such as 25% where there are four "
        "options. A score means something only when it is clearly above this level."
    ),
    "journal": (
        "The file in which lvwb stores every reply as it arrives. It lets a stopped run go on, "
        "and lets a longer run ask only what is new."
    ),
    "KL": (
        "Kullback–Leibler divergence: how far the model's probabilities are from the right ones "
        "or, in drift, from the original's. Lower is better, and 0 means that they are the same."
    ),
    "likelihood": (
        "A way to test a model without letting it write. lvwb measures how probable it finds each "
        "possible continuation, and takes the likeliest as its answer."
    ),
    "likely range": (
        "The 95% confidence interval. A score comes from a sample of questions, and the score on "
        "very many such questions probably lies in this range. More questions make it narrower."
    ),
    "loss": "How surprised the model is by a text that it should expect. Lower is better.",
    "LvW rules": (
        "The marking rules of LvW-bench 0.1.0, faults included. A score by these rules can be set "
        "beside the published table. JSON calls it `accuracy`."
    ),
    "margin": (
        "The largest gap between two scores that does not matter to you. It is 3 points unless "
        "you change it."
    ),
    "N/A": (
        "Not applicable. The model or the data cannot take this part, so it is left out and never "
        "counted as wrong."
    ),
    "noul": "The decision benchmarks' name for a question whose answer is true or false.",
    "out of budget": "The reply reached its limit of tokens before it gave an answer.",
    "p-value": (
        "How often a gap this large would appear by luck if the two models were equal. lvwb takes "
        "a gap as real below 0.05."
    ),
    "pack": "A file of your own test cases, each with a prompt and a check of the reply.",
    "perplexity": (
        "A loss, written as the number of tokens among which the model seems to hesitate. Lower "
        "is better. A perplexity ratio above 1 means that a file does worse than its original."
    ),
    "points": "Percentage points. A score of 45% is 5 points above one of 40%.",
    "precision": "Of the rows that the model put in a class, the share that belong there.",
    "preset": "A short name for a model, or for a choice of settings that you saved.",
    "Prior": (
        "A baseline that never reads the question, and always gives the answers that were most "
        "common in the training cases."
    ),
    "profile": "How many questions a run asks: smoke, quick, standard or full.",
    "published": (
        "A run from LvW-bench's own leaderboard. lvwb has its figures but not its replies, and it "
        "was timed on another machine."
    ),
    "quant": (
        "A copy of a model whose weights are rounded to fewer bits, which makes it smaller. The "
        "number in a name such as Q8_0 or Q4_K_M is roughly the bits for each weight."
    ),
    "race": (
        "A way to find the best of several models quickly. They get the same questions in rounds, "
        "and one that is clearly behind drops out."
    ),
    "Reasoning": (
        "The LvW track in which the model may think before it answers. Its name in flags is "
        "`reason`."
    ),
    "recall": "Of the rows that belong to a class, the share that the model put there.",
    "reference": "The original, usually at F16, from which drift is measured.",
    "same top": "How often a file and its original find the same next token the likeliest.",
    "score": (
        "The figure that a run is ranked by. Unless its title says otherwise, it is the share of "
        "questions that the model got right."
    ),
    "set": "A group of questions from one source or on one topic, within a track.",
    "shots": "Solved examples that are put in the prompt before the question.",
    "specialist": (
        "A model that was trained on a benchmark's own kind of task. It is ranked apart from "
        "general models."
    ),
    "speed": "The tokens that the model wrote in a second, over all the requests that ran at once.",
    "suite": "One benchmark: its questions, its prompts and its way of marking.",
    "sweep": (
        "A run of every candidate on all the questions, to find the smallest quant that is as good "
        "as the best, or the best checkpoint or prompt."
    ),
    "token": "A piece of text as a model reads and writes it. In English it is about four letters.",
    "too close to call": (
        "The questions so far show neither that one model is better nor that they are as good as "
        "each other. More questions can settle it."
    ),
    "track": "One way of asking a suite's questions, with a score of its own.",
    "TTFT": "Time to first token: how long a request waits before its reply begins.",
    "unparsed": "The reply declined, gave several answers, or gave none that lvwb could read.",
    "unverified": "A result file that another program wrote, which lvwb shows as it found it.",
    "upstream": "The original program of a benchmark that lvwb runs, such as LvW-bench's runner.",
    "verdict": "lvwb's answer to your question, followed by its evidence and what to do next.",
}

_OTHER_NAMES = {"interval": "likely range", "chance": "guessing", "uniform": "guessing"}


def defined(terms: Iterable[str]) -> dict[str, str]:
    """Return these terms' definitions, in the order given. Letter case does not matter."""
    known = {term.casefold(): term for term in TERMS} | _OTHER_NAMES
    names = (known[term.casefold()] for term in terms)
    return {name: TERMS[name] for name in names}


def manual_page() -> str:
    """Return the glossary as the manual's page."""
    entries = (
        f"### {term}\n\n{textwrap.fill(said, 100, break_on_hyphens=False)}"
        for term, said in TERMS.items()
    )
    about = "In the app, press `?` and then `/` to look these words up."
    return "\n\n".join(["# Glossary", about, *entries])


if __name__ == "__main__":
    print(manual_page())
