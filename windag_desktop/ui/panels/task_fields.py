"""The fields of a task as the inspector shows them, and what editing each one changes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from windag_desktop.plan.editing.outline import map_source
from windag_desktop.plan.model import Logic, MemoryScope, Source, Task, Thinking, Tier
from windag_desktop.plan.task_types import OF_ONE_STEP, TASK_TYPES, TaskType, types_with
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Field, Values
from windag_desktop.ui.panels import output_fields
from windag_desktop.ui.panels.condition_editor import Tasks, conditions
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import column

_BY_TYPE = {name for facts in TASK_TYPES.values() for name in facts.fields} - {"tasks"}
"""The fields that only some types have."""


@dataclass(frozen=True, slots=True)
class Offers:
    """What the fields choose among. Each is asked when it is needed."""

    siblings: Callable[[], Mapping[str, str]]
    """Titles by id."""
    beside: Tasks
    inside: Tasks
    """Its siblings, and its own tasks."""
    names: Callable[[], Iterable[str]]
    """What `{{name}}` can stand for here."""
    agents: Callable[[], Iterable[str]]
    skills: Callable[[], Iterable[str]]
    models: Callable[[], Iterable[str]]


def task_fields(offers: Offers) -> list[Field]:
    types = {kind: look.word for kind, look in theme.TASK_TYPE.items()}
    logics = {
        Logic.AND: "All of its tasks must complete",
        Logic.OR: "Try them in order until one succeeds",
        Logic.CHOOSE: "A model chooses one",
    }
    tiers = {None: "Default"} | {tier: tier.capitalize() for tier in Tier}
    thinking = {level: level.capitalize() for level in Thinking}
    scopes = {
        MemoryScope.DEPENDENCIES: "Its dependencies' outputs",
        MemoryScope.ALL: "Every output so far",
    }
    agents = ed.choice(lambda: {None: "Automatic"} | {name: name for name in offers.agents()})
    schema = ed.prose(
        "Such as kind: bug | billing", 1, parse=output_fields.parse, show=output_fields.show
    )
    arguments = ed.prose(
        '{"path": "notes.txt"}',
        1,
        parse=ed.from_json,
        show=lambda value: ed.to_json(value or None),
        mono=True,
    )
    checks, files, model, running = "Checks", "Files", "Model", "Running"
    # fmt: off
    fields = [
        Field("title", "Title", ed.line(parse=str)),
        Field("description", "Description",
              ed.template("What to do. Type {{ for an input or a column.", offers.names)),
        Field("type", "Type", ed.choice(types),
              "\n".join(f"{types[kind]}: {facts.about}" for kind, facts in TASK_TYPES.items())),
        Field("assignee", "Agent", agents, "Who does it.", beside=True),
        Field("logic", "Completes when", ed.choice(logics)),
        Field("over", "Items, each as {{item}}", lambda: _items(offers),
              "Each one takes the place of {{item}} in the title, description and command."),
        Field("command", "Command", ed.code("Its inputs are in $WINDAG_INPUTS"),
              "It runs with your rights. Its dependencies' outputs are in the JSON file named "
              "by $WINDAG_INPUTS. A map with a command runs it in place of an agent."),
        Field("tool", "Tool", ed.line("Such as file_read, or server__tool", _tools),
              "It is called with no model. A map with a tool calls it for each item."),
        Field("arguments", "Arguments", arguments, "A JSON object. Its texts may hold {{name}}."),
        Field("use", "Uses the plan", ed.line("A file, found from this plan's folder"),
              "That plan's tasks run in this group.",
              applies=lambda values: values["use"] or _is_empty_group(values["task"])),
        Field("with_", "Inputs of its tasks", ed.pairs("name=value"),
              "Values for {{name}} inside this group, or in the plan that it uses."),
        Field("until", "Repeat until", conditions(offers.inside, offers.names, "Add a test"),
              "Its tasks run in rounds, and each round sees the one before.",
              applies=_applies("repeat")),
        Field("rounds", "Rounds at most", ed.number("3"), "The group fails after that many.",
              applies=lambda values: values["until"]),
        Field("depends_on", "Depends on", ed.picks("Add a task", offers.siblings),
              "It starts when these are complete, and sees their outputs."),
        Field("when", "Only when", conditions(offers.beside, offers.names, "Add a condition"),
              "Unless all of these hold, it is skipped, with what depends on it alone."),
        Field("save_as", "Save the output as", ed.line("Such as results.csv"),
              "Written with no model. A map gives a row for each item."),
        Field("skill", "Skill", ed.line("None", lambda: ["auto", *offers.skills()]),
              'Instructions that join the prompt. "auto" takes the best match.'),

        Field("produces", "Must produce", ed.names("Files, one a line"),
              "The task fails unless these exist afterwards.", section=checks),
        Field("check", "Check command", ed.code("Such as pytest -q"),
              "It must exit with 0 on the attempt's files.", section=checks),
        Field("verify", "A judge reviews the output", ed.switch, section=checks),
        Field("criteria", "Judged against", ed.prose("The description", 1),
              applies=lambda values: values["verify"], section=checks),
        Field("output_schema", "Output fields", schema, output_fields.HINT, section=checks),

        Field("writes", "Expected to write", ed.names("Paths or globs, one a line"),
              "Tasks that expect to write the same files take turns.", section=files),
        Field("columns", "Columns to save", ed.names("All, or some, one a line"), section=files),
        Field("run_with", "May run beside", ed.picks("Add a task", offers.siblings),
              "These run at the same time although they write the same files.", section=files),
        Field("singleton", "Runs alone", ed.switch,
              "Nothing else runs meanwhile, as a build or a test needs.", section=files),

        Field("model", "Model", ed.line("The agent's, or yours", offers.models), section=model),
        Field("tier", "Tier", ed.choice(tiers),
              "Picks among your models, unless the task or its agent names one.", section=model),
        Field("escalate", "Give failed or LOW work to the next tier", ed.switch,
              "It starts at the fast tier, unless you choose another.", section=model),
        Field("samples", "Samples", ed.number("1"),
              "The first that passes the check counts. With no check, they vote.", section=model),
        Field("thinking", "Thinking", ed.choice({None: "The agent's"} | thinking), section=model),
        Field("memory_scope", "Its prompt holds", ed.choice(scopes), section=model),

        Field("max_retries", "Retries", ed.number("0"),
              "Further attempts after a failure.", section=running),
        Field("timeout_seconds", "Limit, s", ed.number("None"),
              "How many seconds an attempt may take.", section=running, beside=True),
        Field("estimate_seconds", "Estimate, s", ed.number("None"),
              "The longest remaining path starts first.", section=running, beside=True),
        Field("breakpoint", "Ask me before it starts", ed.switch, section=running),
        Field("freeze", "Use a fixed output instead of running", ed.switch,
              applies=_applies("frozen"), section=running),
        Field("frozen", "Fixed output", ed.prose(parse=str),
              applies=lambda values: values["freeze"], section=running),
    ]
    # fmt: on
    by_type = _BY_TYPE - {"frozen", "use"}
    return [replace(f, applies=_applies(f.name)) if f.name in by_type else f for f in fields]


def _is_empty_group(task: Task) -> bool:
    return task.type is TaskType.GROUP and not task.tasks


def _tools() -> list[str]:
    from windag_desktop.tools.builtin.registry import BUILT_IN  # They would delay the launch.

    return list(BUILT_IN)


def _applies(name: str) -> Callable[[Values], bool]:
    """A value that a file gave to the wrong type is shown too, so that it can be removed."""

    def applies(values: Values) -> bool:
        task = values["task"]
        is_for_steps = task.steps and name in OF_ONE_STEP
        return (values["type"] in types_with(name) and not is_for_steps) or _is_set(task, name)

    return applies


def _is_set(task: Task, name: str) -> bool:
    return bool(
        getattr(task, name) != Task.model_fields[name].get_default(call_default_factory=True)
    )


def values_of(task: Task) -> Values:
    return vars(task) | {
        "task": task,
        "singleton": task.runs_alone,
        "verify": bool(task.verify),
        "criteria": task.verify if isinstance(task.verify, str) else None,
        "freeze": task.frozen is not None,
        "until": task.repeat.until if task.repeat else (),
        "rounds": task.repeat and task.repeat.max,
    }


def usual_values() -> Values:
    """Without `singleton`, whose usual value goes by type, or what only follows a switch."""
    values = values_of(Task(title="blank"))
    return {name: values[name] for name in values.keys() - {"singleton", "criteria", "frozen"}}


def changes_for(task: Task, name: str, value: Any) -> dict[str, Any]:
    """What a field's new value changes in the task. None restores a default."""
    match name:
        case "criteria":
            return {"verify": value or True}
        case "freeze":
            return {"frozen": "" if value else None}
        case "singleton":
            return {name: None if value == task.replace(singleton=None).runs_alone else value}
        case "until":
            rounds = task.repeat and task.repeat.max
            return {"repeat": {"until": value, "max": rounds} if value else None}
        case "use":
            return {name: value, "tasks": ()}
        case "rounds" if task.repeat:
            return {"repeat": {"until": task.repeat.until, "max": value}}
        case "depends_on":
            when = tuple(c for c in task.when if c.task in (None, *value))
            return {name: value, "when": when} | (
                {} if map_source(task) in (None, *value) else {"over": None}
            )
        case "type":
            return {name: value} | dict.fromkeys(unused_by(value, task))
    return {name: value}


