"""Runs each case on each arm, in a copy of its workspace, unless that was done before."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from windag_desktop import storage
from windag_desktop.agents.prompt_builder import digest
from windag_desktop.app.evaluation import grading
from windag_desktop.app.evaluation.arms import ONE_AGENT, Way
from windag_desktop.app.evaluation.cases import Case, read_cases
from windag_desktop.app.evaluation.folders import Folder
from windag_desktop.app.evaluation.scores import Arm, Cell, Scores
from windag_desktop.app.operations import Instruction
from windag_desktop.app.session import Session
from windag_desktop.engine import outputs
from windag_desktop.engine.enums import Cause, RunStatus
from windag_desktop.engine.state import RunState, Spend, is_gate
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.plan.formats.files import dump_plan, read_plan
from windag_desktop.plan.model import Plan, Settings
from windag_desktop.runtime import history
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.secrets import masking
from windag_desktop.tools.grants import Grant

_NOT_PART_OF_A_CELL = {"workspace", "token_budget", "cost_budget", "max_concurrency"}
_FOR_GRADING = ("model", "planner_model", "base_url", "allow", "local_only")
_LONGEST_ANSWER_KEPT = 2_000


class _Halt(Exception):
    """No further case can be done now."""


@dataclass(frozen=True, slots=True)
class _Job:
    """One case on one arm."""

    title: str
    subject: Plan | str
    options: Options
    case: Case
    source: Folder
    home: Path
    """Holds its copy of the workspace, and its cell."""


class Evaluation:
    def __init__(
        self,
        plan: Plan | Path | None,
        cases: Sequence[Case] | Path,
        against: Plan | Path | str | None,
        options: Options,
        host: Host,
        plan_file: Path | None = None,
    ) -> None:
        """Reads every file and refuses what could not run, so it is not for the event loop."""
        if options.reuse or options.until or options.try_rows:
            raise Refusal("An evaluation takes no --reuse, --until or --try-rows.")
        self._host, self._options, self._spent = host, options, Spend()
        self._hidden = [
            each for each in (plan, plan_file, cases, against) if isinstance(each, Path)
        ]
        self._sources: dict[Path, Folder] = {}
        self.cases = read_cases(cases) if isinstance(cases, Path) else list(cases)
        if any(c.expect.check for c in self.cases) and Grant.SHELL not in options.allow:
            raise Refusal('A case has a check, which needs the "shell" grant. Pass --allow shell.')
        ways = [first := _way(plan, "plan")]
        if against == ONE_AGENT:
            ways.append(Way(ONE_AGENT, first.plan, alone=True))
        elif isinstance(against, Plan | Path):
            other = _way(against, "other")
            ways.append(Way(str(against), other.plan) if other.name == first.name else other)
        try:
            self._jobs = [[self._job(way, case) for case in self.cases] for way in ways]
        except OSError as error:
            raise Refusal(f"Cannot read {error.filename}: {error.strerror}.") from None
        arms = [
            Arm(way.name, [_known(job) for job in jobs])
            for way, jobs in zip(ways, self._jobs, strict=True)
        ]
        self.scores = Scores([case.name for case in self.cases], arms)

    def forget(self) -> None:
        """Have every case run afresh. The earlier runs stay in the history."""
        for arm, jobs in zip(self.scores.arms, self._jobs, strict=True):
            arm.cells = [None] * len(jobs)
            for job in jobs:
                shutil.rmtree(job.home, ignore_errors=True)

    async def run(self, on_cell: Callable[[Arm, int], object] | None = None) -> Scores:
        """One at a time, so that times can be compared. `on_cell` is told the case's index."""
        self.scores.unfinished = ""
        try:
            for number in range(len(self.cases)):
                for arm, jobs in zip(self.scores.arms, self._jobs, strict=True):
                    await self._fill(arm, number, jobs[number])
                    if on_cell:
                        on_cell(arm, number)
        except _Halt as halt:
            self.scores.unfinished = str(halt)
        return self.scores

    def _job(self, way: Way, case: Case) -> _Job:
        try:
            subject, options, case = way.job(case, self._options)
        except Refusal as refusal:
            raise Refusal(f'The case "{case.name}": {refusal}') from None
        root = case.workspace or self._options.folder()
        if root not in self._sources:
            self._sources[root] = Folder(root, self._hidden)
        settings = self._host.models.settings
        files = (*options.attach, *filter(None, [options.team]), *options.skills)
        rests_on = (
            subject if isinstance(subject, str) else dump_plan(subject.replace(layout={})),
            options.model_dump_json(exclude=_NOT_PART_OF_A_CELL, exclude_defaults=True),
            [Folder(f, ()).digest if f.is_dir() else digest(repr(f.read_bytes())) for f in files],
            settings.model_dump_json(include={"default", "tiers", "small_models"}),
            self._sources[root].digest,
        )
        home = storage.folder("data", "evaluations") / digest(repr(rests_on))
        return _Job(f"{case.name} · {way.name}", subject, options, case, self._sources[root], home)

    async def _fill(self, arm: Arm, number: int, job: _Job) -> None:
        if (cell := await asyncio.to_thread(_known, job)) and cell.right is not None:
            arm.cells[number] = cell
            return
        with await self._session(job, cell) as session:
            cell = arm.cells[number] = Cell(run_id=session.id)
            await asyncio.to_thread(_keep, job, cell)
            if not _has_ended(state := session.state):
                await self._drive(session)
            while gates := self._harmless_gates(state):
                await self._drive(session, gates)
        await asyncio.to_thread(history.rename, session.id, job.title, "")
        cell.tokens, cell.cost, cell.seconds = state.spend.tokens, state.spend.cost, state.seconds
        cell.completed = state.status is RunStatus.COMPLETED
        results = (node.result for node in state.nodes.values() if node.result)
        cell.doubted = any(map(outputs.is_doubtful, results))
        answer = grading.answer_of(state, job.case)
        cell.why = await self._fault(job, state, answer)
        if cell.why and (waiting := next(iter(state.requests.values()), None)):
            cell.why += f' The run got no further than "{waiting.title}", which needs a person.'
        cell.answer, cell.right = (answer or "")[:_LONGEST_ANSWER_KEPT], not cell.why
        cell.graded_by = digest(job.case.expect.model_dump_json())
        await asyncio.to_thread(_keep, job, cell)

    async def _session(self, job: _Job, cell: Cell | None) -> Session:
        if cell is not None and await asyncio.to_thread(_is_on_record, cell.run_id):
            return await Session.held(cell.run_id, self._host)
        left = self._left(Spend(), job.subject)
        await asyncio.to_thread(job.source.copy_to, folder := job.home / "workspace")
        options = job.options.overridden_by(left).replace(workspace=folder)
        return await Session.new(job.subject, options, self._host)

    def _harmless_gates(self, state: RunState) -> list[Instruction]:
        """Approvals for the open gates, provided that nothing can act outside the copy."""
        if self._host.tools or self._host.worker or set(self._options.allow) - {Grant.WRITE}:
            return []
        return [Instruction("approve", n.id) for n in state.requests.values() if is_gate(n)]

    async def _drive(self, session: Session, approvals: Sequence[Instruction] = ()) -> None:
        """Within what is left of the one budget. Raises _Halt if the run could not end."""
        state = session.state
        before = Spend.of(state.spend, ())
        if state.nodes:
            result = await session.resume(
                self._left(before, state.plan), approvals, retry_failed=not approvals
            )
        else:
            result = await session.start()
        self._spent.input_tokens += state.spend.tokens - before.tokens
        self._spent.unpriced_tokens += state.spend.unpriced_tokens - before.unpriced_tokens
        self._spent.priced += state.spend.priced - before.priced
        if not _has_ended(state):
            self._left(state.spend)
            raise _Halt(result.error or "A run was stopped.")

    def _left(self, own: Spend, subject: Plan | str = "") -> Options:
        """A budget for a run that has spent `own` so far, and no more than its plan allows."""
        budget = self._options.budget(Settings(), self._host.models.settings)
        if reached := self._spent.passes(budget):
            raise _Halt(f"The budget of {reached} is used up.")
        cost = budget.cost and budget.cost - self._spent.priced + own.priced
        tokens = budget.tokens and budget.tokens - self._spent.tokens + own.tokens
        limit = subject.settings.cost_budget if isinstance(subject, Plan) else None
        if cost and limit and not self._options.cost_budget:
            cost = min(cost, limit)
        is_lower = self._spent.priced or self._options.cost_budget
        return Options().replace(cost_budget=cost if is_lower else None, token_budget=tokens)

    async def _fault(self, job: _Job, state: RunState, answer: str | None) -> str:
        """Why it is wrong, if it is."""
        if state.root.failure:
            return state.root.failure.error
        if answer is None:
            return "Its task did not run."
        if fault := next(grading.faults(job.case.expect, answer), ""):
            return fault
        if not (plan := grading.examination(job.case, answer, state.root.values)):
            return ""
        kept = {name: getattr(self._options, name) for name in _FOR_GRADING}
        options = self._left(Spend()).replace(**kept, workspace=job.home / "workspace")
        with await Session.new(plan, options, self._host) as session:
            await self._drive(session)
        for group in session.state.root.children:
            if not (group.result and group.result.checked):
                return group.failure.error if group.failure else "The judge could not tell."
        return ""


