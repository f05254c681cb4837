import asyncio
from pathlib import Path

import pytest
import pytest_asyncio

from tests.scripted import ScriptedServer
from windag_desktop.agents.services import Watcher
from windag_desktop.app.operations import Instruction
from windag_desktop.app.session import Session
from windag_desktop.models.call_failure import RetryPolicy
from windag_desktop.models.client import Models
from windag_desktop.models.settings import ModelSettings
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.plan.model import Plan
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.run import Run


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def shared_models():
    """One litellm process for all of these tests, since it takes seconds to start."""
    async with Models(ModelSettings(), RetryPolicy(first_delay=0.01)) as models:
        yield models


class Stage:
    """Runs plans through the real runtime, against the scripted server, in a fresh workspace."""

    def __init__(self, models, server, folder: Path):
        self.models, self.server, self.folder = models, server, folder
        self.watcher, self.person = Watcher(), None

    @property
    def host(self):
        return Host(self.models, self.watcher, self.person)

    def options(self, **given):
        usual = {"model": "openai/scripted", "base_url": self.server.url, "workspace": self.folder}
        return Options.of(**usual | given)

    def script(self, tasks=None, **roles):
        """Answers by task title for work, else by role. A list is used up one call at a time."""
        tasks = tasks or {}

        def answer(call):
            said = (
                tasks.get(call.task, roles.get("work")) if call.role == "work" else roles[call.role]
            )
            if isinstance(said, list):
                said = said.pop(0) if len(said) > 1 else said[0]
            return said(call) if callable(said) else f"{call.task} done" if said is None else said

        self.server.script = answer

    async def new(self, subject, **options):
        plan = subject if isinstance(subject, str | Plan) else plan_from(subject)
        return await Run.new(plan, self.options(**options), self.host)

    async def run(self, subject, **options):
        with await self.new(subject, **options) as run:
            return await run.drive()

    async def resume(self, *said, run="last", **options):
        instructions = [Instruction(verdict, task, text) for task, verdict, text in said]
        with await Session.held(run, self.host) as session:
            return await session.resume(Options.of(**options), instructions)

    def calls(self, task=None, role="work"):
        return [c for c in self.server.calls if c.role == role and task in (None, c.task)]

    def worked(self):
        """The tasks that have called the model since this was last asked."""
        titles = sorted(call.task for call in self.calls())
        self.server.calls.clear()
        return titles

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_text() for path in paths}

    @staticmethod
    async def until(condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.005)


@pytest.fixture
def stage(shared_models, tmp_path):
    shared_models.settings = ModelSettings()
    (folder := tmp_path / "workspace").mkdir()
    with ScriptedServer() as server:
        stage = Stage(shared_models, server, folder)
        stage.script()
        yield stage
