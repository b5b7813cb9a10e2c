"""Answers requests through a server."""

import copy
import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from lvwb_tui.engines.base import NEEDS_TEXT_OUTPUT, CapabilityChecks, Setting, Stream
from lvwb_tui.engines.rules import check_max_tokens, needs_loop_detection
from lvwb_tui.engines.server import probing, systemone
from lvwb_tui.engines.server.anomalies import Anomalies
from lvwb_tui.engines.server.chat import Chat, Completion, Turn
from lvwb_tui.engines.server.errors import malformed
from lvwb_tui.engines.server.labels import after_lead_in, label_shares
from lvwb_tui.engines.server.listing import ServerModel
from lvwb_tui.engines.server.thoughts import (
    CLOSING_TOKENS,
    LiveReply,
    ThoughtFinder,
    fewest_thought_tokens,
)
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import (
    Capability,
    Decide,
    Decided,
    Failed,
    Finish,
    Generate,
    Generated,
    LabelDistribution,
    Message,
    Question,
    Reply,
    Request,
    Sampler,
    TopTokens,
    media_of,
    needed_for,
)
from lvwb_tui.menus import labelled

_CHARACTERS_PER_TOKEN = 4  # only where the server counts none


class Answerer:
    def __init__(self, chat: Chat, model: ServerModel, markers: tuple[str, str] | None) -> None:
        self.chat = chat
        self.model = model
        self.anomalies = Anomalies()
        self._client = chat.client
        self._thoughts = ThoughtFinder(markers)
        self._logprobs: probing.LogprobsMethod | None = None
        self._picture_field: systemone.PictureField = "images"
        self.checks: CapabilityChecks = {  # `probe` adds the others
            "score text": "a server does not say how likely a given text is"
        }

    async def probe(self, needs: Collection[Capability] = ()) -> None:
        if self.model.decides:
            await self.ping()
            self.checks["decide natively"] = ""
            self.checks["decide"] = "it is a decision model, which never gets the chat prompt"
        if self.model.writes:
            await probing.find_refused_fields(self.chat)
            self.checks |= await probing.check_writing(self.chat, needs)
        else:
            reason = "it is a decision model, which writes no text"
            self.checks |= dict.fromkeys(NEEDS_TEXT_OUTPUT, reason)
        if not self.model.decides and "decide" in needs:
            self._logprobs = await probing.find_logprobs(self.chat)
            reason = "the server gives no log-probabilities for it"
            self.checks["decide"] = "" if self._logprobs else reason
        self.checks.setdefault("decide", probing.NOT_TRIED)
        self.checks["see"] = await self._why_not_seeing() if "see" in needs else probing.NOT_TRIED
        hears = "audio" in self.chat.inputs and not self.model.decides
        self.checks["hear"] = "" if hears else "the server does not say that it takes sound"
        self._client.names.stop_learning(self.model.id, *self.model.aliases)

    async def _why_not_seeing(self) -> str:
        if self.chat.inputs and "image" not in self.chat.inputs:
            return "the server says that it takes no pictures"
        if not self.model.decides:
            method = self._logprobs or await probing.find_logprobs(self.chat)
            return await probing.why_not_seeing(self.chat, method)
        self._picture_field, reason = await systemone.find_picture_field(
            self._client, self.model.id
        )
        return reason

    async def ping(self) -> None:
        if self.model.decides:
            await systemone.decide_natively(self._client, self.model.id, systemone.PROBE)
        else:
            await probing.ping(self.chat)

    async def repeat(self, request: Request) -> None:
        """Send a request again only to see that it is answered, and count nothing of its reply."""
        uncounted = copy.copy(self)
        uncounted.anomalies = Anomalies()
        await uncounted.answer(request, lambda *_: None)

    def settings(self) -> dict[str, Setting]:
        if not self.model.writes:
            return {}
        settings = {"template": "server", **self.chat.settings(), **self.anomalies.settings()}
        if method := self._logprobs:
            settings |= {"top_logprobs": method.top, "logprobs_temperature": method.temperature}
        return settings

    def prepare(self, request: Request) -> None:
        """Make room for a request in the context, or raise `LvwbError` if it cannot run."""
        for sense in needed_for(media_of(request)):
            self._require(sense)
        if isinstance(request, Generate):
            self._require("generate")
            self._refuse_unsupported(request)
            self.chat.make_room(request.messages, request.max_tokens)
        elif not isinstance(request, Decide):
            self._require("score text")
        elif not request.native:
            self._require("decide")
            for question in request.questions:
                self.chat.make_room(_lettered(question).messages, 1)
        elif not self.model.decides:
            raise LvwbError(
                f"{self.model.name} is not a native decision model.", "Leave --adapter out."
            )

    async def answer(self, request: Request, show: Stream) -> Reply:
        if isinstance(request, Generate):
            return await self._generate(request, show)
        assert isinstance(request, Decide)  # `prepare` has refused the others
        if request.native:
            return await systemone.decide_natively(
                self._client, self.model.id, request, self._picture_field
            )
        listed = self._logprobs.top if self._logprobs else 0
        if (widest := max(len(question.menu) for question in request.questions)) > listed:
            return Failed(
                f"The question has {widest} options, and the server lists only its {listed} "
                "likeliest tokens. Run the model from its file."
            )
        # One after another, so that a server which caches prompts reads the state once.
        read = [await self._read(_lettered(question)) for question in request.questions]
        return Decided(
            tuple(distribution for distribution, _ in read),
            prompt_tokens=sum(completion.prompt_tokens or 0 for _, completion in read),
            ms=sum(completion.ms for _, completion in read),
        )

    async def _read(self, question: Question) -> tuple[LabelDistribution, Completion]:
        method, seeds = self._logprobs, itertools.count()
        assert method
        prompt = await self.chat.prompt(method.turn(question.messages))

        def thinks(completion: Completion) -> bool:
            first = completion.top[0][0] if completion.top else completion.content
            opened = prompt and self._thoughts.left_open(prompt, False)
            return bool(opened or completion.thoughts or self._thoughts.opens_thought(first))

        async def attempt() -> Completion:
            completion = await self.chat.complete(method.turn(question.messages, next(seeds)))
            # Ollama lists nothing for a model whose likeliest move is to end its turn.
            ended = completion.finish == "stop" and completion.contents == [""]
            if not (completion.top or thinks(completion) or (ended and not method.temperature)):
                raise malformed("has no log-probabilities")
            return completion

        completion = await self._client.retrying(attempt)
        anomalies, top = self.anomalies, completion.top
        anomalies.check_prompt(question.messages, completion)
        if thinks(completion):  # a label here would be the first word of a thought
            anomalies.thoughts_although_off += 1
            top = ()
        lead_in = ""
        if top and method.turn(question.messages).max_tokens > 1:
            lead_in, top = after_lead_in(completion, question.labels, greedy=not method.temperature)
            anomalies.decisions_after_a_lead_in += bool(lead_in)
        labels = label_shares(top, question.labels)
        if top:
            anomalies.labels_asked += len(labels)
            anomalies.labels_missing += labels.count(0)
        shown = prompt or _as_sent(method.turn(question.messages))
        return LabelDistribution(shown + lead_in, top, labels), completion

    async def _generate(self, request: Generate, show: Stream) -> Generated | Failed:
        turn = Turn(
            request.messages,
            request.max_tokens,
            request.thinking,
            request.sampler,
            top_logprobs=int(request.answer_probabilities and bool(self._logprobs)),
            json_schema=request.json_schema,
            thinking_budget=request.thinking_budget,
            tools=request.tools,
        )
        prompt, key = await self.chat.prompt(turn), self._client.key
        opened = self._thoughts.left_open(prompt, turn.thinking)
        live = LiveReply(self._thoughts, key, opened, show)
        streams = not (turn.top_logprobs or turn.tools)  # a stream drops or splits these

        async def attempt() -> Completion:
            live.restart()
            complete = self.chat.complete_within_context
            completion = await complete(replace(turn, stream=streams), live.take)
            if _is_null(completion):  # in a stream, an empty reply looks the same
                completion = await complete(turn, live.take)
            if completion.finish == "loop" and not (streams or completion.contents):
                # The error took the text's place, and only a stream shows what came before it.
                completion = await complete(replace(turn, stream=True), live.take)
            if _is_null(completion):
                raise malformed("has null content")
            return completion

        completion = await self._client.retrying(attempt)
        budget, thought_tokens = turn.thinking_budget, fewest_thought_tokens(completion)
        if budget is not None and thought_tokens > budget + CLOSING_TOKENS:
            return Failed(
                f"The server ignored the thinking budget of {budget:,} tokens, and let the model "
                f"think for at least {thought_tokens:,}. Run the model from its file."
            )
        split = self._thoughts.split(completion, prompt, turn.thinking)
        self.anomalies.check_prompt(turn.messages, completion)
        thought = split.thought == "open" or bool(split.reasoning)
        self.anomalies.thoughts_although_off += thought and not turn.thinking
        self.anomalies.replies_uncounted += completion.output_tokens is None
        self.anomalies.replies_repeating += completion.finish == "loop"
        return Generated(
            prompt=prompt or _as_sent(turn),
            text=key.hide_in_reply(split.text),
            prompt_tokens=completion.prompt_tokens or 0,
            output_tokens=completion.output_tokens or _estimated_tokens(completion),
            ms=completion.ms,
            finish=_finish(completion, turn.max_tokens),
            reasoning=key.hide_in_reply(split.reasoning),
            thought=split.thought,
            answer_tokens=_answer_tokens(completion.picked, split.text),
        )

    def _require(self, capability: Capability) -> None:
        if reason := self.checks[capability]:
            raise LvwbError(
                f"{self.model.name} cannot be asked in this way: {reason}.",
                "Choose another model, track or adapter.",
            )

    def _refuse_unsupported(self, request: Generate) -> None:
        budgeted, constrained = request.thinking_budget is not None, request.json_schema is not None
        if constrained:
            self._require("think, then follow a schema" if budgeted else "follow schemas")
        if request.tools:
            self._require("call tools")
        unsupported = {
            "continue a reply that is already begun": bool(request.prefill),
            "write without a chat template": not request.messages,
            "end a reply at a stop string": bool(request.stop),
            "close a thought after a thinking budget": budgeted and not constrained,
            "stop a reply that loops": needs_loop_detection(request),
            "report the probabilities of a whole reply": request.logprobs > 0,
        }
        for name in ("top_k", "top_p", "min_p", "presence_penalty"):
            is_set = getattr(request.sampler, name) != getattr(Sampler(), name)
            unsupported[f"set {name}"] = is_set and name in self.chat.refused
        for action, wanted in unsupported.items():
            if wanted:
                raise LvwbError(
                    f"Through this server, lvwb cannot {action}.",
                    "Run the model from its file, or without that setting.",
                )
        check_max_tokens(request)


