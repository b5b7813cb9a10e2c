"""Everything that a user chooses for one run. Each option is declared here, and only here."""

import os
import shlex
import subprocess
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError, check_choice, check_range
from lvwb_tui.files import expand
from lvwb_tui.option_values import from_python, from_text, option_text
from lvwb_tui.options import Group, Option

MAX_PARALLEL = 64
USUAL_PARALLEL = 4  # for an engine that does not choose, and a stored plan that names none
MAX_THREADS = 512
_COUNT = 0, 2**31 - 1

_items = partial(Option, Group.ITEMS)
_reading = partial(_items, unset="auto", requires="data", per_suite=True, recorded=True)
_protocol = partial(Option, Group.PROTOCOL, per_suite=True, recorded=True, protocol=True)
_model = partial(Option, Group.MODEL)
_engine = partial(Option, Group.ENGINE)
_record = partial(Option, Group.RECORD)


class Plan(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The flags of `lvwb run`, under the same names. Empty values and zeros mean the default.

    Journals and presets store a plan without its defaults, so a default must never change.
    That is why `parallel` is 4 here, although a command without `--parallel` sets it to 0.
    """

    model: str
    quant: Annotated[str, _model("Pick this quant from a repo, or quantise to it.")] = ""
    file: Annotated[str, _model("The GGUF file in a repo or folder.")] = ""
    mmproj: Annotated[
        str,
        _model(
            "The projector, a second GGUF file that lets the model see pictures.",
            unset="the one beside the model",
            path="file",
        ),
    ] = ""
    subfolder: Annotated[str, _model("The folder in a repo that holds the weights.")] = ""
    revision: Annotated[str, _model("A branch, tag or commit.", unset="main")] = ""
    format: Annotated[
        str, _model("Which to take if a repo has both.", choices={"gguf": "", "safetensors": ""})
    ] = ""
    backend: Annotated[
        str,
        _model("The engine: llama (llama.cpp), hf (transformers), openai or ollama.", unset="auto"),
    ] = ""
    server_model: Annotated[str, _model("Which of a server's models to ask.")] = ""
    base: Annotated[
        str, _model("The model under a LoRA adapter.", unset="the one that it names", path="file")
    ] = ""
    dtype: Annotated[
        str,
        _model(
            "The number format that transformers computes in.",
            choices={"float32": "", "bfloat16": "", "float16": ""},
        ),
    ] = ""
    trust_remote_code: Annotated[
        bool, _model("Let transformers run the code that comes with the model.")
    ] = False

    suite: Annotated[
        str,
        _items(
            "The benchmark: lvw, classify, s1mb, jf100, pack, workspace, likelihood or pictures.",
            "What to measure",
        ),
    ] = "lvw"
    profile: Annotated[
        str, _items("How many questions to ask: smoke, quick, standard or full.", "For how long")
    ] = "standard"
    tracks: Annotated[
        tuple[str, ...],
        _items(
            "The parts of the benchmark to run, such as decide,answer.",
            "Tracks",
            "all",
            flag="track",
        ),
    ] = ()
    configs: Annotated[
        tuple[str, ...],
        _items(
            "The sets of questions to ask. `lvwb tasks` names them.", "Sets", "all", recorded=True
        ),
    ] = ()
    data: Annotated[
        str,
        _items(
            "Where the questions come from: official, builtin, a file, a folder or a Hub dataset.",
            "Data",
            "auto",
        ),
    ] = ""
    columns: Annotated[
        str, _reading("Which columns hold what, such as question=Prompt,answer=Gold.", "Columns")
    ] = ""
    data_options: Annotated[
        str,
        _reading(
            "How to read the file, as KEY=VALUE. The keys are type, answers, decimal, quoting, "
            "media, prompt, encoding, config and split.",
            "Data options",
        ),
    ] = ""
    limit: Annotated[
        int,
        _items(
            "How many questions to take from each set.",
            "Questions per set",
            "as the profile says",
            range=_COUNT,
            recorded=True,
        ),
    ] = 0
    difficulty: Annotated[
        str,
        _items(
            "A pack's difficulties to ask, such as easy,medium.",
            "Difficulty",
            "all",
            per_suite=True,
            recorded=True,
        ),
    ] = ""
    exclude_box: Annotated[
        bool,
        _items(
            "For S1MB vision: leave out the questions that ask for a box around an object.",
            per_suite=True,
            recorded=True,
        ),
    ] = False
    manifest: Annotated[
        str,
        _items(
            "For a pack: a YAML file that says what the model can do.",
            "Manifest",
            "detected",
            path="file",
            per_suite=True,
        ),
    ] = ""
    run_code: Annotated[
        bool,
        _items(
            "For a pack: run the code that the model writes, in a sandbox with no access to "
            "your files or the network. Without this, code tests are left out.",
            "Run code",
            per_suite=True,
            recorded=True,
        ),
    ] = False

    labels: Annotated[
        str,
        _protocol(
            "Names or descriptions of the classes, such as 0=bad,1=good, or a file of them.",
            "Labels",
            "as in the data",
            path="file or text",
            board="labels",
        ),
    ] = ""
    instruction: Annotated[
        str,
        _protocol(
            "The classification task in your own words: a file, or the text itself.",
            "Instruction",
            "a general one",
            path="file or text",
            board="instruction",
        ),
    ] = ""
    bias_correction: Annotated[
        str,
        _protocol(
            "How to correct a model that favours some classes whatever the text says.",
            "Bias correction",
            choices={
                "auto": "rows, or empty if they are few",
                "empty": "by its reply to an empty text",
                "rows": "by its mean reply to all the rows",
                "none": "it is not",
            },
            board="bias correction",
        ),
    ] = "auto"
    target_precision: Annotated[
        float,
        _protocol(
            "Find the confidence above which this share of answers is right, such as 0.9.",
            "Target precision",
            "none",
            range=(0, 1),
            protocol=False,  # it only adds a figure
        ),
    ] = 0.0
    answer_budget: Annotated[
        int,
        _protocol(
            "The most tokens that a short reply may use on the answer track.",
            "Answer budget",
            "32",
            range=_COUNT,
        ),
    ] = 0
    reason_budget: Annotated[
        int,
        _protocol(
            "The most tokens that a reply may use on the reason track, thinking included. "
            "It is 2048, or 256 with the smoke profile.",
            "Reasoning budget",
            "as the profile says",
            range=_COUNT,
        ),
    ] = 0
    budgets: Annotated[
        tuple[int, ...],
        _protocol(
            "Thinking budgets to try, such as 0,128,512. Other tracks then run only if named.",
            "Thinking budgets",
            "none",
            range=_COUNT,
            protocol=False,  # each budget is a track of its own
        ),
    ] = ()
    stop_loops: Annotated[
        bool,
        _protocol("End a reply that repeats itself exactly.", "Stop loops", board="loops stopped"),
    ] = False
    calibrate: Annotated[
        bool,
        _protocol(
            "Also score decisions after correcting the model's confidence on training cases.",
            "Calibrate",
            protocol=False,  # it only adds a track
        ),
    ] = False
    option_orders: Annotated[
        int,
        _protocol(
            "When calibrating, ask each decision with its options in this many orders.",
            "Option orders",
            "one",
            range=(0, 26),
            requires="calibrate",
        ),
    ] = 0
    shots: Annotated[
        int,
        _protocol(
            "How many worked examples to show before each question. They come from a train "
            "split, or else are left out of the test.",
            "Worked examples",
            "none",
            range=(0, 100),
            board="shots",
        ),
    ] = 0
    seed: Annotated[
        int,
        _protocol(
            "Another seed draws other questions. 0 gives the usual ones, as does 7 on LvW.",
            "Seed",
            range=(-(2**63), 2**63 - 1),
            recorded=False,  # a result has a field for it
        ),
    ] = 0
    adapter: Annotated[
        str,
        _protocol(
            "How decisions are read from the model.",
            "Decision readout",
            choices={
                "auto": "the best that the model allows",
                "logprobs": "first-token probabilities",
                "systemone": "a decision model's own readout",
                "sampled": "eight draws",
            },
            recorded=False,  # each track records the one that it used
            protocol=False,
        ),
    ] = "auto"
    system_prompt: Annotated[
        str,
        _protocol(
            "Instructions to put before every question: a file, or the text itself.",
            "System prompt",
            "none",
            path="file or text",
            board="system prompt",
        ),
    ] = ""
    prompt_template: Annotated[
        str,
        _protocol(
            "The user's turn for your own data, with {column} for a cell: a file, or the text.",
            "Prompt template",
            "the usual prompt",
            requires="data",
            path="file or text",
            board="prompt template",
        ),
    ] = ""
    judge: Annotated[
        str,
        _protocol(
            "For a pack: the model that marks llm_judge cases by their rubric. It may be any "
            "model or saved preset. The run gets a board of its own.",
            "Judge",
            "none",
            path="file",
        ),
    ] = ""
    chat_template: Annotated[
        str,
        _protocol(
            "A Jinja file that replaces the model's template.",
            "Chat template",
            "the model's",
            path="file or text",
            per_suite=False,
            board="template",
        ),
    ] = ""
    image_tokens: Annotated[
        int,
        _protocol(
            "Give each picture about this many tokens: fewer are faster, and more show detail. "
            "By default it is the model's own limit, or 64 for SmolVLM on llama.cpp. "
            "Tracks with pictures get a board of their own.",
            "Tokens a picture",
            "automatic",
            range=(0, 2**16),
            per_suite=False,
        ),
    ] = 0
    blank_pictures: Annotated[
        bool,
        _protocol(
            "Show a plain picture in place of each one, to see whether the model really looks. "
            "Tracks with pictures get a board of their own.",
            "Blank pictures",
            per_suite=False,
        ),
    ] = False

    thinking_markers: Annotated[
        str,
        _engine(
            "What opens and closes a thought, such as `'<think> </think>'`.",
            "Thinking markers",
            "detected",
        ),
    ] = ""
    parallel: Annotated[
        int,
        _engine(
            "How many questions the model works on at once. With 1, a run is exactly repeatable.",
            "Questions at once",
            "chosen for the machine",
            range=(0, MAX_PARALLEL),
        ),
    ] = USUAL_PARALLEL
    threads: Annotated[
        int,
        _engine(
            "How many CPU threads the model may use.",
            "Threads",
            "one for each performance core",
            range=(0, MAX_THREADS),
        ),
    ] = 0
    cpu: Annotated[bool, _engine("Do not use the GPU.", "CPU only")] = False
    fresh: Annotated[
        bool,
        _engine("Ask every question again, even if an earlier run stored its reply.", "Ask afresh"),
    ] = False

    mode: Annotated[
        str,
        _record(
            "Whether the model was trained on these tasks.",
            "Training",
            "as its preset says",
            choices={"general": "it was not", "specialist": "it was, so it ranks apart"},
        ),
    ] = ""
    name: Annotated[str, _record("A label for the run.", "Run name", "none")] = ""
    notes: Annotated[str, _record("Free text to keep in the result.", "Notes", "none")] = ""
    out: Annotated[
        str,
        _record(
            "The folder that results are saved in.",
            "Results folder",
            unset="results/ under LVWB_HOME",
        ),
    ] = ""

    def __post_init__(self) -> None:
        """Convert what Python callers pass, such as a `Path` or a list, to the declared types."""
        for name in self.__struct_fields__:
            msgspec.structs.force_setattr(self, name, _as_declared(name, getattr(self, name)))


_DECLARED = {f.name: get_args(f.type) for f in msgspec.structs.fields(Plan) if f.name != "model"}
OPTIONS: dict[str, Option] = {name: option for name, (_, option) in _DECLARED.items()}
TYPES: dict[str, Any] = {name: kind for name, (kind, _) in _DECLARED.items()}
WORDING = ("instruction", "labels", "prompt_template", "system_prompt", "shots")
"""The options that change a prompt and not its row. A sweep takes several values of each."""


def _as_declared(name: str, value: Any) -> Any:
    kind = TYPES.get(name, str)
    if type(value) is kind or kind is bool:
        return value
    if value is None and name in OPTIONS:
        return getattr(DEFAULTS, name)
    if kind is str and isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if kind in (int, float) or isinstance(value, str):
        return parse_option(name, str(value))
    return from_python(name, flag_of(name) if name in OPTIONS else name, kind, value)


def options_in(*groups: Group) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.group in groups]


def flag_of(name: str) -> str:
    return f"--{OPTIONS[name].flag or name}".replace("_", "-")


DEFAULTS = Plan(model="", parallel=0)
"""What a command without flags asks for. A parallel of 0 leaves that choice to the engine."""


def new_plan(model: str, **options: Any) -> Plan:
    """Return the plan of a command that gives only these options."""
    options.setdefault("parallel", DEFAULTS.parallel)
    return Plan(model=model, **options)


def changed_options(plan: Plan) -> dict[str, Any]:
    """Return the options that differ from their defaults, in the order of their declaration."""
    values = {name: getattr(plan, name) for name in OPTIONS}
    return {name: value for name, value in values.items() if value != getattr(DEFAULTS, name)}


def parse_option(name: str, text: str) -> Any:
    """Turn what the user typed into the option's value. Empty text gives the default."""
    if TYPES[name] in (int, float) and not text.strip():
        return getattr(DEFAULTS, name)
    return from_text(flag_of(name), TYPES[name], text)


def check_options(plan: Plan) -> None:
    """Check each option against its declared choices and range."""
    for name, value in {"model": plan.model, **changed_options(plan)}.items():
        if isinstance(value, str) and any("\ud800" <= letter <= "\udfff" for letter in value):
            raise LvwbError(f"The {name} {value!a} is not valid Unicode.", "Rename it.")
        if name in OPTIONS and (choices := OPTIONS[name].choices):
            check_choice(name, value, choices)
        if name in OPTIONS and (limits := OPTIONS[name].range):
            for number in value if isinstance(value, list | tuple) else [value]:
                check_range(flag_of(name), number, *limits)


def recorded_settings(plan: Plan) -> dict[str, str | int | float | bool]:
    """Return the options that a result's settings hold."""
    return {
        name: option_text(value) if isinstance(value, list | tuple) else value
        for name, value in changed_options(plan).items()
        if OPTIONS[name].recorded and value
    }


def results_folder(plan: Plan) -> Path:
    return expand(plan.out) if plan.out else paths.results_folder()


def command_line(plan: Plan) -> str:
    """Write the `lvwb run` command that gives this plan."""
    words = ["lvwb", "run", plan.model]
    for name, value in changed_options(plan).items():
        flag, text = flag_of(name), option_text(value)
        if value is True:
            words.append(flag)
        elif text:
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shell_line(words)


def shell_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