def unused_by(kind: TaskType, task: Task) -> dict[str, Any]:
    """The task's values that mean nothing to a type."""
    unused = sorted(_BY_TYPE - TASK_TYPES[kind].fields)
    return {name: getattr(task, name) for name in unused if _is_set(task, name)}


class _Items(QWidget):
    """A map's `over`: where the items come from, then the editor for that."""

    edited = Signal()

    def __init__(self, offers: Offers) -> None:
        super().__init__()
        kinds = {
            "list": "A list",
            "files": "Files that match",
            "rows": "A table's rows",
            "parts": "A document's parts",
            "task": "A task's output",
        }
        self._kind = ed.choice(kinds)()
        self._editors = {
            "list": ed.prose("One a line, or a JSON array", 2, parse=_listed, show=_as_text)(),
            "files": ed.line("Such as reports/*.pdf")(),
            "rows": ed.line("Such as tickets.csv")(),
            "parts": ed.line("Such as report.pdf")(),
            "task": ed.choice(lambda: {None: "Choose a task", **offers.siblings()})(),
        }
        layout = column(self._kind.widget, on=self, gap=4)
        self._kind.widget.setAccessibleName("Where the items come from")
        self._kind.edited.connect(self._switch)
        for kind, editor in self._editors.items():
            editor.widget.setAccessibleName(f"Items: {kinds[kind]}")
            editor.edited.connect(lambda *_: self.edited.emit())
            layout.addWidget(editor.widget)
        self._sheet = ed.line("Which sheet, if there are several")()
        self._sheet.widget.setAccessibleName("Sheet")
        self._sheet.edited.connect(lambda *_: self.edited.emit())
        layout.addWidget(self._sheet.widget)
        self.setFocusProxy(self._kind.widget)

    def read(self) -> Any:
        kind = self._kind.read()
        value = self._editors[kind].read()
        if kind == "list" or value is None:
            return value
        return Source(**{kind: value}, sheet=self._sheet.read() if kind == "rows" else None)

    def write(self, over: Any) -> None:
        parts = over.model_dump(exclude_none=True) if isinstance(over, Source) else {"list": over}
        for kind, editor in self._editors.items():
            editor.write(parts.get(kind))
        self._sheet.write(parts.get("sheet"))
        self._kind.write(next(iter(parts)))

    def _switch(self) -> None:
        for kind, editor in self._editors.items():
            editor.widget.setVisible(kind == self._kind.read())
        self._sheet.widget.setVisible(self._kind.read() == "rows")
        self.edited.emit()


def _items(offers: Offers) -> ed.Editor:
    box = _Items(offers)
    return ed.Editor(box, box.edited, box.read, box.write, options=offers.siblings)


def _listed(text: str) -> tuple[Any, ...] | None:
    if not text.lstrip().startswith("["):
        return ed.lines_of(text) or None
    return tuple(ed.from_json(text))


def _as_text(items: tuple[Any, ...] | None) -> str:
    text = "\n".join(map(str, items or ()))
    plain = not text.startswith("[") and _listed(text) == items
    return text if plain else ed.to_json(items)
