"""The plan: tasks, the team that does them, and settings."""

import json
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, StringConstraints, model_validator

from windag_desktop.plan.conditions import Conditions, Repeat
from windag_desktop.plan.task_types import TASK_TYPES, Doer, TaskType, TypeFacts
from windag_desktop.records.spelling import Choice, Record

MAX_TASKS = 20_000
MAX_RUN_TASKS = 100_000
"""With its maps' items and their steps."""
MAX_NESTING = 16

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[
    tuple[Name, ...],
    Field(fail_fast=True),
    BeforeValidator(lambda v: (v,) if isinstance(v, str | int) else v),
]


class Logic(Choice):
    AND = "and"
    OR = "or"
    CHOOSE = "choose"


class Tier(Choice):
    FAST = "fast"
    STANDARD = "standard"
    STRONG = "strong"


class Thinking(Choice):
    OFF = "off"
    LOW = "low"
    HIGH = "high"


# YAML reads a bare `off` as false.
ThinkingOrOff = Annotated[Thinking | None, BeforeValidator(lambda v: "off" if v is False else v)]


class MemoryScope(Choice):
    DEPENDENCIES = "dependencies"
    ALL = "all"


class Strategy(Choice):
    DEPENDENCY_FIRST = "dependency-first"
    ROUND_ROBIN = "round-robin"
    LEAST_BUSY = "least-busy"
    CAPABILITY_MATCH = "capability-match"


class OnLowConfidence(Choice):
    AUTO = "auto"
    REVIEW = "review"
    WARN = "warn"


class OnSkillGap(Choice):
    GENERAL = "general"
    ASK = "ask"
    CREATE = "create"


class Source(Record):
    """Where a map finds its items: files, a table's rows, a document's parts, or an output."""

    files: Name | None = None
    rows: Name | None = None
    sheet: Name | None = None
    """Which sheet has the rows, in a workbook with several."""
    parts: Name | None = None
    task: Name | None = None

    @model_validator(mode="after")
    def _names_one_source(self) -> Self:
        if [self.files, self.rows, self.parts, self.task].count(None) != 3:
            raise ValueError('give one of "files", "rows", "parts" and "task".')
        if self.sheet and not self.rows:
            raise ValueError('"sheet" goes only with "rows".')
        return self


