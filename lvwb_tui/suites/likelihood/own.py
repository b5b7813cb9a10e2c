"""Turns the user's text, chats or questions into items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lvwb_tui.data.entries import set_name
from lvwb_tui.data.texts import Example, Texts
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.formatting import counted
from lvwb_tui.plan import Plan
from lvwb_tui.suites.likelihood.catalogue import ACCURACY_TRACK, LOSS_TRACK, SIZES
from lvwb_tui.suites.likelihood.items import Item, Selection
from lvwb_tui.suites.picking import grouped

DOCUMENT_CHARACTERS = 2000  # about 500 tokens of English
_LACKS = {ACCURACY_TRACK: "no questions with options", LOSS_TRACK: "only questions with options"}


def select_own(plan: Plan, texts: Texts, chosen: Selection) -> None:
    """Add the first items of each chosen set to the selection."""
    if plan.shots:
        raise LvwbError(
            f"--shots is for the standard tasks, and not for {texts.name}.",
            "Leave it out. In a chat file, earlier turns can hold examples.",
        )
    chosen.notices += texts.notices
    chosen.skipped += texts.skipped
    chosen.read_as |= {"content": texts.kind, **texts.facts}
    chosen.columns |= texts.columns
    examples = _with_text(texts, chosen)
    every = [_item(example, texts.kind, number) for number, example in enumerate(examples, 1)]
    names = [set_name(name) for name in plan.configs]
    for name in names:
        check_choice("set", name, grouped(every, lambda item: item.set))
    wanted = [item for item in every if item.set in (names or [item.set])]
    for track in plan.tracks:
        if not any(item.track == track for item in wanted):
            raise LvwbError(
                f"{texts.name} cannot feed the track {track}, as it has {_LACKS[track]}.",
                "Choose the other track, or leave --track out.",
            )
    wanted = [item for item in wanted if item.track in (plan.tracks or [item.track])]
    count = plan.limit or SIZES[plan.profile].items or None
    for items in grouped(wanted, lambda item: f"{item.track} {item.set}").values():
        chosen.items += items[:count]
    if len(chosen.items) < len(wanted) and not plan.limit:
        chosen.notices.append(
            f"The {plan.profile} profile scores only {len(chosen.items):,} of the "
            f"{len(wanted):,} items of {texts.name}. --profile full scores all."
        )
    if len(chosen.items) == 1:
        chosen.notices.append("One item gives no interval, and runs on it cannot be compared.")


def cut_text(text: str, size: int = DOCUMENT_CHARACTERS) -> Iterator[str]:
    """Cut a text into pieces of at most `size` characters: between paragraphs, lines or words."""
    start = 0
    while len(text) - start > size:
        half, end = start + size // 2, start + size
        # A line break stays with its line, and a space with the next word, as tokenizers have it.
        for mark, kept in (("\n\n", 2), ("\n", 1), (" ", 0)):
            if (found := text.rfind(mark, half, end)) >= 0:
                end = found + kept
                break
        yield text[start:end]
        start = end
    yield text[start:]


def _with_text(texts: Texts, chosen: Selection) -> Sequence[Example]:
    """Return the examples that have something to score."""
    if texts.kind == "text":
        (whole,) = texts.examples
        pieces = cut_text(whole.text.rstrip())  # editors add and drop blank lines at the end
        return [replace(whole, text=piece) for piece in pieces if piece.strip()]
    bare = [f"{e.place} has no reply" for e in texts.examples if not e.text.strip()]
    if len(bare) == len(texts.examples):
        raise LvwbError(
            f"{texts.name} has prompts, but no replies to score.",
            "End each chat with the assistant's turn, or name the replies with --columns "
            "answer=NAME. For documents, call the column text.",
        )
    if bare:
        chosen.skipped += bare
        chosen.notices.append(f"Skipped {counted(len(bare), 'row')}. The first: {bare[0]}.")
    return [example for example in texts.examples if example.text.strip()]


def _item(example: Example, kind: str, number: int) -> Item:
    item = Item(
        set=example.set or kind,
        id=example.id or f"{number:04}",
        kind="reply" if example.messages else "document",
        metrics=("word_perplexity", "byte_perplexity"),
        pairs=(("", example.text),),
        words=len(example.text.split()),
        messages=example.messages,
    )
    if not example.options:
        return item
    return replace(
        item,
        kind="options",
        metrics=("acc", "acc_norm"),
        pairs=tuple(("", option) for option in example.options),
        options=example.options,
        gold=(example.options.index(example.text),),
        words=0,
    )
