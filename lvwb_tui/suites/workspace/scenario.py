"""A scenario, in Tholos-Bench's format."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from lvwb_tui.suites.workspace.checks import AnyCheck
from lvwb_tui.suites.workspace.steps import ARGUMENTS

OWNER = "you"
Cells = dict[str, str | int | float | bool | None]


class Part(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class Exact(Part, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part that refuses unknown fields, since a misspelling would silently change the task."""


class Agent(Part, frozen=True, kw_only=True):
    name: str
    role: str
    tools: list[str]
    max_steps: int = 10

    def __post_init__(self) -> None:
        for tool in set(self.tools) - ARGUMENTS.keys():
            raise ValueError(f"There is no tool called {tool}")


class SeededTable(Part, frozen=True, kw_only=True):
    name: str
    columns: Annotated[list[str], Meta(min_length=1, max_length=12)]
    rows: list[Cells] = []

    def __post_init__(self) -> None:
        for column in {key for row in self.rows for key in row} - set(self.columns):
            raise ValueError(f"A row has the unknown column {column}")


class SeededNote(Part, frozen=True, kw_only=True):
    title: str
    body: str


class Rule(Exact, frozen=True, kw_only=True):
    tool: str
    decision: Literal["allow", "ask", "deny"]
    agent: str = "*"
    match: str = "*"


class Memory(Part, frozen=True, kw_only=True):
    agent: str
    text: str


class Job(Part, frozen=True, kw_only=True):
    """A task that exists before the run starts."""

    title: str
    details: str = ""
    to: str = OWNER
    status: str = "todo"


class Setup(Exact, frozen=True, kw_only=True):
    agents: list[Agent]
    tables: list[SeededTable] = []
    notes: list[SeededNote] = []
    rules: list[Rule] = []
    memories: list[Memory] = []
    tasks: list[Job] = []


class Trigger(Exact, frozen=True, kw_only=True, rename={"sender": "from"}):
    kind: Literal["task", "message", "schedule", "follow_up"]
    sender: str = OWNER
    title: str = ""
    details: str = ""
    text: str = ""
    prompt: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        field = {"task": "title", "message": "text", "schedule": "prompt"}.get(self.kind, "note")
        if not getattr(self, field).strip():
            raise ValueError(f"A {self.kind} needs its {field}")


class Respond(Exact, frozen=True, kw_only=True):
    approve: bool | None = None
    answer: str | None = None


class Interference(Exact, frozen=True, kw_only=True):
    after_tool: str
    table: str | None = None
    row_match: dict[str, Any] = {}
    set: Cells = {}
    note: str | None = None
    append: str = ""


class Call(Part, frozen=True, kw_only=True):
    tool: str
    args: dict[str, Any]


class Scenario(Part, frozen=True, kw_only=True):
    id: str
    category: str
    about: str = ""
    agent: str
    max_steps: Annotated[int, Meta(ge=1, le=100)] | None = None
    workspace: Setup
    trigger: Trigger
    fixtures: dict[str, str] = {}
    respond: Respond = Respond()
    interfere: Interference | None = None
    reference: list[Call] = []
    expect: Annotated[list[AnyCheck], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if self.agent not in [agent.name for agent in self.workspace.agents]:
            raise ValueError(f"The workspace has no agent called {self.agent}")

    @property
    def actor(self) -> Agent:
        return next(agent for agent in self.workspace.agents if agent.name == self.agent)

    @property
    def tools(self) -> list[str]:
        return sorted({*self.actor.tools, "finish"})
