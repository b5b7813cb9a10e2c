"""Compares engines on pictures: `python -m benchmarks.picture_agreement MODEL.gguf MMPROJ.gguf`.

Add `--safetensors REPO` for transformers and `--server URL` for a server that has the same files
and limit. The questions are meant to be hard, since a certain answer hides every difference.
"""

import argparse
from contextlib import closing

from PIL import Image, ImageDraw

from lvwb_tui.engines.base import EngineOptions, Finished
from lvwb_tui.engines.registry import open_engine
from lvwb_tui.exchange import Decide, Decided, Failed, Media, Message, Question, Reply
from lvwb_tui.media import store_drawing
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.progress import no_progress

COLOURS = "#17948c", "#c8641e", "#8a3fb0", "#a0b428"
Questions = dict[str, tuple[str, ...]]
# By the picture's size. Each picture needs resizing, and leaves SmolVLM unsure of these answers.
QUESTIONS: dict[tuple[int, int], Questions] = {
    (640, 300): {
        "Which colour is missing?": ("pink", "black", "red", "yellow"),
        "Where would it hang?": ("kitchen", "office", "school", "hall"),
        "What does it cost?": ("$14", "$16", "$18", "$19"),
    },
    (700, 1500): {
        "What time is it?": ("2:00", "3:00", "4:00", "5:00"),
        "Which page is this?": ("41", "42", "43", "44"),
    },
    (400, 400): {
        "Which day is it?": ("Monday", "Tuesday", "Friday", "Sunday"),
        "Pick a number.": ("12", "17", "23", "31"),
        "Who owns it?": ("Anna", "Ben", "Carl", "Dora"),
    },
}
LABELS = "ABCD"


def draw(size: tuple[int, int], number: int) -> Media:
    picture, (width, height) = Image.new("RGB", size, "#f4f1e8"), size
    pen = ImageDraw.Draw(picture)
    pen.circle((width * 0.3, height * 0.4), height * 0.22, COLOURS[number])
    for place in range(5 + number):
        x, y = width * (0.08 + 0.11 * place), height * (0.7 + 0.08 * (place % 3))
        pen.rectangle((x, y, x + height * 0.07, y + height * 0.07), COLOURS[place % 4])
    return store_drawing(picture)


def case(picture: Media, questions: Questions) -> Decide:
    def question(text: str, options: tuple[str, ...]) -> Question:
        lines = "".join(f"{label}. {o}\n" for label, o in zip(LABELS, options, strict=True))
        message = Message("user", f"{text}\nChoices:\n{lines}Answer with the letter.", (picture,))
        return Question(text, "choice", text, None, (message,), tuple(LABELS))

    return Decide("", tuple(question(*asked) for asked in questions.items()))


def read(choice: ModelChoice, options: EngineOptions, cases: list[Decide]) -> list[Decided]:
    _, engine = open_engine(choice, options, no_progress, lambda line: None)
    replies: dict[int, Reply] = {}
    with closing(engine):
        engine.check(cases)
        for ticket, request in enumerate(cases):
            engine.submit(ticket, request)
        while len(replies) < len(cases):
            replies |= {e.ticket: e.reply for e in engine.step() if isinstance(e, Finished)}
    if failed := [reply for reply in replies.values() if isinstance(reply, Failed)]:
        raise SystemExit(f"{choice.reference}: {failed[0].message}")
    return [reply for _, reply in sorted(replies.items()) if isinstance(reply, Decided)]


def report(name: str, replies: list[Decided], ours: list[Decided]) -> None:
    print(name)
    for size, reply, own in zip(QUESTIONS, replies, ours, strict=True):
        for reading, other in zip(reply.readings, own.readings, strict=True):
            gap = max(abs(a - b) for a, b in zip(reading.labels, other.labels, strict=True))
            shares = " ".join(f"{share:.4f}" for share in reading.labels)
            print(f"  {size}: {shares}; differs by {gap:.4f}; {reply.prompt_tokens} tokens a case")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("mmproj")
    parser.add_argument("--safetensors", action="append", default=[])
    parser.add_argument("--server", action="append", default=[])
    parser.add_argument("--image-tokens", type=int, default=256)
    parser.add_argument("--threads", type=int, default=0)
    flags = parser.parse_args()
    options = EngineOptions(
        parallel=1,
        threads=flags.threads,
        needs=("decide", "see"),
        mmproj=flags.mmproj,
        image_tokens=flags.image_tokens,
    )
    cases = [case(draw(size, n), QUESTIONS[size]) for n, size in enumerate(QUESTIONS, 1)]
    ours = read(ModelChoice(reference=flags.model, mmproj=flags.mmproj), options, cases)
    report("llama.cpp in lvwb", ours, ours)
    others = [ModelChoice(reference=repo, backend="hf") for repo in flags.safetensors]
    for choice in others + [ModelChoice(reference=url) for url in flags.server]:
        report(choice.reference, read(choice, options, cases), ours)


if __name__ == "__main__":
    main()
