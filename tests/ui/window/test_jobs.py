"""Three real jobs, each from its example, from start to end."""

import asyncio
import csv
import json
import os
import re
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from tests.documents.samples import pdf
from tests.runtime.repositories import make_repository, tree
from tests.runtime.words import task, tasks, turns, use, write
from tests.scripted import Say
from windag_desktop import storage
from windag_desktop.plan.editing import edits
from windag_desktop.runtime import history, pinning
from windag_desktop.tools.settings import ToolSettings, save_settings

pytestmark = pytest.mark.asyncio(loop_scope="module")
EXAMPLES = storage.RESOURCES / "examples"


async def run(user, entry="Run", **inputs):
    before = user.controller.shown
    await user.from_menu("Run", entry)
    form = await user.dialog("Inputs")
    for field in form.findChildren(QPlainTextEdit):
        if field.accessibleName() in inputs:
            user.type(field, inputs.pop(field.accessibleName()))
    assert not inputs
    await user.click("Run", form)
    await user.until(
        lambda: user.dialogs("Allow this run") or user.controller.shown not in (None, before)
    )
    if user.dialogs("Allow this run"):
        await user.answer("Allow this run", "Run")


async def test_a_feature_in_a_repository_with_uncommitted_work(open_window, server, tmp_path):
    make_repository(tmp_path)
    before = tree(tmp_path)
    times = "def times(a, b):\n    return a * b\n\ndef add"
    code = use("file_edit", path="src/calc/__init__.py", old_string="def add", new_string=times)
    test = write("check.py", "import calc\nassert calc.times(2, 3) == 6\n")
    script = {
        "Implement it": turns(write("check.py", "assert False\n"), "Done, I think."),
        "Write the code": turns(code, "Written."),
        "Write the test": turns(test, write("CHANGELOG.md", "- times\n"), "Written."),
        "Document it": turns(write("README.md", "times(a, b)\n"), "Documented."),
    }
    halves = tasks(task("Write the code"), task("Write the test", "Write the code"))
    server.script = lambda c: (
        halves if c.role == "expand" else script.get(c.task, turns("Fine."))(c)
    )
    user = await open_window(workspace=tmp_path)
    await user.tab.files.open(EXAMPLES / "feature.yaml")

    user.click_card("Design the change")
    fields = (await user.panel("Task")).findChildren(QPlainTextEdit)
    description = await user.until(
        lambda: next((f for f in fields if f.accessibleName() == "Description"), None)
    )
    user.type(description, "Design it, in src/calc only.")
    conflicts = await user.panel("Conflicts")
    await user.until(lambda: "“Implement it” and “Document it”" in conflicts.explanation.text())

    await run(user, feature="multiplication", tests=".venv/bin/python check.py")
    gate = await user.dialog("Keep the change?")
    assert "in src/calc only" in server.calls[0].prompt
    assert {
        "Write the code": "Completed",
        "Implement it": "Completed",
    }.items() <= user.states.items()
    assert user.controller.node(user.id_of("Implement it")).result.checked
    await user.click("Approve", gate)
    await user.ending()

    changes = await user.panel("Changes")
    diff = await user.until(lambda: "".join(each.text for each in changes.diffs))
    assert "+    return a * b" in diff and "assert False" not in diff
    await user.click("Undo all")
    await user.answer("Undo the changes to 4 files", "Undo")
    await user.until(lambda: not user.controller.state.changes)
    assert tree(tmp_path) == before


