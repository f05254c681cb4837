"""Each operation does the same through the window, the command line and Python."""

import asyncio
import inspect
import json
from pathlib import Path

import pytest
from PySide6.QtWidgets import QLineEdit

import windag_desktop as windag
from tests.ui.forms.person import pick
from tests.workspace.folders import commit_all, git, make
from windag_desktop import api
from windag_desktop.app.operations import INSTRUCTIONS
from windag_desktop.cli import arguments, past, running
from windag_desktop.models.client import Models
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history

pytestmark = pytest.mark.asyncio(loop_scope="module")

PLAN = [
    {"title": "A", "saveAs": "a.md"},
    {"title": "Check", "type": "gate", "dependsOn": "A"},
    {"title": "B", "dependsOn": "Check"},
    {"title": "Ask"},
    {"title": "Each {{item}}", "id": "each", "over": ["good", "bad"]},
]
TEXT = "Said so."


def script(call):
    if call.role != "work":
        return json.dumps([{"title": "Audit", "dependsOn": ["B"]}])
    if call.task == "Ask" and TEXT not in call.prompt:
        return "TASK_BLOCKED: Which one?"
    return "TASK_FAILED: No data." if call.task == "Each bad" else f"Done: {call.task}"


def output(node):
    return node.result and node.result.output


def was_answered(node):
    orders = [node.queued, *(attempt.order for attempt in node.attempts)]
    return TEXT in [order.answer for order in orders if order]


# By operation: the task that it is done to, and how to tell from the run's tasks that it was done.
CASES = {
    "approve": ("Check", lambda n: output(n["check"]) == "Done: A"),
    "reject": ("Check", lambda n: n["check"].status == "failed"),
    "edit": ("Check", lambda n: output(n["check"]) == TEXT),
    "send-back": ("Check", lambda n: TEXT in "".join(n["a"].notes)),
    "answer": ("Ask", lambda n: was_answered(n["ask"])),
    "retry": ("A", lambda n: n["a"].round_start == 1),
    "skip": ("B", lambda n: n["b"].status == "skipped"),
    "skip-failed": ("Each {{item}}", lambda n: n["each#2"].status == "skipped"),
    "cancel": ("B", lambda n: n["b"].status == "cancelled"),
    "split": ("B", lambda n: n["b"].task.type == "phase"),
    "correct": ("A", lambda n: output(n["a"]) == TEXT),
    "message": ("B", lambda n: n["b"].notes == (TEXT,)),
}


class Front:
    def __init__(self, run, options, open_window):
        self.run, self.options, self.open_window = run, options, open_window


class Python(Front):
    async def instruct(self, name, task):
        given = {task: TEXT} if INSTRUCTIONS[name].argument else task
        await windag.resume(self.run, **{name.replace("-", "_"): given})

    async def undo(self):
        assert await windag.undo(self.run) == ["a.md"]

    async def redo(self):
        assert await windag.redo(self.run) == ["a.md"]

    async def commit(self):
        await windag.commit(self.run, TEXT)

    async def fork(self, task):
        assert await windag.fork(self.run, task) == history.runs()[0].id

    async def pin(self, path):
        windag.save_plan(await windag.pin(self.run), path)

    async def amend(self, path):
        windag.save_plan(await windag.amend(path, TEXT, **self.options), path)


class CommandLine(Front):
    async def windag(self, *words):
        parsed = arguments.parse(list(map(str, words)))
        if command := getattr(running, parsed.name, None):
            await command(parsed, api.Models())
        elif inspect.isawaitable(done := getattr(past, parsed.name)(parsed)):
            await done

    async def instruct(self, name, task):
        given = f"{task}={TEXT}" if INSTRUCTIONS[name].argument else task
        await self.windag("resume", self.run, f"--{name}", given)

    async def undo(self):
        await self.windag("undo", self.run)

    async def redo(self):
        await self.windag("undo", self.run, "--redo")

    async def commit(self):
        await self.windag("commit", self.run, "-m", TEXT)

    async def fork(self, task):
        await self.windag("fork", self.run, task)

    async def pin(self, path):
        await self.windag("pin", self.run, "-o", path)

    async def amend(self, path):
        model = ("--model", self.options["model"], "--base-url", self.options["base_url"])
        await self.windag("amend", path, TEXT, "-o", path, *model)


