"""What a card says about its task."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePath

from windag_desktop.app.evidence import how_it_was_reached
from windag_desktop.app.wording import JOBS, counted, joined, line
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import BROKEN, DONE, Job, Need, Origin, RunStatus, Status
from windag_desktop.engine.state import Node
from windag_desktop.plan.model import Logic, Source, Task
from windag_desktop.plan.task_types import TaskType
from windag_desktop.runtime import figures
from windag_desktop.runtime.result import seconds_of
from windag_desktop.ui.document import Document
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.theme import Look

_TINTED = (Status.RUNNING, Status.WAITING, Status.COMPLETED, Status.FAILED)
_STANDING_FOR_ALL = (Status.WAITING, Status.RUNNING, Status.FAILED)
_PERMISSION = "Click to allow or refuse"
_LOGIC = {
    Logic.AND: "all must complete",
    Logic.OR: "first that succeeds",
    Logic.CHOOSE: "a model picks one",
}
_ASKS = {
    Need.REVIEW: "Click to review",
    Need.ANSWER: "Click to answer",
    Need.GO_AHEAD: "Click to go on",
}

CHECKED = Look("green", "shield-check-fill", "Checked")
REUSED = Look("muted", "recycle", "Reused from an earlier run")
FROZEN = Look("blue", "snowflake", "Its output is frozen")
BREAKPOINT = Look("red", "pause-circle-fill", "Stops here before running")
PAUSED = Look("muted", "pause-circle-fill", "Paused")
UNDONE = Look("muted", "arrow-u-up-left", "Undone")
STALE = Look("amber", "arrows-clockwise", "changed")
ADDED = Look("green", "plus", "new")
CHANGED = Look("amber", "pencil-simple", "edited")
REMOVED = Look("red", "minus", "removed")


@dataclass(frozen=True, slots=True)
class CardContent:
    title: str
    who: str
    detail: str
    state: Look
    """Its status in a run, and otherwise its type."""
    tint: str = ""
    detail_tone: str = "soft"
    streaming: bool = False
    """The end of the detail matters more than its start."""
    pill: Look | None = None
    marks: tuple[Look, ...] = ()
    why: str = ""
    """Why it has children, and how they combine."""
    progress: tuple[int, int, int] | None = None
    """Its children: done, broken and all."""
    dimmed: bool = False
    is_a_step: bool = False
    """It stands for one step of each of a map's items."""

    def __str__(self) -> str:
        looks = (self.state, self.pill, *self.marks)
        words = joined(*(look.word for look in looks if look))
        return "\n".join(filter(None, (self.title, joined(self.who, self.why), self.detail, words)))


def planned_face(task: Task, after: str = "") -> CardContent:
    """`after` is the title of the task that it takes turns with."""
    marks = _those((FROZEN, task.frozen is not None), (BREAKPOINT, task.breakpoint))
    about = line(f"after {after}" if after else _about(task))
    return CardContent(
        line(task.title),
        _who(task, task.assignee, task.skill),
        about or "No description",
        theme.TASK_TYPE[task.type],
        detail_tone="soft" if about else "faint",
        marks=marks,
        why=_how(task) if task.tasks else "",
    )


def running_face(
    node: Node, stream: str = "", after: str = "", *, paused: bool = False
) -> CardContent:
    face = planned_face(node.task, after if node.untouched else "")
    result, status = node.result, node.status
    steps = node.attempts[-1].steps if node.attempts else ()
    skill = next((step.skill for step in steps if isinstance(step, ev.ModelChosen)), None)
    who = _who(node.task, node.agent or node.task.assignee, skill or node.task.skill)
    detail = _news(node, stream)
    rated = result and (result.confidence or (node.task.needs_agent and not node.family))
    earned = _those((CHECKED, result.checked), (REUSED, result.reused)) if result else ()
    return replace(
        face,
        title=short_title(node),
        who="gate · low confidence" if node.origin is Origin.INSERTED else who,
        detail=line(detail) or (face.detail if face.detail_tone == "soft" else _inputs(node)),
        detail_tone="red" if status is Status.FAILED else "soft",
        streaming=bool(stream) and detail == stream,
        state=PAUSED if paused and status is Status.RUNNING else theme.STATUS[status],
        tint=tint(node, paused=paused),
        pill=theme.CONFIDENCE[result.confidence] if result and rated else None,
        marks=earned + face.marks,
        why=_why(node),
        progress=_progress(node),
        dimmed=node.replaced or status is Status.SKIPPED,
    )


def face_in(document: Document, node: Node, stream: str = "", after: str = "") -> CardContent:
    """A task's face, with what only its run or its document knows."""
    run = document.run
    face = running_face(node, stream, after, paused=bool(run and run.status is RunStatus.PAUSED))
    if node.id == document.asking:
        waiting = theme.STATUS[Status.WAITING]
        return replace(face, state=waiting, tint=waiting.tone, detail=_PERMISSION, streaming=False)
    if run and run.taken_back and run.was_undone(node):
        return replace(face, state=UNDONE, tint="", detail="Its changes to files were undone")
    return face


def step_face(task: Task, counts: Counter[Status]) -> CardContent:
    """A step of a map, for all its items together."""
    done, broken = (sum(counts[status] for status in kind) for kind in (DONE, BROKEN))
    status = next((each for each in _STANDING_FOR_ALL if counts[each]), Status.PENDING)
    if status is Status.PENDING and done and done + broken == counts.total():
        status = Status.COMPLETED
    look = theme.STATUS[status]
    if status in _STANDING_FOR_ALL:
        look = replace(look, word=f"{counts[status]:,} {look.word.lower()}")
    elif counts[Status.SKIPPED]:
        look = replace(look, word=joined(look.word, f"{counts[Status.SKIPPED]:,} skipped"))
    tone = look.tone if status in _TINTED else ""
    progress = done, counts[Status.FAILED], counts.total()
    return replace(planned_face(task), state=look, tint=tone, progress=progress, is_a_step=True)