def _lettered(question: Question) -> Question:
    return labelled(question, lambda label: len(label) == 1)


def _is_null(completion: Completion) -> bool:
    """Return whether the content is null, other than because the reply was cut off first."""
    cut_off = completion.finish in ("length", "loop")
    return not (completion.contents or completion.thoughts or cut_off)


def _answer_tokens(picked: Sequence[tuple[str, float]], answer: str) -> TopTokens:
    """Return the reply's tokens from the one in which the answer begins."""
    start = "".join(text for text, _ in picked).rfind(answer.strip())
    ends = itertools.accumulate(len(text) for text, _ in picked)
    found = (token for token, end in zip(picked, ends, strict=True) if end > start)
    return tuple(found) if start >= 0 else ()


def _finish(completion: Completion, budget: int) -> Finish:
    if completion.finish == "loop":
        return "loop"
    if completion.finish != "length":
        return "stop"
    return "context" if (completion.output_tokens or budget) < budget else "length"


def _estimated_tokens(completion: Completion) -> int:
    pieces = [piece for piece in completion.thoughts + completion.contents if piece]
    if len(pieces) > 2:  # streamed, as a rule a token at a time
        return len(pieces)
    return -(-sum(map(len, pieces)) // _CHARACTERS_PER_TOKEN)


def _as_sent(turn: Turn) -> str:
    def shown(message: Message) -> str:
        return "".join(p if isinstance(p, str) else f"[{p.kind}]" for p in message.parts())

    turns = (f"[{message.role}]\n{shown(message)}" for message in turn.messages)
    return "\n\n".join(("(The server puts these messages in its own template.)", *turns))
