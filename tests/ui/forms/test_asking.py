import sys

from PySide6.QtWidgets import QLabel, QWidget

from tests.ui.forms.person import Key, answer, complaint, field, fill, key, shown, until
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.ui.dialogs.inputs import InputsDialog
from windag_desktop.ui.widgets.waiting import Question, confirm, spawn

PLAN = {"inputs": {"tone": "dry", "size": "short"}, "tasks": [{"title": "On {{topic}}"}]}


async def test_a_question_ends_with_its_answer_its_window_or_its_caller(show):
    window = QWidget()
    await show(other := QWidget())
    asking = spawn(confirm(other, "Go on?", "", "Go"))
    key(await until(lambda: shown(Question)), Key.Key_Return)
    assert await asking
    asking = spawn(confirm(other, "Go on?", ""))
    await until(lambda: shown(Question))
    asking.cancel()
    await until(lambda: not shown(Question))
    asking = spawn(confirm(window, "Go on?", ""))
    await until(lambda: shown(Question))
    window.deleteLater()
    assert await asking is False


async def test_a_refusal_is_told_and_a_bug_goes_to_the_hook(show, monkeypatch):
    async def fail(error):
        raise error

    bugs = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: bugs.append(kind))
    spawn(fail(Refusal("No <b>way</b>.")))
    assert "No <b>way</b>." in await answer("OK")
    spawn(fail(KeyError()))
    assert await until(lambda: bugs) == [KeyError]


async def test_inputs_start_from_what_is_known_and_a_missing_one_is_insisted_on(show):
    dialog = await show(InputsDialog(None, parse_plan(PLAN), {"size": "long"}))
    form = dialog.form
    assert "topic  ·  in “On {{topic}}”" in [label.text() for label in form.findChildren(QLabel)]
    key(field(form, "topic"), Key.Key_Return)
    assert "needs a value" in await until(lambda: complaint(form, "topic"))
    fill(form, topic="tides\n{{tone}}")
    key(field(form, "topic"), Key.Key_Return)
    await until(dialog.result)
    assert dialog.answers == {"topic": "tides\n{{tone}}", "tone": "dry", "size": "long"}
