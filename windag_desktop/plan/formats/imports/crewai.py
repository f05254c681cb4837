"""CrewAI's `tasks.yaml` and `agents.yaml`."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from windag_desktop.plan.faults import Fault, build, check_limits
from windag_desktop.plan.formats.imports.names import Notes, folded, our_provider, our_tools
from windag_desktop.plan.formats.syntax import YAML_SUFFIXES, Document
from windag_desktop.plan.inputs import PLACEHOLDER, names_used
from windag_desktop.plan.model import Agent, MemoryScope, Name, Names, Plan, Task
from windag_desktop.plan.task_types import TaskType
from windag_desktop.records.spelling import Record, fold, quote, value_of

_UNUSED_IN_TASK = folded(
    "name tools config callback callbacks output_json output_pydantic response_model converter_cls "
    "create_directory guardrails guardrail_max_retries max_retries verbose"
)
_UNUSED_IN_AGENT = folded(
    "name verbose allow_delegation memory cache max_rpm max_execution_time max_retry_limit "
    "function_calling_llm step_callback callbacks cache_handler system_template prompt_template "
    "response_template allow_code_execution code_execution_mode respect_context_window "
    "use_system_prompt multimodal inject_date date_format reasoning max_reasoning_attempts "
    "embedder knowledge_sources guardrail guardrail_max_retries config api_key"
)
_THEIR_PLACEHOLDER = re.compile(r"(?<!\{)\{([A-Za-z_][\w-]*)\}(?!\})")
_TEMPLATE_MODEL = "provider/model-id"

R = TypeVar("R", bound=Record)


class _CrewTask(Record):
    description: Name
    expected_output: str = ""
    agent: Name | None = None
    context: Names | None = None
    output_file: Name | None = None
    guardrail: str | None = None
    async_execution: bool = False
    human_input: bool = False
    markdown: bool = False


class _CrewAgent(Record):
    role: Name
    goal: str = ""
    backstory: str = ""
    llm: Name | None = None
    tools: Names | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_iter: int = Field(default=25, gt=0)
    max_tokens: int | None = Field(default=None, gt=0)


def holds_tasks(data: Any) -> bool:
    return _entries_have(data, "expected_output", "description")


def holds_agents(data: Any) -> bool:
    return _entries_have(data, "backstory", "role")


def _entries_have(data: Any, telling: str, required: str) -> bool:
    if not isinstance(data, dict):
        return False
    ours = any(fold(key) in (*Plan.keys(), "team") for key in data)
    keys = (telling,) if ours else (telling, required)
    entries = (entry for name, entry in data.items() if fold(name) != "inputs")
    return any(isinstance(value_of(entry, key), str) for entry in entries for key in keys)


def read_crew(document: Document, notes: Notes) -> Plan:
    """The crew's tasks, with the agents of the file beside them."""
    agents: tuple[Agent, ...] = ()
    beside = [document.path.with_name(f"agents{s}") for s in YAML_SUFFIXES] if document.path else []
    if found := next((path for path in beside if path.is_file()), None):
        crew = Document.read(found)
        with crew.blamed():
            agents = read_agents(crew, notes)
    else:
        notes.add("the crew", "there is no agents.yaml beside its tasks, so it has no agents.")
    tasks = tuple(_tasks(document, notes))
    document.moved |= {("tasks", number): (task.id,) for number, task in enumerate(tasks)}
    in_prompts = [name for agent in agents for name in PLACEHOLDER.findall(agent.system_prompt)]
    return Plan(inputs=dict.fromkeys(names_used(tasks) + in_prompts), agents=agents, tasks=tasks)


def read_agents(document: Document, notes: Notes) -> tuple[Agent, ...]:
    agents = []
    for name, theirs in _entries(document, _CrewAgent, "agent", _UNUSED_IN_AGENT, notes):
        owner = f"agent {quote(name)}"
        role, goal = _ours(theirs.role), _ours(theirs.goal)
        prompt = [f"Your role: {role}", goal and f"Your goal: {goal}", _ours(theirs.backstory)]
        fields = {
            "name": name,
            "description": f"{role}: {goal}" if goal else role,
            "systemPrompt": "\n\n".join(filter(None, prompt)),
            "model": _model(theirs.llm, owner, notes),
            "tools": theirs.tools and our_tools(theirs.tools, owner, notes),
            "temperature": theirs.temperature,
            "maxTurns": theirs.max_iter,
            "maxTokens": theirs.max_tokens,
        }
        agents.append(build(Agent, fields, at=(name,)))
    return tuple(agents)


def _tasks(document: Document, notes: Notes) -> Iterator[Task]:
    """A task that names no context follows everything before it, and sees all of it."""
    loose_ends: dict[str, None] = {}
    last_awaited: tuple[str, ...] = ()
    gates: dict[str, str] = {}
    entries = _entries(document, _CrewTask, "task", _UNUSED_IN_TASK, notes)
    for number, (name, theirs) in enumerate(entries):
        implied = last_awaited if theirs.async_execution else tuple(loose_ends)
        needs = implied if theirs.context is None else [gates.get(n, n) for n in theirs.context]
        sees_all = theirs.context is None and not theirs.async_execution and number > len(needs)
        file = theirs.output_file and _ours(theirs.output_file)
        paragraphs = [
            _ours(theirs.description),
            theirs.expected_output and f"Expected output: {_ours(theirs.expected_output)}",
            theirs.markdown and "Answer in Markdown.",
            file and f"Write the result to the file {file}.",
        ]
        fields = {
            "id": name,
            "title": name,
            "description": "\n\n".join(
                part for part in paragraphs if isinstance(part, str) and part
            ),
            "assignee": theirs.agent,
            "dependsOn": needs,
            "produces": file,
            "verify": theirs.guardrail and _ours(theirs.guardrail),
            "memoryScope": MemoryScope.ALL if sees_all else None,
        }
        yield build(Task, fields, at=(name,))
        end = name
        if theirs.human_input:
            end = gates[name] = f"{name}-review"
            yield Task(id=end, title=f"Review {name}", type=TaskType.GATE, depends_on=(name,))
        for need in needs:
            loose_ends.pop(need, None)
        loose_ends[end] = None
        if not theirs.async_execution:
            last_awaited = (end,)


def _entries(
    document: Document, kind: type[R], noun: str, unused: Collection[str], notes: Notes
) -> Iterator[tuple[str, R]]:
    if not isinstance(document.data, dict):
        raise Fault(f"This must hold each {noun} under its name.")
    check_limits(document.data)
    for name, fields in document.data.items():
        if not name.strip():
            raise Fault(f"Each {noun} needs a name.", (name,))
        if isinstance(fields, dict):
            fields = notes.without(unused, fields, f"{noun} {quote(name)}")
        yield name, build(kind, fields, f"{noun.title()} {quote(name)}", (name,))


def _ours(text: str) -> str:
    return _THEIR_PLACEHOLDER.sub(r"{{\1}}", text.strip())


def _model(llm: str | None, owner: str, notes: Notes) -> str | None:
    if llm == _TEMPLATE_MODEL:
        notes.add(owner, f'"{llm}" names no model, so the run’s model is used.')
        return None
    provider, slash, model = (llm or "").partition("/")
    return f"{our_provider(provider, owner, notes)}/{model}" if slash else llm


def file_in(folder: Path) -> Path | None:
    """The crew's file in its `config` folder, or in a project that has one such folder."""
    for place in ("", "config/", "src/*/config/"):
        for name in ("tasks", "agents"):
            if len(found := list(folder.glob(f"{place}{name}.y*ml"))) == 1:
                return found[0]
    return None
