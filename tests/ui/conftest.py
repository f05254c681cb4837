from PySide6.QtWidgets import QApplication

from windag_desktop.ui.loop import new_loop


def _window_loop():
    if QApplication.instance() is None:
        _window_loop.app = QApplication([])
    QApplication.instance().setQuitOnLastWindowClosed(False)
    return new_loop()


def pytest_asyncio_loop_factories(config, item):
    """Async tests here run on the loop that the window runs on."""
    return {"qasync": _window_loop}
