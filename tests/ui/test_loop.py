import asyncio
import time

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from windag_desktop.ui.qt.time_slices import PaintInTurn

pytestmark = pytest.mark.asyncio


async def test_qt_has_turns_during_a_burst_and_callbacks_keep_their_order():
    order, loop = [], asyncio.get_running_loop()

    def slow(number):
        time.sleep(0.005)
        order.append(number)

    (beat := QTimer(interval=1)).timeout.connect(lambda: order.append("Qt"))
    beat.start()
    handles = [loop.call_soon(slow, number) for number in range(10)]
    handles[4].cancel()
    await asyncio.sleep(0)
    beat.stop()
    assert [each for each in order if each != "Qt"] == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert "Qt" in order[order.index(0) : order.index(9)]


async def test_input_gets_in_between_some_work_and_the_painting_that_it_calls_for(qtbot):
    order = []

    class Window(QWidget):
        def paintEvent(self, event):
            order.append("paint")

    qtbot.addWidget(window := Window())
    PaintInTurn(window)
    window.show()
    await asyncio.sleep(0.05)

    def work():
        order.clear()
        window.update()
        beat.start()
        time.sleep(0.005)

    (beat := QTimer(interval=1, singleShot=True)).timeout.connect(lambda: order.append("input"))
    QTimer.singleShot(0, work)
    while len(order) < 2 or "input" not in order:
        await asyncio.sleep(0.01)
    assert order == ["input", "paint"]
