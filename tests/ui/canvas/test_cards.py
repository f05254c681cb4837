import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QImage, QPainter, QPixmap, QTextDocumentFragment
from PySide6.QtWidgets import QApplication, QToolTip

from tests.engine.bench import Bench
from tests.ui.canvas import sketch
from tests.ui.canvas.hand import Hand
from windag_desktop.engine import events as ev
from windag_desktop.plan.editing import edits
from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.plan.model import Task
from windag_desktop.ui.canvas import card_content, drawing
from windag_desktop.ui.canvas.card_painter import CardPainter
from windag_desktop.ui.canvas.measures import FAR, NEAR
from windag_desktop.ui.views.table_model import cells_of
from windag_desktop.ui.widgets import theme


def watching(qtbot, bench):
    hand = Hand(qtbot)
    hand.document.show_run(bench.state)
    return hand


def pixels(hand):
    for _ in range(3):  # From the scene to the view to the screen.
        QApplication.processEvents()
    return hand.canvas.screen().grabWindow(hand.canvas.winId()).toImage()


def test_cards_say_what_the_run_knows(qtbot):
    bench = sketch.landing_page()
    hand = watching(qtbot, bench)
    hand.canvas.set_stream("design-page-structure", "writing\x00 the\nheader")

    def says(title):
        return str(hand.face(bench[title].id))

    assert "$0.06\nCompleted · HIGH" in says("Study competitors")
    assert "designer · page-layout\nwriting the header\nRunning" in says("Design page structure")
    assert "after Design page structure" in says("Add navigation")
    assert "split after a failed attempt" in says("Create brand identity")
    assert "Checked" in says("Choose colours")
    assert "2 attempts" in says("Write copy") and "price unknown\nCompleted · LOW" in says(
        "Write copy"
    )
    assert "gate · low confidence\nClick to review\nWaiting for you" in says("Review: Write copy")
    assert "needs 4 inputs" in says("Build the site")


def test_a_waiting_card_and_an_ordering_edge_answer_a_click(qtbot):
    bench = sketch.landing_page()
    hand = watching(qtbot, bench)
    hand.click("study-competitors")
    hand.click(gate := bench["Review: Write copy"].id)
    assert hand.activated == [gate]
    [ordering] = hand.canvas.picture.orderings()
    with qtbot.waitSignal(hand.canvas.ordering_activated) as signal:
        hand.click(ordering.label + QPointF(30, 0))
    assert signal.args[0].files == ("src/Layout.tsx",)


def test_repainting_only_what_changed_leaves_the_same_picture(qtbot):
    bench = Bench(sketch.TASKS, agents=sketch.AGENTS)
    hand = watching(qtbot, bench)
    hand.canvas.minimap.hide()
    seen = [pixels(hand)]
    for step in (
        lambda: hand.document.refresh(bench.finish(sketch.STUDY).changed),
        lambda: hand.canvas.set_stream("write-copy", "Hello"),
        lambda: hand.document.refresh(bench.finish("Design page structure").changed),
        lambda: hand.document.refresh(bench.fail("Write copy").changed),
        lambda: hand.document.show_run(sketch.landing_page().state) or hand.cards,
        lambda: hand.canvas.pan(QPoint(31, -17)),
        lambda: hand.canvas.zoom_to(0.75) or (pixels(hand) and hand.canvas.pan(QPoint(-90, 40))),
        lambda: hand.canvas.pan(QPoint(9, 9)) or hand.canvas.set_stream("write-copy", "Again"),
        lambda: hand.pull("add-navigation", QPoint(900, 700)),
    ):
        step()
        partly = pixels(hand)
        hand.canvas.picture.redraw_all()
        assert differing(partly, pixels(hand)) < 30 < differing(partly, seen[-1])
        seen.append(partly)
    hand.let_go()


def differing(one, other):
    """How many colour values differ by more than smoothing explains."""
    a, b = (np.frombuffer(image.constBits(), np.uint8).astype(int) for image in (one, other))
    return int((abs(a - b) > 60).sum())


def test_a_map_of_a_thousand_items_is_one_card_with_its_progress(qtbot):
    bench = Bench([{"title": "Each", "over": list(range(1000))}])
    if bench["Each"].active:
        bench.machine.handle(ev.Listed(bench["Each"].active.id, tuple(map(str, range(1000)))), 1.0)
    hand = watching(qtbot, bench)
    assert list(hand.cards) == ["each"] and hand.face("each").progress == (0, 0, 1000)
    hand.document.refresh(bench.finish("Each: 0").changed)
    hand.document.refresh(bench.fail("Each: 1").changed)
    assert hand.face("each").progress == (1, 1, 1000)
    hand.click(hand.cards["each"].caret.center())
    assert len(hand.cards) == 1001 and hand.face("each#1").title == "0"


