"""Colours, fonts and icons, in light and dark."""

import html
import json
import os
from dataclasses import asdict, dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QIcon,
    QIconEngine,
    QPainter,
    QPainterPath,
    QPalette,
    QPixmap,
)
from PySide6.QtWidgets import QApplication

from windag_desktop.engine.enums import Confidence, Status
from windag_desktop.plan.task_types import TaskType
from windag_desktop.storage import RESOURCES, read_text

ICONS = RESOURCES / "icons"
_EM = 256
"""The size at which icons' outlines are taken."""


@dataclass(frozen=True, slots=True)
class Palette:
    """The theme's colours. A field's name is a *tone*, which `colour` and `icon` take."""

    canvas: str
    panel: str
    raised: str
    field: str
    hover: str
    selection: str
    border: str
    outline: str
    wire: str
    text: str
    soft: str
    muted: str
    faint: str
    accent: str
    primary: str
    primary_hover: str
    white: str
    green: str
    blue: str
    amber: str
    red: str


# fmt: off
DARK = Palette(
    canvas="#0f1116", panel="#161920", raised="#1d212b", field="#0f1116", hover="#252a36",
    selection="#2a3050", border="#2a2f3c", outline="#3a4152", wire="#565e72",
    text="#e8eaf0", soft="#c3c8d4", muted="#98a0b3", faint="#778095",
    accent="#7c8cff", primary="#5865e8", primary_hover="#6673f2", white="#ffffff",
    green="#3ecf8e", blue="#58a6ff", amber="#f5b84b", red="#f4706f",
)
LIGHT = Palette(
    canvas="#f3f4f7", panel="#fbfbfd", raised="#ffffff", field="#ffffff", hover="#eef0f4",
    selection="#e3e6fd", border="#e0e3ea", outline="#c8cdd9", wire="#a3aabb",
    text="#191c24", soft="#3c4252", muted="#5d6577", faint="#788092",
    accent="#5058dc", primary="#5560e4", primary_hover="#4852d2", white="#ffffff",
    green="#0f8050", blue="#1c6ad0", amber="#a26200", red="#cb3438",
)
# fmt: on


@dataclass(frozen=True, slots=True)
class Look:
    """How something is shown: never by colour alone."""

    tone: str
    icon: str
    word: str


STATUS = {
    Status.PENDING: Look("faint", "circle", "Pending"),
    Status.READY: Look("muted", "circle-dashed", "Ready"),
    Status.RUNNING: Look("blue", "clock-clockwise", "Running"),
    Status.WAITING: Look("amber", "hand-fill", "Waiting for you"),
    Status.COMPLETED: Look("green", "check-circle-fill", "Completed"),
    Status.FAILED: Look("red", "x-circle-fill", "Failed"),
    Status.BLOCKED: Look("red", "prohibit", "Blocked"),
    Status.SKIPPED: Look("faint", "skip-forward", "Skipped"),
    Status.CANCELLED: Look("muted", "stop-circle", "Cancelled"),
}
CONFIDENCE = {
    Confidence.HIGH: Look("green", "cell-signal-full", "HIGH"),
    Confidence.MEDIUM: Look("amber", "cell-signal-medium", "MEDIUM"),
    Confidence.LOW: Look("red", "cell-signal-low", "LOW"),
    None: Look("faint", "cell-signal-none", "unrated"),
}
TASK_TYPE = {
    TaskType.ATOMIC: Look("muted", "circle", "Task"),
    TaskType.COMPOSITE: Look("muted", "tree-structure", "Composite"),
    TaskType.PHASE: Look("accent", "flag", "Phase"),
    TaskType.GROUP: Look("muted", "squares-four", "Group"),
    TaskType.MAP: Look("blue", "list-bullets", "Map"),
    TaskType.GATE: Look("amber", "hand", "Gate"),
    TaskType.COMMAND: Look("green", "terminal-window", "Command"),
    TaskType.TOOL: Look("green", "wrench", "Tool"),
}


class _Current(QObject):
    changed = Signal()
    palette = LIGHT
    choice = ""
    installed = False


current = _Current()
"""Whatever paints itself connects to `current.changed`."""


def install(app: QApplication, choice: str = "") -> None:
    """Style the app as WINDAG_THEME or `choice` says, or else as the system is from now on."""
    if not current.installed:
        current.installed = True
        app.setStyle("Fusion")
        app.setFont(font())
        app.setWindowIcon(app_icon())
        app.styleHints().colorSchemeChanged.connect(lambda scheme: _follow(app, scheme))
    choose(app, os.environ.get("WINDAG_THEME", "").lower() or choice)


