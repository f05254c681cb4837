import gc

import pytest
from PySide6.QtWidgets import QApplication

from windag_desktop.ui.qt.loop import new_loop


@pytest.fixture(autouse=True, scope="module")
def garbage_is_collected_on_this_thread():
    """As in the app. Qt crashes when one of its objects is collected on another thread."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    yield
    gc.collect()
    gc.set_threshold(*thresholds)


def _window_loop():
    if QApplication.instance() is None:
        _window_loop.app = QApplication([])
    QApplication.instance().setQuitOnLastWindowClosed(False)
    return new_loop()


def pytest_asyncio_loop_factories(config, item):
    """Async tests here run on the loop that the window runs on."""
    return {"qasync": _window_loop}