def test_replaced_children_are_dimmed_in_a_frame_that_says_why(qtbot):
    bench = Bench([{"title": "Build", "type": "phase"}])
    hand = watching(qtbot, bench)
    bench.plan("Build", [{"title": "One way"}])
    while not bench["Build"].active:
        bench.fail("One way")
    hand.document.refresh(bench.plan("Build", [{"title": "Another way"}]).changed)
    dimmed = [hand.face(bench[title].id).dimmed for title in ("One way", "Another way")]
    assert (dimmed, hand.face("build").why) == ([True, False], "re-planned")


def test_a_drag_goes_on_while_the_run_grows(qtbot):
    bench = Bench([{"title": "Build", "type": "phase"}, {"title": "Other"}])
    hand = watching(qtbot, bench)
    hand.pull("other", QPoint(200, 650))
    hand.document.refresh(bench.plan("Build", [{"title": "Part"}]).changed)
    qtbot.wait(40)
    assert (hand.at("other") - QPoint(200, 650)).manhattanLength() <= 10
    hand.let_go()
    assert (hand.at("other") - QPoint(200, 650)).manhattanLength() <= 10


def test_new_cards_slide_in(qtbot):
    hand = Hand(qtbot, parse_plan([{"title": "a"}]))
    hand.document.apply("Add", edits.add(hand.document.plan, Task(title="b"))[0])
    card = hand.canvas.picture.diagram.cards["b"]
    assert card.opacity == 0 and card.rect != card.home
    qtbot.waitUntil(lambda: card.opacity == 1 and card.rect == card.home)


def test_problems_marks_and_staleness_show_on_the_card(qtbot):
    hand = Hand(qtbot, parse_plan([{"title": "a", "frozen": "", "breakpoint": True}]))
    hand.canvas.set_stale("a")
    assert (hand.face("a").marks, hand.face("a").pill) == (
        (card_content.FROZEN, card_content.BREAKPOINT),
        card_content.STALE,
    )
    hand.document.apply("Type", edits.update(hand.document.plan, "a", type="command"))
    assert "needs a command" in hand.face("a").detail


def test_a_proposal_is_shown_and_nothing_is_edited_meanwhile(qtbot):
    before = parse_plan([{"title": "a"}, {"title": "b"}])
    after = parse_plan([{"title": "a", "description": "More"}, {"title": "c", "dependsOn": "a"}])
    hand = Hand(qtbot, before)
    hand.canvas.preview(edits.difference(before, after))
    assert {own: hand.face(own).pill.word for own in hand.cards} == {
        "a": "edited",
        "b": "removed",
        "c": "new",
    }
    hand.drag("a", QPoint(50, 50))
    hand.press("Del")
    hand.canvas.preview(None)
    assert hand.document.plan is before and list(hand.cards) == ["a", "b"]


def test_a_tooltip_shows_markup_as_text(qtbot):
    title = '<img src="x"><b>Bold</b> &amp;'
    hand = Hand(qtbot, parse_plan([{"id": "a", "title": title}]))
    QApplication.sendEvent(hand.view, QHelpEvent(QEvent.Type.ToolTip, hand.at("a"), hand.at("a")))
    assert QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText().startswith(title)
    QToolTip.hideText()


def test_the_theme_follows_the_system_unless_it_is_forced(qtbot, qapp, monkeypatch):
    monkeypatch.delenv("WINDAG_THEME", raising=False)
    theme.install(qapp)
    hand = Hand(qtbot)
    for forced, scheme, palette in (
        ("", Qt.ColorScheme.Dark, theme.DARK),
        ("dark", Qt.ColorScheme.Light, theme.DARK),
        ("", Qt.ColorScheme.Light, theme.LIGHT),
    ):
        monkeypatch.setenv("WINDAG_THEME", forced)
        theme.install(qapp)
        qapp.styleHints().colorSchemeChanged.emit(scheme)
        assert palette.canvas in {pixels(hand).pixelColor(x, 200).name() for x in (200, 201)}
        assert palette.panel in qapp.styleSheet()


def test_every_look_and_action_has_an_icon(qtbot):
    looks = (*theme.STATUS.values(), *theme.CONFIDENCE.values(), *theme.TASK_TYPE.values())
    icons = [theme.icon(look.icon, look.tone) for look in looks]
    icons += [action.icon() for action in Hand(qtbot).canvas.commands]
    assert all(any(icon.pixmap(16).toImage().constBits()) for icon in (*icons, theme.app_icon()))


