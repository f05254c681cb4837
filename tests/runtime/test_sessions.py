"""Several runs at once on one set of models, each with the policy that it began with."""

import asyncio
import threading

import pytest

from tests.scripted import Say
from windag_desktop.app.operations import Instruction
from windag_desktop.app.session import Session
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history

pytestmark = pytest.mark.asyncio(loop_scope="session")

PAIR = plan_from([{"title": "A"}, {"title": "B", "dependsOn": "A"}])


async def started(stage, **options):
    session = await Session.new(PAIR, stage.options(**options), stage.host)
    calls, running = len(stage.calls()), asyncio.create_task(session.start())
    await stage.until(lambda: len(stage.calls()) > calls)
    return session, running


async def test_one_runs_local_only_does_not_hold_for_another(stage):
    stage.script(work=Say("Done.", hold=(go := threading.Event())))
    local, first = await started(stage, local_only=True)
    hosted, second = await started(stage, model="openai/gpt-4o")
    go.set()
    with local, hosted:
        assert (await first).success and (await second).success


@pytest.mark.parametrize(("turned", "succeeds"), [(True, False), (False, True)])
async def test_local_only_can_be_tightened_during_a_run_and_not_loosened(stage, turned, succeeds):
    stage.script(work=Say("Done.", hold=(go := threading.Event())))
    stage.models.settings.local_only = not turned
    model = "openai/gpt-4o" if turned else "openai/scripted"
    session, running = await started(stage, model=model, allow="web")
    stage.models.settings.local_only = turned
    go.set()
    with session:
        assert (await running).success is succeeds
    assert turned or "web_fetch" not in str(stage.calls("B")[0].body["tools"])


async def test_no_instruction_is_obeyed_unless_all_can_be(stage):
    gate = {"title": "Gate", "type": "gate"}
    run = (await stage.run([gate, {"title": "B", "dependsOn": "Gate"}])).run_id
    with await Session.held(run, stage.host) as session, pytest.raises(Refusal, match="nothing to"):
        await session.resume(None, [Instruction("skip", "B"), Instruction("retry", "Gate")])
    assert history.load(run).nodes["b"].status == "pending"


async def test_a_correction_is_held_to_the_tasks_schema(stage):
    stage.script(work="1")
    await stage.run([{"title": "A", "outputSchema": {"type": "integer"}}])
    for text, cause in (("one", "not JSON"), ("1.5", "integer")):
        with pytest.raises(Refusal, match=cause):
            await stage.resume(("A", "correct", text))
    assert (await stage.resume(("A", "correct", "2"))).output == "2"
