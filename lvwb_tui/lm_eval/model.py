"""The model class that lm-eval calls."""

import logging
import os
import weakref
from collections.abc import Sequence
from typing import Any, Self, TypeVar

import lm_eval.models  # noqa: F401 (lm-eval loads its own names only into an empty registry)
import msgspec
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.api.registry import register_model
from tqdm import tqdm

from lvwb_tui.analysis.asking import Asker
from lvwb_tui.analysis.loadable import Loadable
from lvwb_tui.engines.inprocess.prompts import Prompter
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.exchange import Failed, Generated, Message, Request, ScoredText, ScoreText
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted
from lvwb_tui.lm_eval.generating import generate_requests
from lvwb_tui.lm_eval.scoring import score_requests
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.options import Group, whole_number
from lvwb_tui.plan import new_plan, options_in
from lvwb_tui.run.job import Control
from lvwb_tui.run.model_slot import ModelSlot, open_model
from lvwb_tui.run.plans import check_plan, model_choice
from lvwb_tui.store.journal import Journal
from lvwb_tui.version import __version__

PLAN_OPTIONS = (
    *(name for name in options_in(Group.MODEL, Group.ENGINE) if name != "server_model"),
    "chat_template",
)
_TEXT_ONLY = "Choose a task that has only text."
_log = logging.getLogger("lm_eval.lvwb")  # under lm-eval's, whose settings then apply
_Reply = TypeVar("_Reply", Generated, ScoredText)