class Window(Front):
    async def opened(self):
        user = await self.open_window(**self.options)
        await user.controller.open(self.run, to_steer=True)
        await user.dialog()
        return user

    async def instruct(self, name, task):
        user = await self.opened()
        in_menu = {
            "retry": "Retry",
            "skip": "Skip",
            "skip-failed": "Go on without the failed items",
            "cancel": "Cancel",
            "split": "Split into smaller tasks",
            "correct": "Correct its output…",
        }
        in_dialog = {
            "approve": (None, None, "Approve"),
            "reject": ("Reject…", None, "Reject"),
            "edit": ("Edit…", "editor", "Approve as edited"),
            "send-back": ("Send back…", "reason", "Send back"),
            "answer": (None, "text", "Answer"),
            "correct": (None, "field", "Go on from this"),
        }
        if name in in_menu:
            await user.from_card_menu(task, in_menu[name])
        if name in in_dialog:
            first, field, last = in_dialog[name]
            if name != "correct":
                user.click_card(task)
            dialog = await user.dialog("Correct" if name == "correct" else task)
            if first:
                await user.click(first, dialog)
            if field:
                user.type(getattr(dialog, field), TEXT)
            await user.click(last, dialog)
        if name == "message":
            user.click_card(task)
            user.type((await user.read(task)).message, TEXT)
            await user.press("Return")

    async def undo(self):
        self.user = user = await self.opened()
        await user.panel("Changes")
        await user.click("Undo all")
        await user.answer("Undo the changes", "Undo")

    async def redo(self):
        await self.user.click("Redo")

    async def commit(self):
        await (user := await self.opened()).press("Ctrl+Shift+K")
        user.type((dialog := await user.dialog("Commit")).message, TEXT)
        await user.click("Commit", dialog)

    async def fork(self, task):
        user = await self.opened()
        await user.from_card_menu(task, "Fork the run from here…")
        await user.answer("Fork", "Fork")

    async def pin(self, path):
        await (await self.opened()).from_menu("Run", "Pin the run…")
        await pick(path)

    async def amend(self, path):
        user = await self.open_window(**self.options)
        await user.tab.files.open(path)
        await user.press("Ctrl+J")
        dialog = await user.dialog("Change the plan")
        user.type(dialog.findChild(QLineEdit), TEXT)
        await user.click("Propose", dialog)
        await user.click("Accept")
        await user.press("Ctrl+S")


@pytest.fixture(params=[Window, CommandLine, Python])
def paused(request, open_window, server, relay, tmp_path, monkeypatch):
    """Makes a run that waits at its gate and its question, and gives a front that has it."""

    class SharingTheRelay(Models):
        def __init__(self):
            super().__init__()
            self._relay = relay

        async def aclose(self):
            pass

    async def paused():
        result = await windag.run_plan(PLAN, allow="write", **options)
        assert [each.title for each in result.waiting] in (["Check", "Ask"], ["Ask", "Check"])
        return request.param(result.run_id, options, open_window)

    monkeypatch.setattr(api, "Models", SharingTheRelay)
    monkeypatch.chdir(tmp_path)
    server.script = script
    options = {"model": "openai/scripted", "base_url": server.url, "workspace": tmp_path}
    return paused


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("name", INSTRUCTIONS)
async def test_an_operation_on_a_task(paused, name):
    front, (task, is_done) = await paused(), CASES[name]
    assert not is_done(history.load(front.run).nodes)
    await front.instruct(name, task)
    await until(lambda: is_done(history.load(front.run).nodes))


async def test_undo_and_redo(paused):
    front = await paused()
    await front.undo()
    await until(lambda: not Path("a.md").exists())
    await front.redo()
    await until(Path("a.md").exists)


async def test_commit(paused, tmp_path):
    make(tmp_path, {".gitignore": "*\n!*.md\n", "mine.md": "1"})
    commit_all(tmp_path)
    make(tmp_path, {"mine.md": "2"})
    await (await paused()).commit()
    await until(lambda: git(tmp_path, "show", "--format=%s", "--name-only") == f"{TEXT}\n\na.md\n")


async def test_fork(paused):
    front = await paused()
    await front.fork("A")
    await until(lambda: [run.status for run in history.runs()] == ["paused", "paused"])
    assert not history.load(history.runs()[0].id).nodes["a"].attempts and not Path("a.md").exists()


async def test_pin(paused, tmp_path):
    await (await paused()).pin(path := tmp_path / "pinned.windag")
    await until(path.exists)
    assert [task.title for task in windag.load_plan(path).tasks] == [t["title"] for t in PLAN]


async def test_amend(paused, tmp_path):
    windag.save_plan(plan_from(PLAN), path := tmp_path / "plan.windag")
    await (await paused()).amend(path)
    await until(lambda: windag.load_plan(path).tasks[-1].depends_on == ("b",))
