"""A tab's actions, and the menus that are made of them."""

from functools import partial

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from windag_desktop.engine.enums import Status
from windag_desktop.ui.canvas.commands import EDIT_MENU, VIEW_MENU
from windag_desktop.ui.files import file_menu
from windag_desktop.ui.widgets.actions import SEPARATOR, Action, ActionSet
from windag_desktop.ui.widgets.palette import CommandPalette
from windag_desktop.ui.widgets.waiting import later
from windag_desktop.ui.window.parts import TabParts

TASK_MENU = (
    *("answer", "retry", "skip", "cancel", "skip-failed", "correct", "undo-task", SEPARATOR),
    *("run-from", "run-to", "fork", SEPARATOR, "split", "breakpoint", "freeze", "thaw"),
    "make-case",
)
_WAYS = (
    *("run-changed", "run-from", "run-to", "run-all", "try-rows", SEPARATOR),
    *("run-planned", "run-direct", SEPARATOR, "copy-command"),
)
_WORKSPACE = ("workspace", "own-workspace", "open-workspace", SEPARATOR, "forget-grants")
_RUN_MENU = (
    *(
        "plan",
        "run",
        "amend",
        SEPARATOR,
        "pause",
        "resume",
        "stop",
        "waiting",
        "failure",
        SEPARATOR,
    ),
    *("edit-plan", "leave", SEPARATOR, "send-comments", "commit", SEPARATOR),
    *("history", "name-run", "compare", "report", "pin-run", SEPARATOR, "make-case", "evaluate"),
)
_TABS = ("next-tab", "previous-tab", "close-tab", SEPARATOR)
_PARTS = (
    *(("Ctrl+1", "share-network"), ("Ctrl+2", "list"), ("Ctrl+3", "table")),
    *(("Ctrl+4", "git-diff"), ("Ctrl+5", "article"), ("Ctrl+6", "circle"), ("Ctrl+7", "note")),
    *(("Ctrl+8", "files"), ("Ctrl+9", "shield"), ("Ctrl+0", "clock"), ("", "coin")),
)
"""The key and the icon of each view and panel."""
_SETTINGS = ("models", "tools", "skills", "team", SEPARATOR, *_WORKSPACE)


class Commands:
    """Every action of a tab, in its menus and its command palette."""

    def __init__(self, parts: TabParts, shared: ActionSet) -> None:
        """`shared` are the window's own."""
        self._parts, page = parts, parts.page
        self.palette = CommandPalette(page, lambda: [*self.actions, *parts.stage.canvas.commands])
        files = file_menu.actions(
            page, parts.document, parts.files, parts.exports, parts.plan_wanted.emit
        )
        self.actions = ActionSet(page, [*_actions(parts, self.palette), *files])
        self.actions.include(shared)
        self.menus = self._menus([each.id for each in files])

    def fill_task_menu(self, menu: QMenu) -> None:
        """Only what can be done to the selected task now."""
        self.actions.refresh()
        usable = (each for each in TASK_MENU if each == SEPARATOR or self.actions[each].isEnabled())
        self.actions.fill(menu, *usable)

    def _menus(self, file_actions: list[str]) -> list[QMenu]:
        parts = self._parts
        own, canvas, page = self.actions, parts.stage.canvas.commands, parts.page
        titles = ("&File", "&Edit", "&View", "&Run", "&Task", "&Settings", "&Help")
        files, edit, view, run, task, settings, help_ = menus = [QMenu(t, page) for t in titles]
        own.fill(files, "new-tab", *file_actions, SEPARATOR, "attach", SEPARATOR, *_TABS, "quit")
        files.insertMenu(files.actions()[2], file_menu.recent_menu(page, parts.plan_wanted.emit))
        own.fill(canvas.fill(edit, *EDIT_MENU), "find")
        own.fill(view, *(f"show-{name}" for name in parts.views.by_name), "sides", SEPARATOR)
        own.fill(canvas.fill(view, *VIEW_MENU), SEPARATOR, "goal", "canvas", "palette", SEPARATOR)
        own.fill(view.addMenu("Theme"), "theme-system", "theme-light", "theme-dark")
        own.fill(run, *_RUN_MENU)
        run.insertMenu(own["amend"], own.fill(QMenu("Other ways to run", run), *_WAYS))
        own.fill(task, *TASK_MENU)
        own.fill(settings, *_SETTINGS)
        own.fill(help_, "shortcuts", "log", "about")
        own.fill(page.top_bar.ways.menu(), *_WAYS, "amend")
        own.fill(page.top_bar.workspace.menu(), *_WORKSPACE)
        return menus


