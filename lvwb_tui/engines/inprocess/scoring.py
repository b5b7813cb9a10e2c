"""The jobs that score given tokens: continuations, whole texts, and drift from a reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lvwb_scorer import divergence
from lvwb_tui.engines.inprocess.jobs import NOT_A_NUMBER
from lvwb_tui.engines.inprocess.kv_cache import Logits
from lvwb_tui.engines.inprocess.pictures import picture_prefix
from lvwb_tui.engines.inprocess.prompts import Prompter, start_of
from lvwb_tui.errors import RequestRefused
from lvwb_tui.exchange import (
    Likelihood,
    Reply,
    ScoredText,
    ScoredTokens,
    ScoreText,
    ScoreTokens,
)
from lvwb_tui.prefixes import common_prefix


@dataclass(frozen=True)
class Row:
    """A token sequence whose tokens are scored from `start` on. The last one is never fed."""

    tokens: list[int]
    start: int  # at least 1


class ScoreJob:
    """Rows to score. The scheduler hands it their logits piece by piece, and it keeps none."""

    def __init__(self, rows: list[Row], shared: list[int], *, cut: bool = False) -> None:
        """`shared` is the start that other requests have too."""
        self.rows = rows
        self.cut = cut  # a context lost its beginning
        self.prompt_length = self.cells = max(len(row.tokens) for row in rows) - 1
        contexts = [row.tokens[: row.start] for row in rows]
        self.stem = common_prefix(contexts)
        # The stem keeps a token of its own, since its last logits score the next one.
        self.shared = common_prefix([shared, self.stem[:-1]])
        self.own_tokens = len(self.stem) - len(self.shared)
        self.own_tokens += sum(len(row.tokens) - 1 - len(self.stem) for row in rows)
        self._logprobs = [np.zeros(len(row.tokens) - row.start) for row in rows]
        self._likeliest = [np.zeros(len(row.tokens) - row.start, int) for row in rows]

    def read(self, row: int, first: int, logits: Logits) -> None:
        """Take the logits that predict a row's tokens from the place `first` on."""
        tokens, start = self.rows[row].tokens, self.rows[row].start
        places = slice(first - start, first - start + len(logits))
        logprobs = divergence.log_softmax(logits)
        targets = tokens[first : first + len(logits)]
        self._logprobs[row][places] = logprobs[np.arange(len(logits)), targets]
        self._likeliest[row][places] = logits.argmax(axis=1)
        self._note(places, logprobs)

    def reply(self, ms: float) -> Reply:
        if all(np.isfinite(logprobs).all() for logprobs in self._logprobs):
            return self._reply(ms)
        return NOT_A_NUMBER

    def _note(self, places: slice, logprobs: NDArray[np.float32]) -> None:
        """Keep whatever else is needed of the whole distributions."""

    def _reply(self, ms: float) -> Reply:
        raise NotImplementedError


