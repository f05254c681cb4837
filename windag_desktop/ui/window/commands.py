"""The window's own actions, and the menus that are made of them."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from windag_desktop.engine.enums import Status
from windag_desktop.ui.canvas.commands import EDIT_MENU, VIEW_MENU
from windag_desktop.ui.files import file_menu
from windag_desktop.ui.widgets.actions import SEPARATOR, Action, ActionSet
from windag_desktop.ui.widgets.palette import CommandPalette
from windag_desktop.ui.widgets.waiting import later
from windag_desktop.ui.window.parts import WindowParts

TASK_MENU = (
    *("answer", "retry", "skip", "cancel", "skip-failed", "correct", SEPARATOR),
    *("run-from", "run-to", "fork", SEPARATOR, "split", "breakpoint", "freeze", "thaw"),
)
_WAYS = (
    *("run-changed", "run-from", "run-to", "run-all", "try-rows", SEPARATOR),
    *("run-planned", "run-direct", SEPARATOR, "amend", "copy-command"),
)
_WORKSPACE = ("workspace", "own-workspace", "open-workspace", SEPARATOR, "forget-grants")
_RUN_MENU = (
    *("plan", "run", *_WAYS, SEPARATOR, "pause", "resume", "stop", "waiting", "failure", SEPARATOR),
    *("edit-plan", "leave", SEPARATOR, "history", "report", "pin-run"),
)
_SETTINGS = ("models", "tools", "skills", "team", SEPARATOR, *_WORKSPACE)


class Commands:
    """Every action of the window, in its menus and its command palette."""

    def __init__(self, parts: WindowParts) -> None:
        self._parts, frame = parts, parts.frame
        self.palette = CommandPalette(frame, self._everything)
        self.actions = ActionSet(frame, _actions(parts, self.palette))
        file_actions = file_menu.actions(frame, parts.document, parts.files, parts.exports)
        self.file_actions = ActionSet(frame, file_actions)
        self._fill_menus()

    def fill_task_menu(self, menu: QMenu) -> None:
        """Only what can be done to the selected task now."""
        self.actions.refresh()
        usable = (each for each in TASK_MENU if each == SEPARATOR or self.actions[each].isEnabled())
        self.actions.fill(menu, *usable)

    def _everything(self) -> list[QAction]:
        return [*self.actions, *self.file_actions, *self._parts.stage.canvas.commands]

    def _fill_menus(self) -> None:
        parts = self._parts
        own, canvas, bar = self.actions, parts.stage.canvas.commands, parts.frame.menuBar()
        files = bar.addMenu("&File")
        files.addActions(list(self.file_actions))
        files.insertMenu(files.actions()[2], file_menu.recent_menu(parts.frame, parts.files))
        own.fill(files, SEPARATOR, "attach", SEPARATOR, "quit")
        canvas.fill(bar.addMenu("&Edit"), *EDIT_MENU)
        view = canvas.fill(bar.addMenu("&View"), *VIEW_MENU, SEPARATOR)
        panels = (f"show-{name}" for name in parts.panels.by_name)
        own.fill(view, *panels, "sides", SEPARATOR, "goal", "canvas", "palette")
        own.fill(bar.addMenu("&Run"), *_RUN_MENU)
        own.fill(bar.addMenu("&Task"), *TASK_MENU)
        own.fill(bar.addMenu("&Settings"), *_SETTINGS)
        own.fill(parts.frame.top_bar.ways.menu(), *_WAYS)
        own.fill(parts.frame.top_bar.workspace.menu(), *_WORKSPACE)


def _actions(parts: WindowParts, palette: CommandPalette) -> list[Action]:
    controller, launcher, run_history = parts.controller, parts.launcher, parts.run_history
    choosers, team_and_skills, document = parts.choosers, parts.team_and_skills, parts.document
    navigator = parts.navigator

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

    def waiting() -> object:
        return controller.shown and controller.shown.state.requests

    def asks() -> object:
        return (task := document.selected) and (node := document.node(task.id)) and node.request

    def pausable() -> object:
        return controller.held and controller.is_driving and not controller.held.state.pause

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
        Action("waiting", "Go to what waits for you", navigator.go_to_waiting, "Ctrl+Shift+A",
               "hand", waiting),
        Action("failure", "Go to the next failure", navigator.go_to_failure, "F8", "x-circle",
               lambda: document.run and document.run.counts[Status.FAILED]),
        Action("copy-command", "Copy the command for a terminal", later(launcher.copy_command), "",
               "terminal-window", tasks),
        Action("answer", "Answer…", lambda: navigator.activate(document.selection[0]), "",
               "hand", asks),
        Action("edit-plan", "Edit the run's plan", later(launcher.edit_plan), "Ctrl+E",
               "pencil-simple", plan_is_known),
        Action("leave", "Close the run", controller.leave, "", "x", shown),
        Action("history", "All runs…", later(run_history.browse), "Ctrl+Shift+H",
               "clock-counter-clockwise"),
        Action("report", "Export the run as a report…",
               later(run_history.do_to_latest, run_history.export), "",
               "export", lambda: controller.latest),
        Action("pin-run", "Pin the run…", later(run_history.do_to_latest, run_history.pin), "",
               "push-pin", lambda: controller.latest),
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
            Action(f"show-{name}", f"Show {name}", partial(parts.panels.turn_to, panel, True),
                   f"Ctrl+{number}")
            for number, (name, panel) in enumerate(parts.panels.by_name.items(), 1)
        ),
        Action("sides", "Hide or show the side panels", parts.frame.toggle_sides, "Ctrl+\\",
               "columns"),
        Action("palette", "Any command…", palette.open, "Ctrl+K", "command"),
        Action("quit", "Quit", parts.frame.close, "Ctrl+Q", "sign-out"),
        *parts.steering.actions(),
    ]
    # fmt: on
