"""`windag` with no command: opens the window."""

import os
import sys
from argparse import Namespace

from windag_desktop.cli import printing
from windag_desktop.cli.arguments import options_of
from windag_desktop.errors import Refusal


def open_window(arguments: Namespace) -> int:
    if arguments.version:
        from importlib.metadata import version

        printing.show(f"WinDAG {version('windag-desktop')}")
        return 0
    if arguments.plan and not arguments.plan.exists():
        commands = ", ".join(arguments.commands)
        raise Refusal(f"{arguments.plan} is neither a file nor a command ({commands}).")
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise Refusal("There is no display for the window. `windag run` works without one.")
    from windag_desktop.ui.application import launch

    return launch(arguments.plan, arguments.goal, options_of(arguments))
