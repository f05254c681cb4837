"""open-multi-agent's plans, tasks and teams.

Our own files are a superset of theirs, so every plan passes through here. Values of the wrong
shape pass untouched, for the plan model to refuse.
"""

from typing import Any

from windag_desktop.plan.faults import Fault, Trail
from windag_desktop.plan.formats.imports.names import (
    Notes,
    folded,
    listed,
    our_provider,
    tool_named,
    tools_except,
)
from windag_desktop.records.spelling import fold, quote, suggest, value_of

_UNUSED_IN_TEAM = folded("name sharedMemory sharedMemoryStore")
_UNUSED_IN_ORCHESTRATOR = folded(
    "maxDelegationDepth defaultApiKey defaultCwd checkpoint estimateCost evaluation observability "
    "requireConsequentialConfirmation"
)
_UNUSED_IN_TASK = folded("retryDelayMs retryBackoff role priority")
_UNUSED_IN_BACKEND = folded("cwd permission")
_UNUSED_IN_AGENT = folded(
    "adapter apiKey region customTools credentials cwd maxTokenBudget contextStrategy "
    "frequencyPenalty presencePenalty topP topK minP parallelToolCalls extraBody "
    "timeoutMs callTimeoutMs loopDetection maxToolOutputChars compressToolResults "
    "preserveReasoningAsText compressReasoningText outputSchema"
)
_SETTINGS = {
    "maxConcurrency": "maxConcurrency",
    "maxTokenBudget": "tokenBudget",
    "maxCostBudget": "costBudget",
    "schedulingStrategy": "strategy",
}
_DEFAULTS = {
    "defaultModel": "model",
    "defaultProvider": "provider",
    "defaultBaseURL": "baseURL",
    "defaultToolPreset": "toolPreset",
}
_READ = ("file_read", "grep", "glob")
_PRESETS = {
    "readonly": _READ,
    "readwrite": (*_READ, "file_write", "file_edit"),
    "full": (*_READ, "file_write", "file_edit", "shell"),
}
_NEEDS_A_LOOK = _UNUSED_IN_TASK | {"verify", "tasks"}


def adapt(data: dict[str, Any], notes: Notes, moved: dict[Trail, Trail]) -> dict[str, Any]:
    """The data with our keys and names. `moved` learns where its parts were written."""
    plan = notes.without(_UNUSED_IN_TEAM, data, "the team")
    settings: dict[str, Any] = {}
    defaults: dict[str, Any] = {}

    orchestrator = notes.without(
        _UNUSED_IN_ORCHESTRATOR, _section(plan, "orchestrator"), "the orchestrator"
    )
    for names, target in (_SETTINGS, settings), (_DEFAULTS, defaults):
        for theirs, ours in names.items():
            if (value := _take(orchestrator, theirs)) is not None:
                target[ours] = value
                moved["settings", ours] = ("orchestrator", theirs)
    _refuse_the_rest(orchestrator, "orchestrator", [*_SETTINGS, *_DEFAULTS])

    team = notes.without(_UNUSED_IN_TEAM, _section(plan, "team"), "the team")
    for holder in team, plan:
        if (limit := _take(holder, "maxConcurrency")) is not None:
            settings.setdefault("maxConcurrency", limit)
    if (agents := _take(team, "agents")) is not None:
        if _take(plan, "agents"):
            raise Fault('Give "agents" or "team", not both.', ("team",))
        plan["agents"] = agents
        moved["agents",] = ("team", "agents")
    _refuse_the_rest(team, "team", ["agents", "name"])

    if settings:
        plan["settings"] = _with_defaults(_section(plan, "settings"), settings)
    for key, members in plan.items():
        if fold(str(key)) == "agents" and isinstance(members, list):
            plan[key] = [_agent(a, defaults, notes, ("agents", n)) for n, a in enumerate(members)]
        elif fold(str(key)) == "tasks":
            plan[key] = _tasks(members, notes)
    if defaults and not value_of(plan, "agents"):
        notes.add("the orchestrator", "its defaults have no effect, since the file has no agents.")
    return plan


