"""Says how the shown run stands while nothing drives it, and offers the next step."""

from collections.abc import Callable
from functools import partial

from windag_desktop.app.wording import counted, line
from windag_desktop.engine.enums import RunStatus
from windag_desktop.engine.state import RunState
from windag_desktop.runtime.history import folder_of
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.views.result import was_done_directly
from windag_desktop.ui.widgets.actions import ActionSet
from windag_desktop.ui.widgets.waiting import show_file
from windag_desktop.ui.window.launching import is_out_of_budget
from windag_desktop.ui.window.notices import Notices, Topic


class Outcome:
    """Says how the shown run has ended or paused, and offers the next step."""

    def __init__(self, controller: Controller, actions: ActionSet, notices: Notices) -> None:
        self._controller, self._actions, self._notices = controller, actions, notices
        self._told: object = None
        controller.changed.connect(self._follow)

    def _follow(self) -> None:
        run = None if self._controller.activity else self._controller.shown
        standing = run and (run.id, run.state.status, len(run.state.changes))
        if standing != self._told:
            self._told = standing
            self._notices.clear(Topic.RUN)
            if run:
                self._tell(run.state)

    def _tell(self, state: RunState) -> None:
        show = partial(self._notices.show, Topic.RUN)
        if state.halt and is_out_of_budget(state):
            show(state.halt.reason, "amber", self._offer({"Raise it…": "resume"}))
        elif state.status is RunStatus.PAUSED and state.requests:
            show("The run waits for you.", "amber", self._offer({"Show me": "waiting"}))
        elif state.status is RunStatus.PAUSED and state.pause:
            show(state.pause.reason)
        elif state.root.failure:
            offers = {"Show me": "failure"} if state.failures() else {}
            show(state.root.failure.error, "red", self._offer(offers | {"Try again": "resume"}))
        elif state.root.result:
            self._tell_of_success(state)

    def _tell_of_success(self, state: RunState) -> None:
        words: list[str] = []
        offers: dict[str, Callable[[], object]] = {}
        if was_done_directly(state):
            words.append("One agent did this directly, with no plan.")
            offers |= self._offer({"Plan this instead": "plan"})
        if files := {path for landed in state.changes for path in landed.files}:
            changed = line(min(files)) if len(files) == 1 else counted(len(files), "file")
            words.append(f"The run changed {changed}.")
            offers |= self._offer({"Review": "show-Changes"})
            offers["Show the folder"] = partial(show_file, folder_of(state))
        if words:
            self._notices.show(Topic.RUN, " ".join(words), "blue", offers)

    def _offer(self, ids: dict[str, str]) -> dict[str, Callable[[], object]]:
        return {title: self._actions[action].trigger for title, action in ids.items()}
