"""Draws a plan as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from windag_desktop.plan.model import Logic, Plan, Task
from windag_desktop.plan.task_types import TaskType

# Mermaid reads HTML, Markdown, formulas and icon names inside a label, even a quoted one.
_MARKUP = re.compile(r"[^\w ,.?'/()+=\x80-\U0010ffff-]|_|(?<=^\d)\.|^[-+]|(?<=direction) ")
SHAPES = {
    TaskType.ATOMIC: ("[", "]"),
    TaskType.GROUP: ("[", "]"),
    TaskType.COMPOSITE: ("(", ")"),
    TaskType.PHASE: ("([", "])"),
    TaskType.MAP: ("[[", "]]"),
    TaskType.GATE: ("{{", "}}"),
    TaskType.COMMAND: ("[/", "/]"),
    TaskType.TOOL: ("[/", "/]"),
}


def to_mermaid(plan: Plan) -> str:
    return "\n".join(["flowchart LR", *_lines(plan.tasks, count(1), "    ")]) + "\n"


def _lines(siblings: Sequence[Task], numbers: Iterator[int], indent: str) -> Iterator[str]:
    # A task's own id may be one of Mermaid's keywords, such as "end".
    nodes = {task.id: f"t{next(numbers)}" for task in siblings}
    for task in siblings:
        label = _literal(task.title)
        if task.tasks:
            how = _how(task)
            yield f'{indent}subgraph {nodes[task.id]}["{label}{how and f" ({_literal(how)})"}"]'
            yield from _lines(task.tasks, numbers, indent + "    ")
            yield f"{indent}end"
        else:
            opening, closing = SHAPES[task.type]
            yield f'{indent}{nodes[task.id]}{opening}"{label}"{closing}'
    for task in siblings:
        for need in task.depends_on:
            if need in nodes:
                tests = " and ".join(c.describe() for c in task.when if c.task == need)
                label = f'|"{_literal(tests)}"|' if tests else ""
                yield f"{indent}{nodes[need]} -->{label} {nodes[task.id]}"


def _how(parent: Task) -> str:
    if parent.repeat:
        return f"until {' and '.join(condition.describe() for condition in parent.repeat.until)}"
    if parent.steps:
        return "for each item"
    return "" if parent.logic is Logic.AND else parent.logic


def _literal(text: str) -> str:
    return _MARKUP.sub(lambda found: f"#{ord(found[0])};", " ".join(text.split()))
