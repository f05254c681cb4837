"""Draws a plan in a process of its own. A large picture would stall the window for seconds."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from windag_desktop.errors import WindagError
from windag_desktop.plan.formats.files import dump_plan, parse_text
from windag_desktop.plan.model import Plan
from windag_desktop.ui.widgets import theme

_REFUSED = 2


async def save_picture(plan: Plan, path: Path) -> None:
    """As PNG or SVG, by the file's extension, in the window's theme."""
    like_ours = {
        "WINDAG_THEME": "dark" if theme.current.palette is theme.DARK else "light",
        "QT_QPA_PLATFORM": QApplication.platformName(),
    }
    # -P keeps the current folder, which may be anybody's, off the import path.
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    text = await asyncio.to_thread(dump_plan, plan)
    ended = await asyncio.to_thread(
        subprocess.run,
        command,
        input=text.encode(),
        capture_output=True,
        env=os.environ | like_ours,
    )
    if ended.returncode == _REFUSED:
        raise WindagError(ended.stdout.decode())
    if ended.returncode:
        raise WindagError(
            f"Cannot draw {path.name}. {ended.stderr.decode(errors='replace')[-500:]}"
        )


def _draw() -> None:
    from windag_desktop.ui.canvas.export import export_image

    theme.install(QApplication(["windag"]))
    try:
        export_image(parse_text(sys.stdin.buffer.read().decode()), Path(sys.argv[1]))
    except WindagError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _draw()