def _actions(parts: TabParts, palette: CommandPalette) -> list[Action]:
    controller, launcher, run_history = parts.controller, parts.launcher, parts.run_history
    choosers, team_and_skills, document = parts.choosers, parts.team_and_skills, parts.document
    navigator, views = parts.navigator, parts.views

    def idle() -> bool:
        return not controller.activity

    def goal() -> bool:
        return idle() and bool(launcher.goal)

    def tasks() -> bool:
        return idle() and bool(document.tasks)

    def has_map() -> bool:
        return any(task.over is not None for task in document.tasks.values())

    def shown() -> bool:
        return idle() and bool(controller.shown)

    def asks() -> object:
        return (task := document.selected) and document.waits(task.id)

    def pausable() -> object:
        return controller.held and controller.is_driving and not controller.held.state.pause

    def finished() -> object:
        node = controller.node(document.selected.id if document.selected else "")
        return node and node.result

    def plan_is_known() -> bool:
        return shown() and not (controller.shown and controller.shown.state.drafting)

    # fmt: off
    return [
        Action("plan", "Plan", later(launcher.plan), "Ctrl+Shift+Return", "tree-structure", goal),
        Action("run", "Run", parts.run, "Ctrl+Return; Ctrl+Enter", "play",
               lambda: goal() or tasks()),
        Action("run-changed", "Run changed", later(launcher.run_plan, reuse=True), "",
               "arrows-clockwise", lambda: tasks() and controller.latest),
        Action("run-all", "Run all", later(launcher.run_plan), "", "play-circle", tasks),
        Action("try-rows", "Try on three rows", later(launcher.run_plan, try_rows=3), "", "flask",
               lambda: tasks() and has_map()),
        Action("run-planned", "Run the goal with a plan", later(launcher.run_goal, True), "",
               "tree-structure", goal),
        Action("run-direct", "Give the goal to one agent", later(launcher.run_goal, False), "",
               "user", goal),
        Action("amend", "Change the plan by a sentence…", later(parts.amender.amend), "Ctrl+J",
               "sparkle", tasks),
        Action("pause", "Pause", controller.pause, "Ctrl+Shift+P", "pause", pausable),
        Action("resume", "Resume", later(launcher.resume), "Ctrl+R", "play",
               lambda: controller.can_resume),
        Action("stop", "Stop", controller.stop, "Ctrl+.", "stop", lambda: controller.activity),
        Action("failure", "Go to the next failure", navigator.go_to_failure, "F8", "x-circle",
               lambda: document.run and document.run.counts[Status.FAILED]),
        Action("copy-command", "Copy the command for a terminal", later(launcher.copy_command), "",
               "terminal-window", tasks),
        Action("answer", "Answer…", lambda: navigator.activate(document.selection[0]), "",
               "hand", asks),
        Action("edit-plan", "Edit the run's plan", later(parts.edit_plan), "Ctrl+E",
               "pencil-simple", plan_is_known),
        Action("leave", "Close the run", controller.leave, "", "x", shown),
        Action("history", "All runs…", later(run_history.browse), "Ctrl+Shift+H",
               "clock-counter-clockwise"),
        Action("report", "Export the run as a report…",
               later(run_history.do_to_latest, run_history.export), "",
               "export", lambda: controller.latest),
        Action("pin-run", "Pin the run…", later(run_history.do_to_latest, run_history.pin), "",
               "push-pin", lambda: controller.latest),
        Action("name-run", "Name the run…", later(run_history.do_to_latest, run_history.rename), "",
               "tag", lambda: controller.latest),
        Action("compare", "Compare with another run…", later(parts.compare), "Ctrl+Shift+D",
               "arrows-left-right", lambda: controller.latest),
        Action("make-case", "Make a case", later(parts.evaluator.make_case), "", "check",
               finished),
        Action("evaluate", "Evaluate…", parts.evaluator.open, "Ctrl+Shift+E", "flask"),
        Action("send-comments", "Send the review comments", views.changes.send_comments,
               "Ctrl+Shift+R", "chat-text", lambda: idle() and views.changes.comments),
        Action("commit", "Commit the run's changes…", later(views.changes.commit), "Ctrl+Shift+K",
               "git-commit", lambda: idle() and controller.latest),
        Action("attach", "Attach a file to the goal…", later(choosers.attach), "", "paperclip"),
        Action("workspace", "Choose the workspace…", later(choosers.choose_workspace), "",
               "folder-open", idle),
        Action("own-workspace", "Use WinDAG's own folder", choosers.use_own_workspace, "", "house",
               lambda: idle() and not parts.setup.in_own_workspace),
        Action("open-workspace", "Show the workspace's files", choosers.open_workspace, "",
               "arrow-square-out"),
        Action("forget-grants", "Forget the workspace's grants", later(choosers.forget_grants), "",
               "lock-simple"),
        Action("models", "Model settings…", later(choosers.set_up_models), "Ctrl+,", "cpu"),
        Action("tools", "Tools and MCP servers…", later(team_and_skills.set_up_tools), "",
               "wrench"),
        Action("skills", "Skills…", later(team_and_skills.browse_skills), "", "lightning"),
        Action("team", "Team…", later(parts.edit_team), "", "users", idle),
        Action("goal", "Go to the goal", parts.go_to_goal, "Ctrl+L", "sparkle"),
        Action("canvas", "Go to the canvas", parts.stage.draw, "F6", "share-network"),
        *(
            Action(f"show-{name}", name, partial(views.turn_to, part, True), keys, icon)
            for (name, part), (keys, icon) in zip(views.by_name.items(), _PARTS, strict=True)
        ),
        Action("find", "Find", views.search, QKeySequence.StandardKey.Find, "magnifying-glass"),
        Action("sides", "Hide or show the side panels", views.toggle_sides, "Ctrl+\\", "columns"),
        Action("palette", "Any command…", palette.open, "Ctrl+K", "command"),
        *parts.steering.actions(),
    ]
    # fmt: on