def _those(*marks: tuple[Look, bool]) -> tuple[Look, ...]:
    return tuple(look for look, applies in marks if applies)


def short_title(node: Node) -> str:
    """An item goes without the title of its map, which is shown around it or above it."""
    if node.parent and node.item is node:
        return line(node.title.removeprefix(f"{node.parent.title}: "))
    return line(node.title)


def tint(node: Node, *, paused: bool) -> str:
    is_tinted = node.status in _TINTED and not (paused and node.status is Status.RUNNING)
    return theme.STATUS[node.status].tone if is_tinted else ""


SUBTITLES = {
    TaskType.ATOMIC: "{doer}",
    TaskType.COMPOSITE: "{doer}",
    TaskType.PHASE: "phase · planned when ready",
    TaskType.GROUP: "group · {logic}",
    TaskType.MAP: "map · {doer}",
    TaskType.GATE: "gate · a person decides",
    TaskType.COMMAND: "{doer}",
    TaskType.TOOL: "{doer}",
}
"""The line under a card's title."""


def _who(task: Task, agent: str | None, skill: str | None) -> str:
    doer = joined(agent or "any agent", skill) if task.needs_agent else task.doer.name.lower()
    doer = counted(len(task.steps), "step") if task.steps else doer
    doer = joined(doer, "runs alone" if task.runs_alone else None)
    return line(SUBTITLES[task.type].format(doer=doer, logic=_LOGIC[task.logic]))


def _how(parent: Task) -> str:
    if parent.repeat:
        titles = {child.id: child.title for child in parent.tasks}
        tests = (c.describe(titles.get(c.task or "", "")) for c in parent.repeat.until)
        return line(f"repeats until {' and '.join(tests)}")
    if parent.use:
        return f"uses {PurePath(parent.use).name}"
    return _about(parent) if parent.steps else _LOGIC[parent.logic]


def _about(task: Task) -> str:
    if isinstance(task.over, Source):
        if task.over.rows:
            return f"for each row of {task.over.rows}"
        if task.over.parts:
            return f"for each part of {task.over.parts}"
        return f"for each of {task.over.files}" if task.over.files else "for each item of its input"
    if task.over is not None:
        return f"for each of {counted(len(task.over), 'item')}"
    if task.tasks:
        return counted(len(task.tasks), "task")
    return task.call or task.description


def _inputs(node: Node) -> str:
    return f"needs {counted(node.unmet_dependencies, 'input')}" if node.unmet_dependencies else ""


def _news(node: Node, stream: str) -> str:
    if node.replaced:
        return "Replaced by a new plan"
    if node.held and not node.failure:
        return f"Waits for its own {'command' if node.task.command else 'description'}"
    if node.passed_over:
        return f"Skipped: {node.passed_over}"
    if node.request:
        return _ASKS[node.request.need]
    if node.active and node.active.is_being_judged:
        return "A judge is reviewing it…"
    if node.active:
        return stream or f"{JOBS[node.active.job]}…"
    if node.status is Status.FAILED and node.failure:
        return node.failure.error
    if node.status is Status.BLOCKED:
        broken = next((need for need in node.dependencies if need.status in BROKEN), None)
        return f"needs {broken.title}" if broken else ""
    if node.status is Status.COMPLETED:
        return "reused" if node.result and node.result.reused else _spent(node)
    return ""


def _spent(node: Node) -> str:
    nodes = [node, *node.descendants(replaced=True)]
    times = [
        (a.started_at, a.ended_at) for n in nodes for a in n.attempts if a.ended_at is not None
    ]
    if not times:
        return ""
    elapsed = max(end for _, end in times) - min(start for start, _ in times)
    seconds = elapsed if node.family else seconds_of(node)
    costs = [each.spend.cost for each in nodes if each.spend and each.spend.calls]
    cost = figures.cost(None if None in costs else sum(filter(None, costs))) if costs else None
    tries = sum(attempt.job is Job.WORK and attempt.first == attempt.id for attempt in node.round)
    how = node.result and how_it_was_reached(node.result)
    how = how or (counted(tries, "attempt") if tries > 1 else None)
    return joined(how, figures.duration(seconds), cost)


def _why(node: Node) -> str:
    family = node.family
    if not family:
        return ""
    if node.task.type is TaskType.MAP:
        return counted(len(family.children), "item")
    if node.task.repeat:
        return joined(f"round {family.repeats + 1}" if family.repeats else None, _how(node.task))
    if not family.planned:
        return _LOGIC[family.logic]
    if family.replaced:
        reason = "re-planned"
    elif node.task.type is TaskType.PHASE:
        reason = "planned from its inputs"
    elif any(isinstance(attempt.outcome, ev.AttemptFailed) for attempt in node.attempts):
        reason = "split after a failed attempt"
    else:
        reason = "split"
    return joined(reason, None if family.logic is Logic.AND else _LOGIC[family.logic])


def _progress(node: Node) -> tuple[int, int, int] | None:
    if not node.family or not node.children:
        return None
    done, total = sum(child.status in DONE for child in node.children), len(node.children)
    return done, total - node.family.unsettled - done, total
