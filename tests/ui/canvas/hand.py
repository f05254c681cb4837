"""A person's hand on a canvas: real mouse and key events, aimed at tasks by id."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from windag_desktop.ui.canvas.view import Canvas
from windag_desktop.ui.document import Document

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


class Hand:
    def __init__(self, qtbot, plan=None):
        self.document = Document(plan)
        self.canvas = Canvas(self.document)
        self.document.setParent(self.canvas)
        self.view = self.canvas.viewport()
        self.refusals, self.activated = [], []
        self.document.refused.connect(self.refusals.append)
        self.canvas.activated.connect(self.activated.append)
        self._qtbot = qtbot
        qtbot.addWidget(self.canvas)
        self.canvas.resize(1400, 800)
        self.focus()

    def focus(self):
        self.canvas.show()
        self.canvas.activateWindow()
        self.canvas.setFocus()
        self._qtbot.waitUntil(self.canvas.hasFocus)

    @property
    def cards(self):
        self.canvas.picture.settle()
        return self.canvas.picture.diagram.cards

    @property
    def places(self):
        return {own: card.rect.topLeft() for own, card in self.cards.items()}

    @property
    def edges(self):
        return {need + ">" + t.id for t in self.document.tasks.values() for need in t.depends_on}

    def face(self, task_id):
        return self.canvas.picture.face(self.cards[task_id])

    def at(self, target):
        """A point of the view, from one of the view or the scene, or from "a", "a>" or ">a"."""
        if isinstance(target, str):
            card = self.cards[target.strip("<>")]
            ports = {">": card.inlet, "": card.handle.center()}
            target = card.outlet if target.endswith(">") else ports[">" * target.startswith(">")]
        return target if isinstance(target, QPoint) else self.canvas.mapFromScene(QPointF(target))

    def hover(self, target):
        QTest.mouseMove(self.canvas.windowHandle(), self.at(target))

    def click(self, target, modifier=NONE):
        QTest.mouseClick(self.view, LEFT, modifier, self.at(target))

    def double_click(self, target):
        self.click(target)
        QTest.mouseDClick(self.view, LEFT, NONE, self.at(target))

    def pull(self, start, end, button=LEFT):
        """Drag, and do not let go."""
        start, self._end = self.at(start), self.at(end)
        QTest.mousePress(self.view, button, NONE, start)
        for point in ((start + self._end) / 2, self._end):
            QTest.mouseMove(self.view, point)
        self.view.repaint()

    def let_go(self, button=LEFT):
        QTest.mouseRelease(self.view, button, NONE, self._end)

    def drag(self, start, end, button=LEFT):
        self.pull(start, end, button)
        self.let_go(button)

    def press(self, *keys):
        for each in keys:
            combination = QKeySequence(each)[0]
            widget = QApplication.activePopupWidget() or QApplication.focusWidget()
            QTest.keyClick(widget, combination.key(), combination.keyboardModifiers())

    def type(self, text, then="Return"):
        QTest.keyClicks(QApplication.focusWidget(), text)
        self.press(then)

    def menu(self, target):
        point = self.at(target)
        event = QContextMenuEvent(
            QContextMenuEvent.Reason.Mouse, point, self.view.mapToGlobal(point)
        )
        QApplication.sendEvent(self.view, event)
        return QApplication.activePopupWidget()

    def choose(self, menu, title):
        [action] = [action for action in menu.actions() if action.text() == title]
        QTest.mouseClick(menu, LEFT, NONE, menu.actionGeometry(action).center())