@pytest.mark.parametrize("scale", [1, 1.37, 2])
def test_a_stamped_card_looks_like_one_that_is_drawn(qtbot, scale):
    hand = watching(qtbot, sketch.landing_page())
    scene = hand.canvas.picture

    def picture(device, card):
        device.fill(theme.colour("canvas"))
        with QPainter(device) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(scale, scale)
            painter.translate(QPointF(6, 1) - card.rect.topLeft())
            CardPainter(painter, brief=False).card(card, scene.face(card))
        image = device.toImage() if isinstance(device, QPixmap) else device
        image = image.convertToFormat(QImage.Format.Format_RGB32)
        return np.frombuffer(image.constBits(), np.uint8).astype(int)

    cards = [card for card in scene.diagram.cards.values() if not card.is_frame]
    assert len(cards) > 5
    for card in cards:
        stamped = picture(QPixmap(440, 220), card)
        drawn = picture(QImage(440, 220, QImage.Format.Format_RGB32), card)
        assert np.mean(abs(stamped - drawn) > 40) < 0.002, card.id


def words_painted(hand, monkeypatch):
    words, write = [], drawing.write
    monkeypatch.setattr(
        drawing, "write", lambda p, text, *a, **k: words.append(text) or write(p, text, *a, **k)
    )
    hand.canvas.picture.redraw_all()
    pixels(hand)
    return words


def test_from_afar_what_needs_attention_is_named(qtbot, monkeypatch):
    hand = watching(qtbot, sketch.landing_page())
    hand.canvas.resize(420, 400)
    hand.press("1")
    qtbot.waitUntil(lambda: hand.canvas.zoom < FAR)
    assert {"LOW · Write copy", "Design page structure"} <= {*words_painted(hand, monkeypatch)}


def test_a_condition_stands_on_its_wire_at_half_size_too(qtbot, monkeypatch):
    when = {"task": "Sort", "field": "kind", "is": "bug"}
    hand = Hand(qtbot, parse_plan([{"title": "Sort"}, {"title": "Fix", "when": when}]))
    hand.canvas.resize(340, 400)
    hand.press("1")
    qtbot.waitUntil(lambda: FAR < hand.canvas.zoom < NEAR)
    text, rect = hand.canvas.picture._condition(hand.cards["fix"])
    assert text in words_painted(hand, monkeypatch)
    assert (
        hand.cards["sort"].rect.right() < rect.left() < rect.right() < hand.cards["fix"].rect.left()
    )


def test_a_click_just_after_the_graph_has_moved_is_for_the_card_that_was_there(qtbot, monkeypatch):
    monkeypatch.setattr("windag_desktop.ui.canvas.pointer._SECONDS_TO_REACT", 60)
    bench = Bench([{"title": "A", "type": "composite"}, {"title": "B", "dependsOn": "A"}])
    hand = watching(qtbot, bench)
    hand.hover(aim := hand.at("b"))
    qtbot.waitUntil(lambda: hand.canvas.cursor_at is not None)
    bench.fail("A")
    bench.plan("A", [{"title": "One"}, {"title": "Two", "dependsOn": "One"}])
    hand.document.refresh(list(bench.state.nodes.values()))
    qtbot.waitUntil(lambda: len(hand.cards) == 4)
    assert not hand.cards["b"].rect.contains(hand.canvas.mapToScene(aim))
    hand.click(aim)
    assert hand.document.selection == ("b",)


def test_a_proposal_comes_into_view(qtbot):
    plan = parse_plan([{"title": "A"}])
    hand = Hand(qtbot, plan)
    hand.drag("a", hand.at("a") + QPoint(600, 0), Qt.MouseButton.MiddleButton)
    after = parse_plan([{"title": "A"}, {"title": "B", "dependsOn": "A"}])
    hand.canvas.preview(edits.difference(plan, after))
    qtbot.waitUntil(lambda: "b" in hand.cards and hand.view.rect().contains(hand.at("b>")))


def test_a_card_and_a_row_say_how_the_samples_voted_and_which_model_answered(qtbot):
    bench = Bench([{"title": "Each", "over": ["x"], "samples": 3, "escalate": True}])
    bench.send(ev.Listed(bench["Each"].active.id, ("x",)))
    (item,) = bench["Each"].children
    bench.send(ev.AttemptSucceeded(item.active.id, ev.Result("a", votes=(2, 2), model="maker/big")))
    assert card_content.running_face(item).detail.startswith("2 of 2 agree · big")
    assert cells_of(item)["Answered by"].text == "2 of 2 agree · big"
