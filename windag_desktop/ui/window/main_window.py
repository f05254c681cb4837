"""The whole window: its tabs, what waits in them, and what it remembers of them."""

import asyncio
from functools import partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QObject, QSize, Qt, QTimer
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QApplication, QTabBar

from windag_desktop import logbook
from windag_desktop.journal.store import Summary
from windag_desktop.models.client import Models
from windag_desktop.runtime.options import Options
from windag_desktop.ui.dialogs.shortcuts import ShortcutsDialog
from windag_desktop.ui.files import places
from windag_desktop.ui.files.plan_files import PlanFiles
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.actions import Action, ActionSet
from windag_desktop.ui.widgets.parts import icon_button, literal
from windag_desktop.ui.widgets.waiting import answer_of, confirm, later, show_file, spawn, tell
from windag_desktop.ui.window import continuity, dropping
from windag_desktop.ui.window.frame import Frame, preferences
from windag_desktop.ui.window.page import Page
from windag_desktop.ui.window.sheets import Wait
from windag_desktop.ui.window.tab import Tab
from windag_desktop.ui.window.waiting_list import WaitingList

_THEMES = {"system": "As the system", "light": "Light", "dark": "Dark"}
_LONGEST_TITLE = 26


class MainWindow(QObject):
    """Holds the tabs. A run goes on whether or not its tab is the one in front."""

    def __init__(self, frame: Frame, models: Models, options: Options) -> None:
        super().__init__(frame)
        self.frame, self._models, self._options = frame, models, options
        self.tabs: list[Tab] = []
        self._looks: dict[Tab, object] = {}
        self._remembered: list[places.TabPlace] = []
        self._is_closing = self._has_begun = False
        self._remembering = QTimer(self, singleShot=True, interval=1000)
        self._remembering.timeout.connect(self._remember)
        self.waiting = WaitingList(frame)
        self.waiting.chosen.connect(self._go_to)
        self.actions = ActionSet(frame, self._actions())
        themes = QActionGroup(self)
        for name in _THEMES:
            themes.addAction(choice := self.actions[f"theme-{name}"])
            choice.setCheckable(True)
            choice.setChecked(name == (theme.current.choice or "system"))
        frame.tab_names.currentChanged.connect(self._show_tab)
        frame.tab_names.tabMoved.connect(lambda old, new: self.tabs.insert(new, self.tabs.pop(old)))
        frame.new_tab.clicked.connect(self.actions["new-tab"].trigger)
        frame.waiting.clicked.connect(self._list_waits)
        frame.file_dropped.connect(lambda path: spawn(dropping.take(self.tab, path)))
        frame.close_requested.connect(later(self.close, ask=True))
        self._add(frame.first_page, options)
        frame.activated.connect(lambda: self.tab.run_history.refresh())
        frame.is_guarded = True

    @property
    def tab(self) -> Tab:
        """The one in front."""
        return self.tabs[self.frame.tab_names.currentIndex()]

    async def begin(self, plan: Path | None) -> None:
        """Reopen the tabs of last time, open what was asked for, and offer what is unfinished."""
        first = self.tab
        is_asked_for = bool(plan or first.launcher.goal or self._options.workspace)
        known = await asyncio.wrap_future(continuity.disk.submit(places.read))
        front = first
        for number, place in enumerate(known.tabs):
            if plan and place.plan == plan.absolute():
                continue
            is_first = not (number or is_asked_for or first.launcher.goal) and first.is_blank
            tab = first if is_first else self._add(self.frame.add_page(), self._options)
            await tab.continuity.return_to(place)
            front = tab if place.is_current and not is_asked_for else front
        self.turn_to(front)
        if plan:
            await self.open_plan(plan)
        self._has_begun = True
        await self._recover_drafts()  # First, since a recovered draft clears such offers.
        shown = [run.id for tab in self.tabs if (run := tab.controller.shown)]
        await self.tab.run_history.offer_unfinished(shown)

    def new_tab(self) -> Tab:
        """It begins with the workspace and the model of the tab in front."""
        now = self.tab.setup.options
        options = now.replace(attach=(), follows=None, reuse=None, rerun=(), until=None)
        self.turn_to(tab := self._add(self.frame.add_page(), options))
        tab.go_to_goal()
        return tab

    def turn_to(self, tab: Tab) -> None:
        self.frame.tab_names.setCurrentIndex(self.tabs.index(tab))

    async def open_plan(self, path: Path) -> None:
        if known := next((tab for tab in self.tabs if tab.document.path == path.absolute()), None):
            self.turn_to(known)
            return
        before = self.tab
        tab = before if before.is_blank else self.new_tab()
        if not await tab.files.open(path) and tab is not before:
            await self.close_tab(tab)

    async def open_run(self, run: Summary) -> None:
        showing = (t for t in self.tabs if t.controller.shown and t.controller.shown.id == run.id)
        tab = next(showing, None) or (self.tab if self.tab.may_show(run) else self.new_tab())
        self.turn_to(tab)
        if not tab.controller.held:
            await tab.run_history.open(run)

    async def close_tab(self, tab: Tab) -> None:
        if tab.controller.activity:
            text = "A run is paused, and can be resumed from the list of runs."
            if not await confirm(self.frame, "Close this tab while it works?", text, "Close it"):
                return
        if tab not in self.tabs or not await self._let_go(tab):
            return
        if len(self.tabs) == 1:
            self.new_tab()
        number = self.tabs.index(tab)
        del self.tabs[number], self._looks[tab]
        self.frame.tab_names.removeTab(number)
        self._show_tab()
        tab.page.deleteLater()
        self._count_waits()

    async def close(self, *, ask: bool) -> None:
        """Without `ask`, unsaved work is kept as drafts, to be offered at the next start."""
        if self._is_closing and ask:
            return
        self._is_closing = True
        try:
            for tab in self.tabs if ask else ():  # Whoever cancels finds their runs still going.
                if not await self._may_discard(tab):
                    return
            await asyncio.gather(*(tab.controller.close() for tab in self.tabs))
            if ask:
                await asyncio.gather(*(tab.files.drop_draft() for tab in self.tabs))
            else:
                self.keep_drafts()
            self._remember()
            await asyncio.wrap_future(continuity.disk.submit(bool))
            self.frame.dismiss()
        finally:
            self._is_closing = False

    def keep_drafts(self) -> None:
        for tab in self.tabs:
            tab.files.keep_draft()

    def _add(self, page: Page, options: Options) -> Tab:
        is_named = bool(self._options.workspace)
        tab = Tab(page, self._models, options, self.actions, keeps_workspace=is_named)
        self.tabs.append(tab)
        names = self.frame.tab_names
        close = icon_button("x", "Close the tab", later(self.close_tab, tab))
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        close.setIconSize(QSize(12, 12))
        names.setTabButton(names.addTab(""), QTabBar.ButtonPosition.RightSide, close)
        tab.changed.connect(partial(self._follow, tab))
        tab.views.changed.connect(self._remembering.start)
        tab.plan_wanted.connect(lambda path: spawn(self.open_plan(path)))
        tab.run_history.wanted.connect(lambda run: spawn(self.open_run(run)))
        self._follow(tab)
        return tab

    def _show_tab(self) -> None:
        tab, bar = self.tab, self.frame.menuBar()
        self.frame.pages.setCurrentWidget(tab.page)
        bar.clear()
        for menu in tab.commands.menus:
            bar.addMenu(menu)
        tab.setup.catch_up()
        tab.run_history.refresh()

    def _follow(self, tab: Tab) -> None:
        if tab not in self.tabs:
            return
        title = f"{'• ' if tab.document.modified else ''}{tab.title}"
        if self._looks.get(tab) != (look := (title, tab.tone, tab.sheets.count)):
            self._looks[tab] = look
            names, number = self.frame.tab_names, self.tabs.index(tab)
            mark = " *" if tab.document.modified else ""
            names.setTabText(number, literal(tab.title, _LONGEST_TITLE) + mark)
            names.setTabIcon(number, theme.icon("circle-fill", tab.tone))
            names.setTabToolTip(number, theme.tooltip(title))
            self._count_waits()
        if tab is self.tab:
            self.frame.setWindowTitle(f"{title} — WinDAG")
        if not self._remembering.isActive():
            self._remembering.start()

    def _count_waits(self) -> None:
        count = sum(tab.sheets.count for tab in self.tabs)
        self.frame.waiting.setText(f"{count:,} waiting for you")
        self.frame.waiting.setVisible(bool(count))
        self.actions.refresh()
        if self.waiting.isVisible():
            self.waiting.show_waits(self.tabs)

    def _list_waits(self) -> None:
        self.waiting.show_waits(self.tabs)
        self.waiting.open_under(self.frame.waiting)

    def _go_to(self, tab: Tab, wait: Wait) -> None:
        self.turn_to(tab)
        tab.navigator.go_to(wait)

    async def _may_discard(self, tab: Tab) -> bool:
        tab.controller.keep_live_edits()
        if tab.controller.draft_is_adopted and tab.controller.earlier:
            return True  # Nobody has edited it, and its run has it.
        if tab.document.modified:
            self.turn_to(tab)
        return await tab.files.may_discard()

    async def _let_go(self, tab: Tab) -> bool:
        if is_free := await self._may_discard(tab):
            await tab.controller.close()
            await tab.files.drop_draft()
        return is_free

    async def _recover_drafts(self) -> None:
        def tab_for(path: Path | None) -> PlanFiles:
            same = (tab for tab in self.tabs if path and tab.document.path == path)
            self.turn_to(next(same, None) or (self.tab if self.tab.is_blank else self.new_tab()))
            return self.tab.files

        while await self.tab.files.offer_recovery(tab_for):
            pass

    def _remember(self) -> None:
        if self._has_begun:
            current = self.tab
            tabs = [
                tab.continuity.place.model_copy(update={"is_current": tab is current})
                for tab in self.tabs
                if tab is current or not tab.is_blank or tab.launcher.goal
            ]
            if tabs != self._remembered:
                self._remembered = tabs
                continuity.disk.submit(places.keep_tabs, tabs)

    def _step(self, by: int) -> None:
        self.turn_to(self.tabs[(self.tabs.index(self.tab) + by) % len(self.tabs)])

    def _choose_theme(self, name: str) -> None:
        if isinstance(app := QApplication.instance(), QApplication):
            theme.choose(app, name)
        preferences().setValue("theme", name)

    def _actions(self) -> list[Action]:
        def about() -> None:
            text = "It turns a goal into a graph of tasks for LLM agents, to watch and steer."
            tell(self.frame, f"WinDAG {version('windag-desktop')}", text)

        def shortcuts() -> None:
            spawn(answer_of(ShortcutsDialog(self.frame, self.tab.commands.menus)))

        # fmt: off
        return [
            Action("new-tab", "New tab", self.new_tab, "Ctrl+T; Ctrl+N", "plus"),
            Action("close-tab", "Close the tab", lambda: spawn(self.close_tab(self.tab)), "Ctrl+W",
                   "x"),
            Action("next-tab", "Next tab", partial(self._step, 1), "Ctrl+PgDown; Ctrl+Tab",
                   "arrow-right"),
            Action("previous-tab", "Previous tab", partial(self._step, -1),
                   "Ctrl+PgUp; Ctrl+Shift+Tab", "arrow-left"),
            Action("waiting", "What waits for you", self._list_waits, "Ctrl+Shift+A", "hand",
                   lambda: any(tab.sheets.count for tab in self.tabs)),
            *(Action(f"theme-{name}", title, partial(self._choose_theme, name))
              for name, title in _THEMES.items()),
            Action("shortcuts", "Keyboard shortcuts", shortcuts, "F1", "keyboard"),
            Action("log", "Show the log", lambda: show_file(logbook.path()), "", "notebook"),
            Action("about", "About WinDAG", about, "", "info"),
            Action("quit", "Quit", self.frame.close, "Ctrl+Q", "sign-out"),
        ]
        # fmt: on
