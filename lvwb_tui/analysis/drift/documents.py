"""Turns the built-in prompts or the user's file into the token sequences that drift scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lvwb_tui.analysis.drift.prompts import PROMPTS
from lvwb_tui.data.options import parse_options
from lvwb_tui.data.texts import Example, Texts, read_texts
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Generate, Generated, Message, Reply
from lvwb_tui.files import collected_notices, existing_path
from lvwb_tui.formatting import counted
from lvwb_tui.plan import Plan
from lvwb_tui.prefixes import common_prefix
from lvwb_tui.suites.picking import spread

CHUNK_TOKENS = 512  # llama-perplexity's default, and the most that is scored of one document
REPLY_TOKENS = 80
USUAL_CHUNKS, USUAL_ROWS = 16, 32
_LONGER = 4  # times the text, which halves a likely range
_CHARACTERS_A_TOKEN = 64  # far more than any text has, so that a long file is not all tokenized

Ask = Callable[[Sequence[Generate]], Sequence[Reply]]


@dataclass(frozen=True)
class Document:
    place: str
    tokens: tuple[int, ...]
    start: int  # the first token that is scored

    @property
    def scored(self) -> int:
        return len(self.tokens) - self.start


@dataclass(frozen=True)
class Corpus:
    documents: Sequence[Document]
    description: str  # completes "It was measured on ..."
    notes: Sequence[str] = ()
    higher_limit: int = 0  # a limit that takes more of the same text, or 0 if it is used up

    @property
    def tokens(self) -> int:
        return sum(document.scored for document in self.documents)

    @cached_property
    def shared(self) -> int:
        """The number of first tokens, such as a system prompt, that all documents have."""
        contexts = [document.tokens[: document.start] for document in self.documents]
        return len(common_prefix(contexts))


def open_texts(plan: Plan) -> Texts:
    """Read what `--data` names, before any model is loaded."""
    options = parse_options(plan.columns, plan.data_options)
    if plan.data in ("", "auto", "builtin"):
        turns = [(Message("user", prompt),) for prompt in PROMPTS]
        examples = [Example(f"Prompt {n}", messages) for n, messages in enumerate(turns, 1)]
        return Texts("lvwb's built-in set", "questions", examples)
    if not (path := existing_path(plan.data)):
        raise LvwbError(
            f"There is no file at {plan.data}.", "Give --data a text, prompts or chat file."
        )
    with collected_notices() as guesses:
        texts = read_texts(path, options)
    return Texts(texts.name, texts.kind, texts.examples, [*guesses, *texts.notices])


def build_corpus(texts: Texts, limit: int, prompter: Prompter, ask: Ask) -> Corpus:
    """Tokenize the texts as the reference does. `ask` gets its replies where the file has none."""
    if texts.kind == "text":
        corpus = _chunks(texts, limit or USUAL_CHUNKS, prompter)
    else:
        corpus = _rows(texts, limit or USUAL_ROWS, prompter, ask)
    if len(corpus.documents) < 2:
        limited = texts.kind == "text" or (limit or USUAL_ROWS) < len(texts.examples)
        raise LvwbError(
            f"Drift needs two documents or more, and has only {corpus.description}.",
            "Give a higher --limit." if limited else "Give a file with more rows.",
        )
    return corpus


def _chunks(texts: Texts, count: int, prompter: Prompter) -> Corpus:
    """Cut a text by llama-perplexity's rules: whole chunks, of which the second halves count."""
    vocabulary, size = prompter.vocabulary, min(CHUNK_TOKENS, prompter.trained_context)
    text = texts.examples[0].text[: (count + 1) * size * _CHARACTERS_A_TOKEN]
    bos = vocabulary.tokenize_prompt("")[:1]
    tokens = [*bos, *vocabulary.tokenize(text, special=False)]
    if len(tokens) < 2 * size:
        raise LvwbError(
            f"{texts.name} is read as one plain text. It has {counted(len(tokens), 'token')}, "
            f"and drift needs {2 * size:,} or more.",
            "Give a longer text. If its lines are prompts, put them into a CSV or JSON Lines "
            "file with a `prompt` column.",
        )
    starts = range(0, len(tokens) - size + 1, size)
    documents = [
        Document(f"Chunk {n}", (*bos, *tokens[first + len(bos) : first + size]), size // 2 + 1)
        for n, first in enumerate(starts[:count], 1)
    ]
    more = f"Only the start of {texts.name} was used. --limit N takes N chunks of {size} tokens."
    description = f"{counted(len(documents), 'chunk')} of {texts.name}"
    if len(starts) > count:
        return Corpus(documents, description, [more], _LONGER * count)
    return Corpus(documents, description)


def _rows(texts: Texts, count: int, prompter: Prompter, ask: Ask) -> Corpus:
    examples = spread(texts.examples, count)
    # The gold of a question is often one word, which would measure next to nothing.
    asked = [e for e in examples if e.messages and (texts.kind == "questions" or not e.text)]
    replies = ask([Generate(example.messages, REPLY_TOKENS) for example in asked])
    own = (reply.text if isinstance(reply, Generated) else "" for reply in replies)
    written = dict(zip(asked, own, strict=True))
    every = [_document(e, written.get(e, e.text), prompter) for e in examples]
    documents = [document for document in every if document.scored > 0]
    notes = []
    if len(examples) < len(texts.examples):
        notes.append(
            f"{len(examples):,} of the {len(texts.examples):,} rows of {texts.name} were used. "
            "--limit N takes N."
        )
    if lost := len(every) - len(documents):
        notes.append(f"{counted(lost, 'row')} had no text to score, or too long a prompt.")
    if len(asked) == len(examples):
        what = f"the reference's own replies to {counted(len(documents), 'prompt')}"
    else:
        what = counted(len(documents), "document" if texts.kind == "documents" else "reply")
    held = len(texts.examples)
    higher = min(_LONGER * count, held) if len(examples) < held else 0
    return Corpus(documents, f"{what} of {texts.name}", notes, higher)


def _document(example: Example, text: str, prompter: Prompter) -> Document:
    vocabulary = prompter.vocabulary
    prompt = prompter.render(example.messages) if example.messages else ""
    head, whole = vocabulary.tokenize_prompt(prompt), vocabulary.tokenize_prompt(prompt + text)
    start = max(len(head), 1)
    tokens = [*head, *whole[len(head) :]][: min(start + CHUNK_TOKENS, prompter.trained_context)]
    return Document(example.place, tuple(tokens), start)