class TextJob(ScoreJob):
    """Tokenizes by the rules of lm-evaluation-harness, so that its figures are reproduced."""

    def __init__(self, request: ScoreText, prompter: Prompter) -> None:
        self._prompter = prompter
        self._vocabulary = vocabulary = prompter.vocabulary
        self._prefix_token = vocabulary.prefix_token
        window = min(request.window or prompter.trained_context, prompter.trained_context)
        self._prompt = prompter.render(request.messages) if request.messages else ""
        texts = [(self._prompt + context, ending) for context, ending in request.pairs]
        if request.rolling and any(message.media for message in request.messages):
            raise RequestRefused("A picture cannot be scored as text.", "Score a continuation.")
        if request.rolling:
            parts = [self._windows(context + ending, window) for context, ending in texts]
        elif request.lasting:
            parts = [[row] for row in self._rows_after_prompt(request.pairs)]
        else:
            parts = [[self._row(context, ending)] for context, ending in texts]
        self._sizes = list(map(len, parts))
        rows = [row for part in parts for row in part]
        if not all(parts) or any(row.start >= len(row.tokens) for row in rows):
            raise RequestRefused("The text to score has no tokens.", "Check the item's text.")
        if (longest := max(len(row.tokens) - row.start for row in rows)) > window:
            raise RequestRefused(
                f"The text to score has {longest:,} tokens, and the model reads at most "
                f"{window:,} at once.",
                "Shorten it.",
            )
        kept = [_last_tokens(row, window + 1) for row in rows]
        pictures = picture_prefix(rows[0].tokens)
        if pictures and kept != rows:
            raise RequestRefused(
                f"The prompt and its pictures have more than the {window:,} tokens that the model "
                "reads at once.",
                "Lower --image-tokens.",
            )
        # Its last two tokens are left out, since they can depend on what follows.
        start = _lasting_text(request, prompter) or texts[0][0][: request.shared]
        shared = max(prompter.tokenize_prompt(start)[:-2], pictures, key=len)
        super().__init__(kept, shared, cut=kept != rows)

    def _row(self, context: str, ending: str) -> Row:
        vocabulary, tokenize_prompt = self._vocabulary, self._prompter.tokenize_prompt
        if not (head := tokenize_prompt(context.rstrip()) if context.strip() else []):
            tokens = vocabulary.tokenize(context + ending)
            begun = tokens[:1] == [self._prefix_token]
            return Row(tokens if begun else [self._prefix_token, *tokens], 1)
        return Row(head + tokenize_prompt(context + ending)[len(head) :], len(head))

    def _rows_after_prompt(self, pairs: Sequence[tuple[str, str]]) -> Iterator[Row]:
        """Yield the pairs' rows, and tokenize the prompt only once for each context."""
        vocabulary, contexts = self._vocabulary, {context for context, _ in pairs}
        heads = {text: self._prompter.tokenize_prompt(self._prompt + text) for text in contexts}
        sizes = {text: len(vocabulary.tokenize(text)) for text in contexts}
        for context, ending in pairs:
            own = vocabulary.tokenize(context + ending)[sizes[context] :]
            yield Row(heads[context] + own, len(heads[context]))

    def _windows(self, text: str, window: int) -> list[Row]:
        """Cut a text into rows that score each token once, the last with all the context it can."""
        tokens = [self._prefix_token, *self._vocabulary.tokenize_prompt(text)]
        rows = []
        for first in range(1, len(tokens), window):
            end = min(first + window, len(tokens))
            rows.append(_last_tokens(Row(tokens[:end], first), window + 1))
        return rows

    def _reply(self, ms: float) -> Reply:
        places = iter(range(len(self.rows)))
        likelihoods = (self._sum([next(places) for _ in range(size)]) for size in self._sizes)
        prompt = self._prompter.shown(self._prompt)
        return ScoredText(tuple(likelihoods), self.own_tokens, ms, prompt=prompt)

    def _sum(self, places: list[int]) -> Likelihood:
        rows = [(self.rows[place], self._likeliest[place].tolist()) for place in places]
        return Likelihood(
            logprob=float(sum(self._logprobs[place].sum() for place in places)),
            tokens=sum(len(likeliest) for _, likeliest in rows),
            greedy=all(row.tokens[row.start :] == likeliest for row, likeliest in rows),
        )


def _lasting_text(request: ScoreText, prompter: Prompter) -> str:
    """Return the start of the rendered prompt that the next requests repeat."""
    if not request.lasting:
        return ""
    *earlier, last = request.messages
    kept = start_of(last, request.lasting)
    longer = (replace(kept, content=kept.content + end) for end in "ab")
    return common_prefix(prompter.render([*earlier, message]) for message in longer)


def _last_tokens(row: Row, count: int) -> Row:
    dropped = max(0, len(row.tokens) - count)
    return Row(row.tokens[dropped:], row.start - dropped)


class TokensJob(ScoreJob):
    """Scores one sequence token by token, and keeps or compares its distributions."""

    def __init__(self, request: ScoreTokens, prompter: Prompter) -> None:
        size, tokens = prompter.vocabulary.size, list(request.tokens)
        if not 0 < request.start < len(tokens) or not 0 <= min(tokens) <= max(tokens) < size:
            raise RequestRefused("The tokens to score are not this model's.", "Check the text.")
        super().__init__([Row(tokens, request.start)], tokens[: request.shared])
        self._keep = request.keep
        self._reference = divergence.unpack(request.reference) if request.reference else None
        self._kept: list[divergence.TopTokens] = []
        self._kl: list[float] = []

    def _note(self, places: slice, logprobs: NDArray[np.float32]) -> None:
        if self._keep:
            self._kept.append(divergence.top_tokens(logprobs, self._keep))
        if self._reference:
            self._kl += divergence.kl_from(self._reference.part(places), logprobs).tolist()

    def _reply(self, ms: float) -> Reply:
        return ScoredTokens(
            logprobs=tuple(round(value, 6) for value in self._logprobs[0].tolist()),
            likeliest=tuple(self._likeliest[0].tolist()),
            ms=ms,
            kept=divergence.pack(self._kept),
            kl=tuple(round(value, 8) for value in self._kl),
        )