def _tasks(tasks: Any, notes: Notes) -> Any:
    return [_task(task, notes) for task in tasks] if isinstance(tasks, list) else tasks


def _task(task: Any, notes: Notes) -> Any:
    if not isinstance(task, dict) or _NEEDS_A_LOOK.isdisjoint(map(fold, map(str, task))):
        return task
    owner = f"task {quote(value_of(task, 'title'))}"
    task = notes.without(_UNUSED_IN_TASK, task, owner)
    for key, value in task.items():
        if fold(str(key)) == "tasks":
            task[key] = _tasks(value, notes)
        elif fold(str(key)) == "verify" and isinstance(value, dict):
            task[key] = value_of(value, "judgePrompt") or True
            notes.add(owner, 'one judge reviews it; the options under "verify" have no effect.')
    return task


def _agent(agent: Any, defaults: dict[str, Any], notes: Notes, trail: Trail) -> Any:
    if not isinstance(agent, dict):
        return agent
    name = quote(value_of(agent, "name"))
    owner = f"agent {name}"
    agent = notes.without(_UNUSED_IN_AGENT, agent, owner)
    if isinstance(value_of(agent, "thinking"), dict):  # Theirs is an object, and ours a word.
        agent = notes.without(folded("thinking"), agent, owner)
    if isinstance(backend := value_of(agent, "backend"), dict):
        _take(agent, "backend")
        agent["backend"] = notes.without(_UNUSED_IN_BACKEND, backend, owner)
    elif value_of(agent, "tools") is None:
        agent = _with_defaults(agent, defaults)
    else:
        agent = _with_defaults(agent, {k: v for k, v in defaults.items() if k != "toolPreset"})
    if isinstance(provider := _take(agent, "provider"), str):
        provider = our_provider(provider, owner, notes)

    tools = listed(_take(agent, "tools"))
    preset, denied = _take(agent, "toolPreset"), listed(_take(agent, "disallowedTools")) or []
    if not _is_names(denied):
        raise Fault(f'Agent {name}: "disallowedTools" must be a list of names.', trail)
    if tools is None or _is_names(tools):
        if tools is not None:
            # An unknown name stays, so that saving the plan loses nothing that its author wrote.
            if unknown := [tool for tool in tools if not tool_named(tool)]:
                notes.add(owner, f"these tools have no equivalent here: {', '.join(unknown)}.")
            tools = [tool_named(tool) or tool for tool in tools]
        if preset is not None:
            if (allowed := _PRESETS.get(fold(str(preset)))) is None:
                message = f'Agent {name}: "toolPreset" must be one of {", ".join(_PRESETS)}.'
                raise Fault(message, (*trail, "toolPreset"))
            tools = allowed if tools is None else [tool for tool in tools if tool in allowed]
        tools = tools_except(tools, denied) if denied else tools
    return agent | {"provider": provider, "tools": tools}


def _is_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)


def _with_defaults(fields: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return fields | {key: v for key, v in defaults.items() if value_of(fields, key) is None}


def _take(fields: dict[str, Any], key: str) -> Any:
    """Remove a key, however it is spelled, and give its value."""
    spellings = [written for written in fields if fold(str(written)) == fold(key)]
    if len(spellings) > 1:
        raise Fault(f'"{key}" is given twice, as {" and ".join(map(quote, spellings))}.')
    return fields.pop(spellings[0]) if spellings else None


def _section(fields: dict[str, Any], key: str) -> dict[str, Any]:
    section = _take(fields, key)
    if not isinstance(section, dict | None):
        raise Fault(f'"{key}" must be an object, with keys and values.', (key,))
    return section or {}


def _refuse_the_rest(fields: dict[str, Any], section: str, known: list[str]) -> None:
    for key in map(str, fields):
        raise Fault(
            f'In "{section}", unknown key {quote(key)}.{suggest(key, known)}', (section, key)
        )