class Task(Record):
    """One node of a plan. Once resolved, `id` is unique in the plan and references are ids."""

    id: str = ""
    title: Name
    description: str = ""
    type: TaskType = TaskType.ATOMIC
    depends_on: Names = ()
    when: Conditions = ()
    """It is skipped unless all of these hold."""
    assignee: str | None = None
    skill: str | None = None
    model: str | None = None
    tier: Tier | None = None
    thinking: ThinkingOrOff = None
    command: str | None = None
    tool: Name | None = None
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    over: tuple[JsonValue, ...] | Source | None = None
    writes: Names = ()
    run_with: Names = ()
    """Tasks that may run beside this one although their `writes` overlap."""
    singleton: bool | None = None
    produces: Names = ()
    save_as: Name | None = None
    """A file to which its output is written, with no model."""
    columns: Names = ()
    """Which columns of a table are saved, and in what order. None named means all."""
    check: str | None = None
    verify: bool | str = Field(default=False, union_mode="left_to_right")
    """A judge reviews the output; a string says against what."""
    output_schema: dict[str, JsonValue] | None = None
    max_retries: int = Field(default=0, ge=0, le=100)
    samples: int = Field(default=1, ge=1, le=25)
    """How many attempts it may make. The first that passes its check counts, or else they vote."""
    escalate: bool = False
    """Work that fails or is LOW goes to the model of the next tier."""
    timeout_seconds: float | None = Field(default=None, gt=0)
    estimate_seconds: float | None = Field(default=None, ge=0)
    memory_scope: MemoryScope = MemoryScope.DEPENDENCIES
    breakpoint: bool = False
    frozen: str | None = None
    """An output that stands in for running the task."""
    logic: Logic = Logic.AND
    repeat: Repeat | None = None
    use: Name | None = None
    """The plan file that this group's tasks are read from."""
    with_: dict[str, str] = Field(default_factory=dict, alias="with")
    """Values for `{{name}}` in a group's tasks."""
    tasks: tuple["Task", ...] = Field(default=(), fail_fast=True)
    """A group's children, or a map's steps for each item."""

    @classmethod
    def complete(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if "type" not in fields:
            if "over" in fields:
                fields["type"] = TaskType.MAP
            elif fields.get("tasks") or fields.get("use"):
                fields["type"] = TaskType.GROUP
            elif fields.get("command"):
                fields["type"] = TaskType.COMMAND
            elif fields.get("tool"):
                fields["type"] = TaskType.TOOL
        return fields

    @property
    def brief(self) -> str:
        return self.description or self.title

    @property
    def facts(self) -> TypeFacts:
        return TASK_TYPES[self.type]

    @property
    def doer(self) -> Doer:
        """That of its type, unless it is a map with a command, a tool or steps."""
        if self.command or self.tool:
            return Doer.COMMAND if self.command else Doer.TOOL
        return Doer.CHILDREN if self.steps else TASK_TYPES[self.type].doer

    @property
    def steps(self) -> tuple["Task", ...]:
        """What a map does for each item, if that is more than one thing."""
        return self.tasks if self.type is TaskType.MAP else ()

    @property
    def call(self) -> str:
        """What it runs with no model: its command, or its tool with the arguments."""
        if self.tool:
            return f"{self.tool} {json.dumps(self.arguments, ensure_ascii=False)}"
        return self.command or ""

    @property
    def runs_alone(self) -> bool:
        return self.type is TaskType.COMMAND if self.singleton is None else self.singleton

    @property
    def needs_agent(self) -> bool:
        return self.doer is Doer.AGENT

    @property
    def predicted_files(self) -> tuple[str, ...]:
        return self.writes + self.produces + ((self.save_as,) if self.save_as else ())


class BackendKind(Choice):
    ACP = "acp"
    PROCESS = "process"


class PromptInput(Choice):
    STDIN = "stdin"
    ARGUMENT = "argument"
    NONE = "none"


class Backend(Record):
    """A program that does an agent's work in place of a model."""

    kind: BackendKind = BackendKind.ACP
    command: Name
    args: tuple[str, ...] = Field(default=(), fail_fast=True)
    env: dict[str, str] = Field(default_factory=dict)
    input: PromptInput = PromptInput.STDIN


class Agent(Record):
    name: Name
    description: str = ""
    system_prompt: str = ""
    model: str | None = None
    provider: str | None = None
    base_url: str | None = Field(default=None, alias="baseURL")
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, gt=0)
    max_turns: int = Field(default=100, gt=0)
    thinking: ThinkingOrOff = None
    tools: Names | None = None
    """None means all that the grants allow."""
    backend: Backend | None = None

    @property
    def model_name(self) -> str | None:
        """The model as litellm names it."""
        if self.model and self.provider and not self.model.startswith(f"{self.provider}/"):
            return f"{self.provider}/{self.model}"
        return self.model


class McpServer(Record):
    """A program to start (`command`), or a server to reach (`url`)."""

    type: str | None = None
    command: str | None = None
    args: tuple[str, ...] = Field(default=(), fail_fast=True)
    env: dict[str, str] = Field(default_factory=dict)
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url".')
        return self


class Settings(Record):
    max_concurrency: int = Field(default=5, ge=1)
    strategy: Strategy = Strategy.DEPENDENCY_FIRST
    strict_waves: bool = False
    max_depth: int = Field(default=3, ge=1, le=MAX_NESTING)
    recalibrate: bool = False
    synthesize: bool = False
    token_budget: int | None = Field(default=None, gt=0)
    cost_budget: float | None = Field(default=None, gt=0)
    on_low_confidence: OnLowConfidence = OnLowConfidence.AUTO
    on_skill_gap: OnSkillGap = OnSkillGap.GENERAL


class Place(Record):
    """Where a person put a card, relative to its frame, and whether they collapsed it."""

    x: float | None = None
    y: float | None = None
    collapsed: bool | None = None


class Plan(Record):
    version: Literal[1] = 1
    goal: str = ""
    inputs: dict[str, str | None] = Field(default_factory=dict)
    """Values for `{{name}}`. None must be given at each run."""
    agents: tuple[Agent, ...] = Field(default=(), fail_fast=True)
    mcp_servers: dict[str, McpServer] = Field(default_factory=dict)
    tasks: tuple[Task, ...] = Field(default=(), fail_fast=True)
    settings: Settings = Field(default_factory=Settings)
    layout: dict[str, Place] = Field(default_factory=dict)


def walk(tasks: Iterable[Task]) -> Iterator[Task]:
    """Every task at every level, in plan order."""
    for task in tasks:
        yield task
        if task.tasks:
            yield from walk(task.tasks)
