"""The selected task, with its fields and output. With none selected, the plan or the run's feed."""

from collections.abc import Callable

from PySide6.QtCore import Signal, SignalInstance
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar, QWidget

from windag_desktop.app.transcript import circumstances
from windag_desktop.app.wording import joined, line
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.texts import MarkdownText
from windag_desktop.ui.panels.feed import RunFeed
from windag_desktop.ui.panels.inspector import Inspector
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, column, icon_button, row
from windag_desktop.ui.widgets.pieces import has_focus, pane, paragraph, restyle

FIELDS, OUTPUT, FEED = range(3)


class TaskPanel(Panel):
    read = Signal(str)
    answer_wanted = Signal(str)
    retried = Signal(list)

    def __init__(self, controller: Controller, fill_menu: Callable[[QMenu], object]) -> None:
        super().__init__(controller, "Task")
        self._node: Node | None = None
        self._situation: object = None
        self.inspector = Inspector(self.document)
        self._title, self.status = Elided(role="heading"), Elided(tone="muted")
        self.circumstances = paragraph(tone="amber")
        self._answer = button(
            "Answer…", self._emit(self.answer_wanted), icon="hand", role="primary"
        )
        self._retry = button(
            "Retry", lambda: self.retried.emit([self._node]), icon="arrow-clockwise", role="primary"
        )
        read = icon_button("arrows-out-simple", "Open the task (Enter)", self._emit(self.read))
        more = icon_button("dots-three-bold", "Do something to this task")
        menu = QMenu(more)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: fill_menu(menu))
        more.setMenu(menu)
        more.setPopupMode(more.ToolButtonPopupMode.InstantPopup)
        self.views = QTabBar(expanding=False)
        self.views.setAccessibleName("Parts of the task")
        for name in ("Fields", "Output"):
            self.views.addTab(name)
        self._head = QWidget()
        top = row(self._title, STRETCH, read, more, gap=0)
        about = column(top, self.status, self.circumstances, self._answer, self._retry, gap=4)
        about.setContentsMargins(7, 0, 0, 0)
        column(about, self.views, on=self._head, gap=0).setContentsMargins(9, 8, 12, 0)

        self.output, self.feed = MarkdownText("Output", quiet=True), RunFeed(controller)
        self.feed.clicked.connect(lambda index: self._go_to(self.feed.items[index.row()]))
        self.feed.entered_on.connect(lambda node: self.read.emit(node.id))
        self._pages = QStackedWidget()
        for page in (self.inspector, pane(self.output, margin=8), pane(self.feed, margin=8)):
            self._pages.addWidget(page)
        column(self._head, self._pages, on=self.body, gap=0).setStretch(1, 1)
        self.views.currentChanged.connect(self.expire)
        controller.feed.wrote.connect(self._follow_stream)

    def refresh(self) -> None:
        task, run, before = self.document.selected, self.document.run, self._node
        node = self._node = self.controller.node(task.id) if task else None
        self._head.setVisible(bool(node))
        if run and not self.document.selection:
            self.feed.show_run(run)
            self._pages.setCurrentIndex(FEED)
            return
        has_begun = bool(node and run and _has_begun(node))
        # A person who types in the fields is not taken away from them.
        situation = (task and task.id, has_begun)
        if situation != self._situation and not (before is node and has_focus(self.inspector)):
            self.views.setCurrentIndex(OUTPUT if has_begun else FIELDS)
        self._situation = situation
        self._pages.setCurrentIndex(self.views.currentIndex() if node else FIELDS)
        if task and node:
            self._title.setText(line(node.title if run else task.title))
            self._describe(node)
            if self.views.currentIndex() == OUTPUT:
                self.output.show_text(self.controller.feed.output(node))

    def _describe(self, node: Node) -> None:
        when = "" if self.document.run else "Last run"
        skill = node.model_choice.skill if node.model_choice else None
        self.status.setText(joined(when, theme.STATUS[node.status].word, node.agent, skill))
        why = circumstances(node)
        self.circumstances.setText(line(why))
        restyle(self.circumstances, "tone", "red" if node.failure else "amber")
        self.circumstances.setToolTip(theme.tooltip(why[:2000]))
        self.circumstances.setVisible(bool(why))
        self._answer.setVisible(self.document.waits(node.id))
        self._retry.setVisible(node.status is Status.FAILED and self.controller.can_steer(node))

    def _follow_stream(self, lines: dict[str, str]) -> None:
        if self._node and self._node.id in lines and self.views.currentIndex() != FIELDS:
            self.expire()

    def _go_to(self, node: Node) -> None:
        if node.id in self.document.tasks:
            self.reveal(node.id)
        else:
            self.read.emit(node.id)

    def _emit(self, signal: "SignalInstance[tuple[str]]") -> Callable[[], object]:
        return lambda: signal.emit(self._node.id) if self._node else None


def _has_begun(node: Node) -> bool:
    return bool(node.last) or not (node.untouched or node.ask_first or node.held)