def choose(app: QApplication, name: str) -> None:
    """Use the theme "light" or "dark", or with any other name the system's."""
    current.choice = name
    _follow(app, app.styleHints().colorScheme())


def _follow(app: QApplication, scheme: Qt.ColorScheme) -> None:
    system = DARK if scheme is Qt.ColorScheme.Dark else LIGHT
    palette = {"light": LIGHT, "dark": DARK}.get(current.choice, system)
    if palette is current.palette and app.styleSheet():
        return
    current.palette = palette
    app.setPalette(_widget_palette())
    sheet = Template(read_text(Path(__file__).with_suffix(".qss")))
    app.setStyleSheet(sheet.substitute(asdict(palette), icons=ICONS.as_posix()))
    current.changed.emit()


def _widget_palette() -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(colour("raised"), colour("panel"))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)
    for tone, roles in {
        "text": texts,
        "field": (role.Base,),
        "raised": (role.AlternateBase, role.ToolTipBase),
        "faint": (role.PlaceholderText,),
        "selection": (role.Highlight,),
        "accent": (role.Link, role.LinkVisited, role.Accent),
    }.items():
        for each in roles:
            palette.setColor(each, colour(tone))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, colour("faint"))
    return palette


def colour(tone: str, alpha: float = 1.0) -> QColor:
    result = QColor(getattr(current.palette, tone))
    result.setAlphaF(alpha)
    return result


def tint(base: str, tone: str, amount: float) -> QColor:
    """An opaque colour, that far from `base` towards `tone`."""
    a, b = colour(base), colour(tone)
    pairs = ((a.red(), b.red()), (a.green(), b.green()), (a.blue(), b.blue()))
    red, green, blue = (round(start + (end - start) * amount) for start, end in pairs)
    return QColor(red, green, blue)


@cache
def font(pixels: int = 13, weight: int = 400, *, mono: bool = False) -> QFont:
    """Inter where it is installed, else the system's. The value is shared: do not change it."""
    system = QFontDatabase.SystemFont
    result = QFontDatabase.systemFont(system.FixedFont if mono else system.GeneralFont)
    if not mono and QFontDatabase.hasFamily("Inter"):
        result.setFamily("Inter")
    result.setPixelSize(pixels)
    result.setWeight(QFont.Weight(weight))
    # Unhinted text keeps its width at every zoom.
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return result


def tooltip(text: str) -> str:
    """Text for a tooltip, which Qt would otherwise take for HTML if it looked like some."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def app_icon() -> QIcon:
    return QIcon(str(ICONS / "windag.svg"))


def icon(name: str, colour: str = "muted") -> QIcon:
    """A Phosphor icon, such as "play" or "play-fill", in a tone. It follows the theme."""
    if name not in _phosphor()[1]:  # Or the mistake would show only once it is painted.
        raise LookupError(f'There is no icon "{name}".')
    return QIcon(_Icon(name, colour))


def draw_icon(painter: QPainter, name: str, box: QRectF, ink: QColor) -> None:
    side = min(box.width(), box.height())
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(box.center())
    painter.scale(side / _EM, side / _EM)
    painter.fillPath(_outline(name), ink)
    painter.restore()


@cache
def _phosphor() -> tuple[QFont, dict[str, str]]:
    """One font of qtawesome's. Importing the package would load a dozen, and qtpy."""
    spec = find_spec("qtawesome")
    assert spec and spec.origin
    fonts = Path(spec.origin).with_name("fonts")
    number = QFontDatabase.addApplicationFont(str(next(fonts.glob("phosphor*.ttf"))))
    glyphs = QFont(QFontDatabase.applicationFontFamilies(number)[0])
    glyphs.setPixelSize(_EM)
    return glyphs, json.loads(read_text(next(fonts.glob("phosphor-charmap*.json"))))


@cache
def _outline(name: str) -> QPainterPath:
    """The icon's shape, in a square around the origin."""
    glyphs, codes = _phosphor()
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)
    path.addText(-_EM / 2, _EM / 2, glyphs, chr(int(codes[name], 16)))
    return path


class _Icon(QIconEngine):
    """Draws only when shown, so it is sharp at any scale."""

    def __init__(self, name: str, tone: str) -> None:
        super().__init__()
        self._name, self._tone = name, tone

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        ink = colour("faint", 0.6) if mode is QIcon.Mode.Disabled else colour(self._tone)
        draw_icon(painter, self._name, QRectF(rect), ink)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        result = QPixmap(size)
        result.fill(Qt.GlobalColor.transparent)
        with QPainter(result) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return result

    def clone(self) -> "_Icon":
        return _Icon(self._name, self._tone)
