import json

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt
from PySide6.QtGui import (
    QDragEnterEvent,
    QDropEvent,
    QKeySequence,
    QNativeGestureEvent,
    QPointingDevice,
    QWheelEvent,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit

from tests.ui.canvas.hand import LEFT, NONE, SHIFT, Hand
from windag_desktop.plan.editing import edits, grouping
from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.ui.canvas.view import TASK_MIME
from windag_desktop.ui.widgets.palette import CommandPalette

DIAMOND = parse_plan(
    [
        {"title": "a"},
        {"title": "b", "dependsOn": "a"},
        {"title": "c", "dependsOn": "a", "description": "A needle"},
        {"title": "d", "dependsOn": ["b", "c"]},
    ]
)
EDGES = {"a>b", "a>c", "b>d", "c>d"}
BLANK = QPoint(700, 120)
UNDO, REDO = QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo


@pytest.fixture
def hand(qtbot):
    return Hand(qtbot, DIAMOND)


def wheel(hand, at, angle, pixels=QPoint(), phase=Qt.ScrollPhase.NoScrollPhase):  # noqa: B008
    event = QWheelEvent(
        at, hand.view.mapToGlobal(at), pixels, angle, Qt.MouseButton.NoButton, NONE, phase, False
    )
    QApplication.sendEvent(hand.view, event)


def drop(hand, target, data, kind=TASK_MIME):
    mime = QMimeData()
    mime.setData(kind, data.encode())
    details = (QPointF(hand.at(target)), Qt.DropAction.CopyAction, mime, LEFT, NONE)
    QApplication.sendEvent(hand.view, entering := QDragEnterEvent(*details))
    if entering.isAccepted():
        QApplication.sendEvent(hand.view, QDropEvent(*details))
    return entering.isAccepted()


def on_wire(hand, edge, part=0.6):
    [wire] = [wire for wire in hand.canvas.picture.diagram.wires if wire.edge == edge]
    return wire.path.pointAtPercent(part)


def test_middle_drag_space_drag_and_two_fingers_pan_even_over_a_card(hand):
    start, step = hand.at("a"), QPoint(60, 40)
    hand.drag("a", start + step, Qt.MouseButton.MiddleButton)
    QTest.keyPress(hand.canvas, Qt.Key.Key_Space)
    hand.drag("a", hand.at("a") + step)
    QTest.keyRelease(hand.canvas, Qt.Key.Key_Space)
    wheel(hand, hand.at("a"), step, step, Qt.ScrollPhase.ScrollUpdate)
    assert hand.at("a") == start + step * 3
    assert hand.document.plan is DIAMOND


def test_the_wheel_and_a_pinch_zoom_at_the_cursor_and_keys_reset_and_fit(hand):
    spot = hand.at("d")
    wheel(hand, spot, QPoint(0, 360))
    zoomed = hand.canvas.zoom
    pinch = Qt.NativeGestureType.ZoomNativeGesture
    device = QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(
        hand.view, QNativeGestureEvent(pinch, device, 2, spot, spot, spot, 0.5, QPointF())
    )
    assert 1 < zoomed < hand.canvas.zoom
    assert (hand.at("d") - spot).manhattanLength() <= 3
    assert not hand.canvas.in_view.contains(hand.cards["a"].rect)
    hand.press("1")
    assert hand.canvas.in_view.contains(hand.canvas.picture.diagram.bounds)
    hand.press("-", "-", "0")
    assert hand.canvas.zoom == 1


def test_a_double_click_adds_a_task_there_and_typing_names_it(hand):
    before = hand.places
    hand.double_click(BLANK)
    hand.type("Note 1 - once")  # These letters are shortcuts too.
    assert hand.document.selected.title == "Note 1 - once"
    assert (hand.at("note-1-once") - BLANK).manhattanLength() <= 10
    assert all(hand.places[k] == p for k, p in before.items())
    hand.press(UNDO)
    assert hand.document.plan == DIAMOND


def test_a_pipeline_can_be_typed_without_the_mouse(qtbot):
    hand = Hand(qtbot)
    hand.press("N")
    hand.type("Research", then="Tab")
    hand.type("Write", then="Tab")
    hand.type("Never mind", then="Escape")
    assert hand.edges == {"research>write"}
    assert list(hand.document.tasks) == ["research", "write"]
    assert hand.cards["research"].outlet.y() == hand.cards["write"].inlet.y()


def test_a_right_click_adds_a_task_of_any_type(hand):
    hand.choose(hand.menu(BLANK), "Add a gate")
    hand.click(QPoint(100, 100))  # Clicking away keeps it.
    assert hand.document.tasks["new-gate"].type == "gate"


def test_a_dropped_task_is_added_and_a_dropped_agent_is_assigned(hand):
    drop(hand, BLANK, json.dumps({"type": "command", "command": "make"}))
    hand.type("Build")
    drop(hand, "b", json.dumps({"assignee": "coder"}))
    assert (hand.document.tasks["build"].command, hand.document.tasks["b"].assignee) == (
        "make",
        "coder",
    )


@pytest.mark.parametrize("data", ["{", "7", '{"type": "nonsense"}', '{"colour": 1}'])
def test_a_drop_that_is_no_task_is_refused(hand, data):
    drop(hand, BLANK, data)
    assert "not a task" in hand.refusals[0]
    assert not drop(hand, BLANK, "file:///plan.json", "text/uri-list")


def test_a_wire_is_drawn_from_either_port_to_a_port_or_a_card(hand):
    hand.drag("a>", "d")
    hand.drag(">c", "b>")
    assert hand.edges == EDGES | {"a>d", "b>c"}


def test_a_wire_that_would_make_a_cycle_offers_a_loop_during_the_drag(hand):
    hand.pull("d>", "a")
    gesture = hand.canvas.pointer.gesture
    assert not gesture.refused and gesture.hint == "Repeat from a until d says ok"
    hand.let_go()
    assert hand.canvas.document.selected.repeat.until[0].task == "d"


def test_a_new_wire_dropped_on_empty_canvas_makes_a_connected_task(hand):
    hand.drag("b>", BLANK + QPoint(300, 0))
    hand.type("e")
    assert hand.edges == EDGES | {"b>e"}


def test_an_existing_wire_is_moved_or_dropped_or_deleted(hand):
    hand.drag(on_wire(hand, ("a", "b")), "d")
    assert hand.edges == EDGES - {"a>b"} | {"a>d"}
    hand.press(UNDO)
    hand.canvas.picture.settle()
    hand.drag(on_wire(hand, ("b", "d")), BLANK)
    hand.canvas.picture.settle()
    hand.click(on_wire(hand, ("c", "d")))
    hand.press("Del")
    assert hand.edges == {"a>b", "a>c"}


def test_click_shift_click_a_box_and_select_all(hand):
    hand.click("a")
    hand.click("d", SHIFT)
    hand.click("b", SHIFT)
    hand.click("a", SHIFT)
    assert hand.document.selection == ("d", "b")
    hand.drag(BLANK, hand.at("c") + QPoint(20, 120))
    assert hand.document.selection == ("b", "c")
    hand.press("Ctrl+A")
    assert len(hand.document.selection) == 4
    hand.click(BLANK)
    assert hand.document.selection == ()


def test_arrows_walk_the_graph_and_keys_connect_move_and_activate(hand):
    visited = []
    for key in ("Right", "Right", "Down", "Right", "Left"):
        hand.press(key)
        visited += hand.document.selection
    assert visited == ["a", "b", "c", "d", "b"]
    hand.press("Shift+Down", "C")
    assert hand.edges == EDGES | {"b>c"}
    hand.press("Shift+C")
    assert hand.edges == EDGES
    before = hand.places["b"]
    hand.press("Alt+Up", "Return")
    assert (hand.places["b"] - before, hand.activated) == (QPointF(0, -16), ["c"])


def test_a_drag_moves_the_selection_and_nothing_else(hand):
    before = hand.places
    hand.click("b")
    hand.click("d", SHIFT)
    hand.drag("b", hand.at("b") + QPoint(40, -80))
    moved = {own: place - before[own] for own, place in hand.places.items() if place != before[own]}
    assert moved == {"b": QPointF(40, -80), "d": QPointF(40, -80)}
    placed = hand.places
    hand.drag("b>", "c")
    assert hand.places == placed


@pytest.mark.parametrize("start", ["b", "b>", QPoint(100, 700)])
def test_escape_cancels_a_drag(hand, start):
    before = hand.places
    hand.pull(start, "c")
    hand.press("Escape")
    hand.let_go()
    assert (hand.document.plan, hand.places) == (DIAMOND, before)
    assert "c" not in hand.document.selection


def test_tasks_are_copied_to_another_window_at_its_cursor(qtbot, hand):
    hand.click("a")
    hand.click("b", SHIFT)
    hand.press("Ctrl+C")
    assert [t["title"] for t in json.loads(QApplication.clipboard().text())["tasks"]] == ["a", "b"]
    other = Hand(qtbot, DIAMOND)
    other.hover(QPoint(200, 80))
    other.press("Ctrl+V")
    assert other.edges == EDGES | {"a-2>b-2"}
    assert other.document.selection == ("a-2", "b-2")
    corner = QPointF(other.places["a-2"].x(), other.places["b-2"].y())
    assert (other.at(corner) - QPoint(200, 80)).manhattanLength() <= 10


def test_pasting_takes_any_plan_text_and_refuses_other_text(hand):
    QApplication.clipboard().setText('[{"title": "x"}, {"title": "y", "dependsOn": "x"}]')
    hand.hover(BLANK)
    hand.press("Ctrl+V")
    assert hand.cards["x"].rect.right() < hand.cards["y"].rect.left()
    QApplication.clipboard().setText("Dear Sir")
    hand.press("Ctrl+V")
    assert "does not hold tasks" in hand.refusals[0]


def test_a_duplicate_covers_nothing(hand):
    hand.click("b")
    hand.press("Ctrl+D")
    new = hand.cards.pop("b-2")
    assert not any(new.rect.intersects(card.rect) for card in hand.cards.values())
    assert "a>b-2" in hand.edges


def test_group_collapse_expand_and_ungroup(hand):
    hand.drag(BLANK, hand.at("c") + QPoint(20, 120))
    hand.press("Ctrl+G")
    assert hand.edges == {"a>group", "group>d"}
    assert hand.cards["group"].rect.contains(hand.cards["c"].rect)
    hand.click(hand.cards["group"].caret.center())
    assert list(hand.cards) == ["a", "group", "d"]
    hand.press("E")
    assert "b" in hand.cards
    hand.press("Ctrl+Shift+G")
    assert hand.edges == EDGES


def test_placed_cards_stay_put_when_they_are_grouped_and_ungrouped(hand):
    hand.drag("d", hand.at("d") + QPoint(320, 0))
    before = hand.places
    hand.drag(BLANK, hand.at("c") + QPoint(20, 120))
    hand.press("Ctrl+G")
    assert all(hand.places[own] == place for own, place in before.items())
    hand.press("Ctrl+Shift+G")
    assert hand.places == before


def test_a_card_is_dragged_into_a_group_and_out_again(qtbot):
    hand = Hand(qtbot, grouping.group(DIAMOND, "b")[0])
    hand.pull("c", hand.cards["group"].rect.bottomRight() - QPointF(10, 10))
    assert hand.canvas.pointer.gesture.hint == "Move into Group"
    hand.let_go()
    assert (hand.cards["c"].parent, hand.edges) == ("group", {"a>group", "group>d"})
    hand.drag("c", QPoint(700, 700))
    assert (hand.cards["c"].parent, hand.edges) == ("", {"a>group", "group>d", "a>c", "c>d"})
    assert (hand.at("c") - QPoint(700, 700)).manhattanLength() <= 10


def test_a_wire_to_a_card_in_a_frame_ends_at_the_frame(qtbot):
    hand = Hand(qtbot, grouping.group(DIAMOND, "b")[0])
    hand.drag("c>", "b")
    assert "c>group" in hand.edges


def test_tidy_is_one_undo_step(hand):
    automatic = hand.places
    hand.drag("a", BLANK)
    hand.drag("d", QPoint(200, 700))
    messy = hand.places
    hand.press("Shift+Alt+T")
    assert hand.places == automatic
    hand.press(UNDO)
    assert hand.places == messy


def test_find_goes_to_a_match_even_inside_a_collapsed_group(qtbot):
    hand = Hand(qtbot, edits.collapse(grouping.group(DIAMOND, "c")[0], ["group"]))
    hand.canvas.pan(QPoint(5000, 0))
    hand.canvas.find_bar.open()
    hand.type("NEEDLE")
    assert (hand.document.selection, hand.canvas.find_bar.count.text()) == (("c",), "1 of 1")
    assert hand.canvas.in_view.contains(hand.cards["c"].rect)
    hand.press("Escape")
    assert hand.canvas.hasFocus() and not hand.canvas.find_bar.isVisible()


def test_rename_delete_undo_and_redo(hand):
    hand.click("b")
    hand.press("F2")
    hand.type("C")
    assert "Another task" in hand.refusals[0]
    hand.press("F2")
    hand.type("Bee")
    hand.press("Del")
    assert hand.edges == {"a>c", "c>d"}
    hand.press(UNDO, UNDO, REDO)
    assert (hand.face("b").title, hand.edges) == ("Bee", EDGES)


def test_a_double_click_activates_and_the_window_can_add_to_a_cards_menu(hand):
    chosen = []
    hand.canvas.card_menu_opening.connect(
        lambda menu, own: menu.addAction("Run from here", lambda: chosen.append(own))
    )
    hand.double_click("b")
    hand.choose(hand.menu("c"), "Run from here")
    assert (hand.activated, chosen) == (["b"], ["c"])


def test_a_click_on_the_minimap_goes_there(hand):
    hand.canvas.zoom_to(3)
    QTest.mouseClick(hand.canvas.minimap, LEFT, NONE, QPoint(115, 52))
    assert hand.canvas.in_view.contains(hand.cards["d"].rect.center())
    assert not hand.canvas.in_view.intersects(hand.cards["a"].rect)


def test_a_drag_past_the_edge_takes_the_view_along(qtbot, hand):
    hand.pull("d", QPoint(1410, 400))
    edge = hand.canvas.in_view.right()
    qtbot.waitUntil(lambda: hand.canvas.in_view.right() > edge + 100)
    hand.let_go()
    assert hand.cards["d"].rect.center().x() > edge + 90


def test_the_palette_runs_the_best_match_among_the_enabled_commands(hand):
    palette = CommandPalette(hand.canvas, lambda: hand.canvas.commands)
    palette.open()
    QTest.keyClicks(palette.field, "dupl")
    assert palette.rows.count() == 0
    hand.press("Escape")
    hand.document.select("b")
    palette.open()
    QTest.keyClicks(palette.field, "dpl")
    hand.press("Return")
    assert "b-2" in hand.document.tasks and not palette.isVisible()


def test_controls_have_accessible_names_and_the_selection_is_described(hand):
    controls = hand.canvas.findChildren(QLineEdit) + hand.canvas.findChildren(QAbstractButton)
    own = [c for c in controls if not isinstance(c.parent(), QLineEdit)]
    assert all(widget.accessibleName() for widget in (hand.canvas, hand.canvas.minimap, *own))
    hand.click("c")
    assert "A needle" in hand.canvas.accessibleDescription()


def test_the_minimap_is_hidden_while_all_is_in_view_and_never_covers_the_selection(hand):
    canvas, minimap = hand.canvas, hand.canvas.minimap
    assert minimap.isHidden()
    canvas.zoom_to(3)
    assert minimap.isVisible()
    canvas.pan(minimap.geometry().center() - hand.at("d"))
    hand.document.select(["d"])
    assert minimap.isHidden()


async def test_a_large_paste_comes_a_moment_later_and_overwrites_no_edit(hand):
    QApplication.clipboard().setText(
        json.dumps([{"title": f"T{n}", "description": "Words. " * 30} for n in range(300)])
    )
    editor = hand.canvas.editor
    editor.paste(QPointF(0, 2000))
    assert len(hand.document.tasks) == 4
    editor.rename("a", "First")
    editor.clipboard.finish()
    assert len(hand.document.tasks) == 4 and "Paste again" in hand.refusals[0]
    editor.paste(QPointF(0, 2000))
    editor.clipboard.finish()
    assert len(hand.document.selection) == 300 and hand.document.tasks["a"].title == "First"


def test_a_task_from_the_sidebar_lands_inside_the_group_that_it_is_dropped_on(qtbot):
    hand = Hand(qtbot, grouping.group(DIAMOND, "b")[0])
    drop(hand, hand.cards["group"].rect.bottomRight() - QPointF(10, 10), '{"type": "gate"}')
    hand.type("Sign")
    assert [task.title for task in hand.document.tasks["group"].tasks] == ["b", "Sign"]