def _way(plan: Plan | Path | None, name: str) -> Way:
    if isinstance(plan, Path):
        return Way(plan.stem, read_plan(plan)[0])
    return Way(name if plan else "goal", plan)


def _has_ended(state: RunState) -> bool:
    """Whether it has got as far as it can alone. A service's failure says nothing of the plan."""
    if not state.nodes or state.halt or state.status in (RunStatus.RUNNING, RunStatus.CANCELLED):
        return state.status is RunStatus.COMPLETED
    failures = (node.failure for node in (state.root, *state.failures()) if node.failure)
    return all(failure.cause is not Cause.SERVICE for failure in failures)


def _is_on_record(run_id: str) -> bool:
    """It may have been deleted, or have ended before it recorded anything."""
    try:
        history.load(run_id)
    except Refusal:
        return False
    return True


def _known(job: _Job) -> Cell | None:
    """Its cell from before. If the expectation has changed since, it is not graded."""
    try:
        cell = Cell.model_validate_json(storage.read_bytes(job.home / "cell.json"))
    except (WindagError, ValidationError):
        return None
    is_graded = cell.graded_by == digest(job.case.expect.model_dump_json())
    return cell if is_graded else Cell(run_id=cell.run_id)


def _keep(job: _Job, cell: Cell) -> None:
    storage.write_whole(job.home / "cell.json", masking.mask(cell.model_dump_json()))