class LvwbLM(LM):  # type: ignore[misc]
    """Answers lm-eval's requests with a model in this process. See `docs/reference/lm-eval.md`."""

    def __init__(
        self,
        model: str | os.PathLike[str] = "",
        *,
        pretrained: str = "",
        max_length: int | None = None,
        seed: int = 0,
        device: str | None = None,
        batch_size: int | str | None = None,
        max_batch_size: int | None = None,
        **options: Any,
    ) -> None:
        """Load the model. lm-eval passes the batch sizes to every model, and they are not used."""
        super().__init__()
        for name in options:
            check_choice("model argument", name, (*PLAN_OPTIONS, "max_length", "seed"))
        if device == "cpu":
            options["cpu"] = True
        self._seed = seed
        self._window = whole_number("max_length", str(max_length or 0))
        if self._window < 0:
            raise LvwbError(f"max_length cannot be {max_length}.", "Give a number of tokens.")
        plan = new_plan(os.fspath(model or pretrained), **options)
        check_plan(plan)
        if names_a_server(model_choice(plan)):
            raise LvwbError(
                "lm-eval needs the model's file, because a server does not say how likely a given "
                "text is.",
                "Name a GGUF file, a model folder or a Hub repo.",
            )
        self._control = Control()
        self._slot = ModelSlot(open_model, self._control, _Preparation())
        weakref.finalize(self, self._slot.close)  # lm-eval never closes a model
        self._model = Loadable(plan.model, plan)
        engine = self._model.load(self._slot)
        if not isinstance(prompter := getattr(engine, "prompter", None), Prompter):
            reason = engine.info.why_not("score text").rstrip(".")
            raise LvwbError(f"lm-eval cannot run {plan.model}: {reason}.", "Choose another model.")
        trained = prompter.trained_context
        self.max_length = min(self._window or trained, trained)

    def loglikelihood(self, requests: Sequence[Instance]) -> list[tuple[float, bool]]:
        pairs = _arguments(requests, 2)
        asked = score_requests(pairs, self._window)
        found = {
            pair: (likelihood.logprob, likelihood.greedy)
            for request, reply in zip(asked, self._ask(asked, ScoredText, "Scoring"), strict=True)
            for pair, likelihood in zip(request.pairs, reply.likelihoods, strict=True)
        }
        return [found[pair] for pair in pairs]

    def loglikelihood_rolling(self, requests: Sequence[Instance]) -> list[float]:
        texts = [text for (text,) in _arguments(requests, 1)]
        asked = [ScoreText((("", t),), rolling=True, window=self._window) for t in texts if t]
        replies = iter(self._ask(asked, ScoredText, "Scoring documents"))
        return [next(replies).likelihoods[0].logprob if text else 0.0 for text in texts]

    def generate_until(self, requests: Sequence[Instance]) -> list[str]:
        given = _arguments(requests, 2)
        asked = generate_requests(given, self._prompter.vocabulary, self.max_length, self._seed)
        if cut := sum(r.prefill != context for r, (context, _) in zip(asked, given, strict=True)):
            _log.warning(
                "%s will lose the beginning, to leave room for the reply.", counted(cut, "prompt")
            )
        return [reply.text for reply in self._ask(asked, Generated, "Generating")]

    def apply_chat_template(
        self, chat_history: Sequence[dict[str, str]], add_generation_prompt: bool = True
    ) -> str:
        """Render a chat. Without the generation prompt, the model continues the last turn."""
        try:
            messages = msgspec.convert(chat_history, list[Message])
        except msgspec.ValidationError as error:
            raise LvwbError(f"lvwb cannot read this chat: {error}.", _TEXT_ONLY) from error
        if add_generation_prompt:
            return self._prompter.render(messages)
        if not messages or messages[-1].role != "assistant":
            raise LvwbError("Only the assistant's turn can be continued.", "Check the task's chat.")
        return self._prompter.render(messages[:-1]) + messages[-1].content

    def chat_template(self, chat_template: bool | str = False) -> str | None:
        """Return the template's text, which lm-eval stores with its results."""
        if isinstance(chat_template, str):
            raise LvwbError(
                f"lvwb cannot pick a chat template by its name, {chat_template!r}.",
                "Give --apply_chat_template alone, and another template with --chat-template.",
            )
        return self._prompter.template.source if chat_template else None

    @property
    def tokenizer_name(self) -> str:
        """A name for the way chats are rendered. lm-eval caches its prompts under it."""
        prompter = self._prompter
        vocabulary = prompter.vocabulary
        tokens = vocabulary.text(vocabulary.bos), vocabulary.text(vocabulary.eos)
        return f"lvwb-{fingerprint(prompter.template.source, prompter.markers, tokens)}"

    def get_model_info(self) -> dict[str, Any]:
        """Return what lm-eval adds to the `config` of its results."""
        return {"lvwb_version": __version__, "lvwb_model": msgspec.to_builtins(self._model.model)}

    def close(self) -> None:
        """Free the model's memory. A later request loads it again."""
        self._slot.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _prompter(self) -> Prompter:
        prompter = getattr(self._model.load(self._slot), "prompter", None)
        assert isinstance(prompter, Prompter)
        return prompter

    def _ask(self, requests: Sequence[Request], kind: type[_Reply], doing: str) -> list[_Reply]:
        with Journal() as journal, tqdm(total=len(requests), desc=doing) as bar:

            def report(_: Loadable, __: str, done: int, ___: int) -> None:
                bar.update(done - bar.n)

            asker = Asker("lm-eval", journal, self._slot, self._control, _log.warning, report)
            try:
                replies = asker.ask(self._model, requests, doing)
            except BaseException:
                self.close()  # its queue would hand the next call replies to these requests
                raise
            asker.finish()
            bar.update(len(requests) - bar.n)
        if failures := [reply.message for reply in replies if isinstance(reply, Failed)]:
            raise LvwbError(
                f"{counted(len(failures), 'request')} of lm-eval failed. {failures[0]}",
                "Run without that task, or with another model. The other replies are kept.",
            )
        return [reply for reply in replies if isinstance(reply, kind)]


class _Preparation:
    """Logs each step of fetching, converting and loading a model once."""

    def __init__(self) -> None:
        self._last = ""

    def __call__(self, activity: str, done: int, total: int) -> None:
        if activity != self._last:
            self._last = activity
            _log.info("%s", activity)


def _arguments(requests: Sequence[Instance], count: int) -> list[Any]:
    if any(len(request.args) > count for request in requests):
        raise LvwbError("lvwb cannot show a model pictures or sound.", _TEXT_ONLY)
    return [tuple(request.args) for request in requests]


register_model("lvwb")(LvwbLM)
