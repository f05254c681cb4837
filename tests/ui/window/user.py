"""A person at the window: real clicks and keys, aimed at what they would read."""

import asyncio

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

from windag_desktop.plan.formats.files import plan_from
from windag_desktop.ui.dialogs.sheet import Sheet

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self, window, faults):
        self.window, self.frame, self._faults = window, window.frame, faults

    tab = property(lambda self: self.window.tab)
    document = property(lambda self: self.tab.document)
    views = property(lambda self: self.tab.views)
    canvas = property(lambda self: self.tab.stage.canvas)
    controller = property(lambda self: self.tab.controller)
    goal = property(lambda self: self.tab.page.top_bar.goal)

    def load(self, plan):
        self.document.open(plan_from(plan))

    async def until(self, condition, seconds=30):
        deadline = asyncio.get_running_loop().time() + seconds
        while not (found := condition()):
            if self._faults:
                fault = self._faults[0]
                raise fault if isinstance(fault, BaseException) else AssertionError(fault)
            assert asyncio.get_running_loop().time() < deadline, (self.notices, self.states)
            await asyncio.sleep(0.005)
        return found

    # Looking.

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.tab.notices.showing.values())

    @property
    def states(self):
        """The word on each card, by title."""
        picture = self.canvas.picture
        faces = map(picture.face, picture.diagram.cards.values())
        return {face.title: face.state.word for face in faces}

    def id_of(self, title):
        return next(task.id for task in self.document.tasks.values() if task.title == title)

    def face(self, title):
        return self.canvas.picture.face(self.canvas.picture.diagram.cards[self.id_of(title)])

    async def sees(self, **states):
        await self.until(lambda: states.items() <= self.states.items())

    async def ending(self, word="Completed"):
        progress = self.tab.status.progress
        await self.until(lambda: progress.text().startswith(word) and not self.controller.activity)

    def dialogs(self, title=""):
        found = (*self.frame.findChildren(QDialog), *self.frame.findChildren(Sheet))
        return [each for each in found if each.isVisible() and title in each.windowTitle()]

    async def dialog(self, title=""):
        return (await self.until(lambda: self.dialogs(title)))[-1]

    def turn_to(self, name):
        """Click the name of a view or a panel."""
        page = self.tab.page
        for bar in (page.view_names, page.right.tabBar()):
            for number in (n for n in range(bar.count()) if bar.tabText(n) == name):
                QTest.mouseClick(bar, LEFT, NONE, bar.tabRect(number).center())

    async def panel(self, name):
        panel = self.views.by_name[name]
        self.turn_to(name if self.tab.page.centre.isAncestorOf(panel) else "Graph")
        self.turn_to(name)
        if not panel.isVisible():
            await self.click(name)
        is_read = panel is self.views.changes  # It may have only words to show.
        await self.until(lambda: (is_read or panel.body.isVisible()) and not panel._outdated)
        return panel

    def button(self, text, within=None):
        usable = (
            each
            for each in (within or self.frame).findChildren(QAbstractButton)
            if each.isVisible()
            and each.isEnabled()
            and each.window() is (within or self.frame).window()
        )
        return next((each for each in usable if text in (each.text(), each.accessibleName())), None)

    # Doing.

    async def click(self, text, within=None):
        button = await self.until(lambda: self.button(text, within))
        QTest.mouseClick(
            button, LEFT, NONE, button.rect().topLeft() + QPoint(8, button.height() // 2)
        )
        await asyncio.sleep(0)

    async def answer(self, title, text):
        await self.click(text, await self.dialog(title))

    async def press(self, keys, on=None):
        if isinstance(on, Sheet):
            on.setFocus()
        on = (on or self.frame).window()
        on.activateWindow()
        await self.until(on.isActiveWindow)
        combination = QKeySequence(keys)[0]
        QTest.keyClick(on.focusWidget() or on, combination.key(), combination.keyboardModifiers())
        await asyncio.sleep(0)

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text)

    def type_goal(self, text):
        self.type(self.goal, text)

    def _point(self, title):
        if not self.canvas.isVisible():
            self.turn_to("Graph")
        self.canvas.picture.settle()
        card = self.canvas.picture.diagram.cards[self.id_of(title)]
        return self.canvas.mapFromScene(card.handle.center())

    def click_card(self, title):
        QTest.mouseClick(self.canvas.viewport(), LEFT, NONE, self._point(title))

    async def read(self, title):
        """Open a task in the reader, at its conversation."""
        self.document.select([self.id_of(title)])
        await self.click("Open the task (Enter)")
        (reader := self.views.reader).parts.setCurrentIndex(1)
        await self.until(lambda: not reader._outdated)
        return reader

    def click_row(self, rows, number):
        rows.doItemsLayout()
        rect = rows.visualRect(rows.model().index(number, 0))
        QTest.mouseClick(rows.viewport(), LEFT, NONE, rect.center())

    async def from_card_menu(self, title, entry):
        point, view = self._point(title), self.canvas.viewport()
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, view.mapToGlobal(point))
        QApplication.sendEvent(view, event)
        await self.pick(QApplication.activePopupWidget(), entry)

    async def from_menu(self, name, entry):
        [menu] = [a.menu() for a in self.frame.menuBar().actions() if a.text() == f"&{name}"]
        inner = (action.menu() for action in menu.actions() if action.menu())
        menu = next((m for m in inner if entry in [a.text() for a in m.actions()]), menu)
        menu.popup(self.frame.pos())
        await self.pick(menu, entry)

    async def pick(self, menu, entry):
        offered = {action.text(): action for action in menu.actions() if action.isEnabled()}
        assert entry in offered
        QTest.mouseClick(menu, LEFT, NONE, menu.actionGeometry(offered[entry]).center())
        await asyncio.sleep(0)


def said(rows):
    """Each row of a list, as a screen reader would say it."""
    return [str(rows.row(number)) for number in range(len(rows.items))]
