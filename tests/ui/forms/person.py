"""What a person does to forms and dialogs, as real mouse and key events."""

import asyncio

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QCheckBox, QFileDialog, QLineEdit

from windag_desktop.ui.widgets.waiting import Question

Key = Qt.Key


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (found := condition()):
            await asyncio.sleep(0.005)
    return found


def click(widget):
    assert widget.isVisible() and widget.isEnabled()
    at = (
        QPoint(8, widget.height() // 2) if isinstance(widget, QCheckBox) else widget.rect().center()
    )
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=at)


def press(parent, text):
    buttons = parent.findChildren(QAbstractButton)
    (found,) = (b for b in buttons if b.isVisible() and b.text().partition("  ·")[0] == text)
    click(found)


def key(widget, code, modifiers=Qt.KeyboardModifier.NoModifier):
    QTest.keyClick(widget, code, modifiers)


def write(widget, text):
    """Type over what is there."""
    assert widget.isVisible()
    widget.setFocus()
    widget.selectAll()
    if not text:
        key(widget, Key.Key_Backspace)
    for number, line in enumerate(text.split("\n")):
        if number:
            key(widget, Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
        QTest.keyClicks(widget, line)


def select(menu, text):
    assert menu.isVisible()
    wanted = menu.findText(text, Qt.MatchFlag.MatchStartsWith)
    assert wanted >= 0
    key(menu, Key.Key_Space)
    key(menu.view(), Key.Key_Home)
    for _ in range(wanted):
        key(menu.view(), Key.Key_Down)
    key(menu.view(), Key.Key_Return)


def click_row(view, row, x=60):
    at = QPoint(x, view.visualRect(view.model().index(row, 0)).center().y())
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=at)


def turn_to(tabs, index):
    bar = tabs.tabBar()
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())


def field(form, name):
    """A field's widget, with its section unfolded."""
    row = form.rows[name]
    if not row.isVisible() and row.field.section:
        press(form, row.field.section)
    return row.editor.widget


def fill(form, **texts):
    for name, text in texts.items():
        write(field(form, name), text)


def complaint(form, name):
    return form.rows[name].problem.text()


def shown(kind):
    windows = QApplication.topLevelWidgets()
    return next((w for w in windows if isinstance(w, kind) and w.isVisible()), None)


async def answer(choice):
    """Answer the next question, and give what it said."""
    question = await until(lambda: shown(Question))
    said = f"{question.title}\n{question.text}"
    press(question, choice)
    return said


async def pick(path):
    dialog = await until(lambda: shown(QFileDialog))
    name = dialog.findChild(QLineEdit, "fileNameEdit")
    name.setText(str(path))
    key(name, Key.Key_Return)
    await until(lambda: not shown(QFileDialog))


async def outcome(task_button):
    """Press a slow button, and give what it says at the end."""
    click(task_button.button)
    await until(lambda: not task_button.bar.isVisible())
    return task_button.note.text()
