"""Draws a plan in a process of its own. A large picture would stall the window for seconds."""

import asyncio
import os
from pathlib import Path

from PySide6.QtWidgets import QApplication

from windag_desktop.errors import WindagError
from windag_desktop.plan.formats.files import dump_plan, parse_text
from windag_desktop.plan.model import Plan
from windag_desktop.processes.child import Child, ChildEnded
from windag_desktop.processes.pipe import Fields, Note, serve
from windag_desktop.ui.widgets import theme


async def save_picture(plan: Plan, path: Path) -> None:
    """As PNG or SVG, by the file's extension, in the window's theme."""
    like_ours = {
        "WINDAG_THEME": "dark" if theme.current.palette is theme.DARK else "light",
        "QT_QPA_PLATFORM": QApplication.platformName(),
    }
    child = Child(__name__, lambda: os.environ | like_ours)
    try:
        text = await asyncio.to_thread(dump_plan, plan)
        result = await child.ask("draw", plan=text, path=os.fsencode(path).hex())
    except ChildEnded as ended:
        raise WindagError(f"Cannot draw {path.name}: the process ended, {ended}") from None
    finally:
        await child.aclose()
    if "refusal" in result:
        raise WindagError(result["refusal"])


def _draw(arguments: Fields, note: Note) -> Fields:
    from windag_desktop.ui.canvas.export import export_image

    export_image(parse_text(arguments["plan"]), Path(os.fsdecode(bytes.fromhex(arguments["path"]))))
    return {}


if __name__ == "__main__":
    theme.install(QApplication(["windag"]))
    serve(_draw)
