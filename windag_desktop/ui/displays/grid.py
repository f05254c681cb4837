"""The look that every table of rows shares."""

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QTableView


def grid(name: str, model: QAbstractTableModel) -> QTableView:
    view = QTableView(wordWrap=False, showGrid=False, cornerButtonEnabled=False)
    view.setAccessibleName(name)
    view.setModel(model)
    view.setTabKeyNavigation(False)
    view.setHorizontalScrollMode(view.ScrollMode.ScrollPerPixel)
    view.verticalHeader().setDefaultSectionSize(34)
    header = view.horizontalHeader()
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    header.setHighlightSections(False)
    return view