@contextmanager
def site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as pages:
        threading.Thread(target=pages.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{pages.server_port}"
        pages.shutdown()


async def test_a_sourced_comparison_of_vendors_under_a_budget(open_window, server, tmp_path):
    (vendors := tmp_path / "work" / "vendors").mkdir(parents=True)
    go_on = threading.Event()

    def analyst(call):
        if call.role == "verify":
            return '{"accepted": true, "objections": ""}'
        if call.task == "Compare them":
            return "\n".join(re.findall(r"Vendor \d costs \d+", call.prompt))
        if call.task == "Write the memo":
            figures = "\n".join(re.findall(r"tone \w+|Vendor \d costs \d+", call.prompt))
            return turns(write("memo.md", figures), "The memo.")(call)
        url = re.search(r"http://\S+\.txt", call.prompt)[0]
        report = Say(f"{call.messages[-1]['content']} ({url})", hold=go_on)
        return turns(use("web_fetch", url=url), report)(call)

    server.script = analyst
    with site(tmp_path) as host:
        save_settings(ToolSettings(allowed_hosts=host))
        for number in range(1, 8):
            (tmp_path / f"{number}.txt").write_text(f"Vendor {number} costs {number}00")
            if number < 7:
                (vendors / f"{number}.pdf").write_bytes(pdf(f"Prices: http://{host}/{number}.txt"))
        user = await open_window(workspace=vendors.parent, allow="web", token_budget=120)
        await user.tab.files.open(EXAMPLES / "vendors.yaml")
        await run(user, need="payroll")
        await user.until(lambda: any(call.messages[-1]["role"] == "tool" for call in server.calls))

        def add_a_vendor(plan):
            fields = {"title": "Seventh", "description": f"Read http://{host}/7.txt"}
            plan, added = edits.add(plan, edits.make_task(fields))
            return edits.connect(plan, added, user.id_of("Compare them"))

        assert user.document.edit("Add", add_a_vendor)
        go_on.set()
        await user.click("Raise it…")
        budget = await user.dialog("budget")
        budget.fields["token_budget"].setValue(10_000)
        await user.click("Go on", budget)
        gate = await user.dialog("Are the figures right?")
        await user.click("Edit…", gate)
        gate.editor.setPlainText(gate.editor.toPlainText().replace("costs 300", "costs 350"))
        await user.click("Approve as edited", gate)
        await user.answer("Approve the memo", "Approve")
        await user.ending()
        memo = vendors.parent / "memo.md"
        assert all(figure in memo.read_text() for figure in ("3 costs 350", "7 costs 700"))
        assert not user.controller.state.warnings

        server.calls.clear()
        await run(user, "Run changed", tone="cheerful")
        await user.answer("Approve the memo", "Approve")
        await user.ending()
        assert {call.task for call in server.calls} == {"Write the memo"}
        assert all(words in memo.read_text() for words in ("tone cheerful", "3 costs 350"))

        user.document.open(pinning.pin_run(user.controller.state))
        await user.controller.forget()
        server.calls.clear()
        user.tab.setup.change(token_budget=10_000)
        await run(user, need="invoicing", documents="vendors/[12].pdf")
        await user.answer("Are the figures right?", "Approve")
        await user.answer("Approve the memo", "Approve")
        await user.ending()
    assert all(
        "invoicing" in call.prompt and call.role in ("work", "verify") for call in server.calls
    )
    assert re.findall(r"Vendor (\d)", memo.read_text()) == ["1", "2", "7"]


WITNESS = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        place = arguments if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(place, tuple):
            with open(os.environ["CONNECTIONS"], "a") as log:
                print(place[0], file=log)

sys.addaudithook(note)
"""


async def test_eighty_private_reports_overnight(open_window, server, tmp_path):
    (reports := tmp_path / "work" / "reports").mkdir(parents=True)
    for number in range(80):
        (reports / f"{number:02}.txt").write_text(f"Site: =Mill {number}. Cost: {number}")
    (tmp_path / "sitecustomize.py").write_text(WITNESS)
    log = tmp_path / "connections"
    watched = os.environ | {"PYTHONPATH": str(tmp_path), "CONNECTIONS": str(log)}
    halfway = threading.Event()

    def row(number):
        facts = {
            "date": "2026-05-01",
            "site": f"=Mill {number}",
            "cost": number,
            "finding": "Fine.",
        }
        return json.dumps({"file": f"reports/{number:02}.txt", **facts})

    def extractor(call):
        number = int(re.search(r"Cost: (\d+)", call.prompt)[1])
        return Say(
            "Illegible." if number in (7, 61) else row(number),
            hold=halfway if number >= 40 else None,
        )

    async def windag(*arguments):
        command = (sys.executable, "-m", "windag_desktop", *arguments)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.DEVNULL)
        return await asyncio.create_subprocess_exec(
            *command, cwd=reports.parent, env=watched, **quiet
        )

    server.script = extractor
    model = {"model": "hosted_vllm/scripted", "base_url": server.url}
    user = await open_window(workspace=reports.parent, **model)
    await user.tab.files.open(EXAMPLES / "reports.yaml")
    await run(user, reports="reports/0[012].txt")
    await user.answer("Review", "Approve")
    await user.ending()

    server.calls.clear()
    options = (
        "--model",
        model["model"],
        "--base-url",
        server.url,
        "--local-only",
        "--allow",
        "shell",
    )
    night = await windag("run", str(EXAMPLES / "reports.yaml"), *options)
    await user.until(lambda: any("44.txt" in call.task for call in server.calls), 60)
    night.kill()
    await night.wait()
    halfway.set()
    server.calls.clear()
    assert await (await windag("resume", "last")).wait() == 1
    assert {int(call.task[-6:-4]) for call in server.calls} == {7, *range(40, 80)}
    assert set(log.read_text().split()) == {"127.0.0.1"}

    await user.controller.open(history.find("last").id)
    await user.sees(Extract="Failed")
    for number in (7, 61):
        item = user.controller.node(f"extract#{number + 1}")
        user.canvas.reveal(item.id)
        await user.from_menu("Task", "Correct its output…")
        dialog = await user.dialog("Correct")
        dialog.findChild(QPlainTextEdit).setPlainText(row(number))
        await user.click("Go on from this", dialog)
        await user.until(
            lambda id=item.id: (
                user.controller.node(id).result
                and (user.dialogs("Review") or not user.controller.activity)
            )
        )
    await user.answer("Review", "Approve")
    await user.ending()
    with (reports.parent / "reports.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(r["site"], r["cost"], r["problems"]) for r in rows] == [
        (f"'=Mill {n}", str(n), "") for n in range(80)
    ]
