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
}


def to_mermaid(plan: Plan) -> str:
    return "\n".join(["flowchart LR", *_lines(plan.tasks, count(1), "    ")]) + "\n"


def _lines(siblings: Sequence[Task], numbers: Iterator[int], indent: str) -> Iterator[str]:
    # A task's own id may be one of Mermaid's keywords, such as "end".
    nodes = {task.id: f"t{next(numbers)}" for task in siblings}
    for task in siblings:
        label = _literal(task.title)
        if task.tasks:
            logic = "" if task.logic is Logic.AND else f" ({task.logic})"
            yield f'{indent}subgraph {nodes[task.id]}["{label}{logic}"]'
            yield from _lines(task.tasks, numbers, indent + "    ")
            yield f"{indent}end"
        else:
            opening, closing = SHAPES[task.type]
            yield f'{indent}{nodes[task.id]}{opening}"{label}"{closing}'
    for task in siblings:
        for need in task.depends_on:
            if need in nodes:
                yield f"{indent}{nodes[need]} --> {nodes[task.id]}"


def _literal(text: str) -> str:
    return _MARKUP.sub(lambda found: f"#{ord(found[0])};", " ".join(text.split()))
