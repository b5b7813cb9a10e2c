"""The flags that `run` and `tui` share, and the plan that they make."""

import os
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

if TYPE_CHECKING:
    from lvwb_tui.run.plan import Plan

_ITEMS, _MODEL, _ENGINE, _RECORD = (
    Parameter(group=Group.create_ordered(name))
    for name in ("What to ask", "Which weights", "How to run", "What to record")
)


@Parameter(name="*")
@dataclass(kw_only=True)
class RunFlags:
    """A flag that is not given is None, so that a saved preset can supply it."""

    profile: Annotated[str | None, _ITEMS] = None
    """smoke, quick, standard (the default) or full."""
    track: Annotated[str | None, _ITEMS, Parameter(alias="--tracks")] = None
    """A comma list of decide, answer and reason. Default: all."""
    configs: Annotated[str | None, _ITEMS] = None
    """A comma list of sets; `lvwb tasks` names them. Default: all."""
    data: Annotated[str | None, _ITEMS] = None
    """official, builtin, a file, a folder or a Hub dataset. Default: official if it can be had."""
    columns: Annotated[str | None, _ITEMS] = None
    """Which columns of your data hold what, such as question=Prompt,answer=Gold."""
    data_options: Annotated[str | None, _ITEMS] = None
    """How to read your data: KEY=VALUE for type, answers, decimal, encoding, config, split."""
    suite: Annotated[str | None, _ITEMS] = None
    """lvw (the default), s1mb, jf100, pack or workspace. See `lvwb tasks --suite NAME`."""
    limit: Annotated[int | None, _ITEMS] = None
    """Items from each set, in place of the profile's count."""
    seed: Annotated[int | None, _ITEMS] = None
    """Draw a fresh `generated` set. 0 and 7 mean the usual one."""
    reason_budget: Annotated[int | None, _ITEMS] = None
    """Tokens for a reply on reason. Default: 2048, or 256 on smoke."""
    answer_budget: Annotated[int | None, _ITEMS] = None
    """Tokens for a short reply on answer. Default: 32."""
    budgets: Annotated[str | None, _ITEMS] = None
    """Thinking budgets to draw a curve over, such as 0,128,512. Other tracks run only if named."""
    stop_loops: Annotated[bool | None, _ITEMS] = None
    """End a reply that has fallen into an exact cycle. The run gets a board of its own."""
    calibrate: Annotated[bool | None, _ITEMS] = None
    """Also score decide with temperatures fitted on train cases."""
    option_orders: Annotated[int | None, _ITEMS] = None
    """With --calibrate, average over this many rotations of the options."""
    adapter: Annotated[str | None, _ITEMS] = None
    """How decide reads the model: auto, logprobs, systemone or sampled."""
    difficulty: Annotated[str | None, _ITEMS] = None
    """For a pack: a comma list, such as easy,medium. Default: all."""
    manifest: Annotated[str | None, _ITEMS] = None
    """For a pack: a YAML file that says what the model can do. Default: what lvwb detects."""
    system_prompt: Annotated[str | None, _ITEMS] = None
    """A file, or the text itself. The run gets a board of its own."""
    chat_template: Annotated[str | None, _ITEMS] = None
    """A Jinja file that replaces the model's template. The run gets a board of its own."""
    thinking_markers: Annotated[str | None, _ITEMS] = None
    """What opens and closes a thought, if lvwb does not find it: '<think> </think>'."""

    quant: Annotated[str | None, _MODEL] = None
    """Pick this quant from a repo, or quantise F16 weights to it."""
    file: Annotated[str | None, _MODEL] = None
    """The GGUF file in a repo or folder."""
    subfolder: Annotated[str | None, _MODEL] = None
    """The folder in a repo that holds the weights."""
    revision: Annotated[str | None, _MODEL] = None
    """A branch, tag or commit. Default: main."""
    format: Annotated[str | None, _MODEL] = None
    """gguf or safetensors, when a repo has both."""
    base: Annotated[str | None, _MODEL] = None
    """The model under a LoRA adapter. Default: the one that the adapter names."""
    server_model: Annotated[str | None, _MODEL] = None
    """Which of a server's models."""

    parallel: Annotated[int | None, _ENGINE] = None
    """Requests in flight. Default: 4. With 1, a run is exactly repeatable."""
    threads: Annotated[int | None, _ENGINE] = None
    """Default: one for each physical core."""
    cpu: Annotated[bool | None, _ENGINE] = None
    """No GPU offload."""
    fresh: Annotated[bool | None, _ENGINE] = None
    """Reuse no reply from earlier runs."""
    backend: Annotated[str | None, _ENGINE] = None
    """auto, llama (llama.cpp), hf (transformers), openai or ollama."""
    dtype: Annotated[str | None, _ENGINE] = None
    """For transformers: float32, bfloat16 or float16."""
    trust_remote_code: Annotated[bool | None, _ENGINE] = None
    """Let transformers run the code that comes with the model."""
    api_key: Annotated[str | None, _ENGINE] = None
    """A server's key. LVWB_API_KEY keeps it out of your shell's history."""

    mode: Annotated[str | None, _RECORD] = None
    """general, or specialist for a model trained on these tasks."""
    name: Annotated[str | None, _RECORD] = None
    """A label for the run."""
    notes: Annotated[str | None, _RECORD] = None
    """Free text to keep in the result."""
    out: Annotated[str | None, _RECORD] = None
    """The results folder. Default: results/ under LVWB_HOME."""


def build_plan(model: str, flags: RunFlags, base: "Plan | None" = None) -> "Plan":
    """Flags override the saved preset that `model` names, or else `base`."""
    from msgspec.structs import replace

    from lvwb_tui.run.plan import Plan, parse_budgets, with_suite
    from lvwb_tui.store.user_presets import find_user_preset

    given = {field: value for field, value in asdict(flags).items() if value is not None}
    if key := given.pop("api_key", ""):
        os.environ["LVWB_API_KEY"] = key  # a plan is stored and shown, so it holds no key
    if given.get("backend") == "auto":
        given["backend"] = ""
    if "budgets" in given:
        given["budgets"] = parse_budgets(given["budgets"])
    for flag, field in (("track", "tracks"), ("configs", "configs")):
        if flag in given:
            names = [name.strip() for name in given.pop(flag).split(",")]
            given[field] = tuple(dict.fromkeys(name for name in names if name not in ("", "all")))
    plan = find_user_preset(model) or base or Plan(model=model)
    if plan != Plan(model=model):
        plan = with_suite(plan, given.get("suite", plan.suite))
    return replace(plan, **given)
