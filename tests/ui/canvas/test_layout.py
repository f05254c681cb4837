import os
import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage

from windag_desktop.errors import Refusal
from windag_desktop.plan.editing import edits
from windag_desktop.plan.formats.files import load_plan, parse_plan
from windag_desktop.plan.graph import wave_numbers
from windag_desktop.plan.model import Task
from windag_desktop.ui.canvas.arrangement import arrange, pinned
from windag_desktop.ui.canvas.export import MAX_PIXELS, MAX_SIDE, export_image


def assert_no_overlaps(diagram):
    cards = sorted(diagram.cards.values(), key=lambda card: card.rect.top())
    for index, card in enumerate(cards):
        assert not card.parent or diagram.cards[card.parent].rect.contains(card.rect)
        for other in cards[index + 1 :]:
            if other.rect.top() >= card.rect.bottom():
                break
            assert other.parent != card.parent or not other.rect.intersects(card.rect)


def nested(rng, prefix="t", depth=0):
    names = [f"{prefix}{n}" for n in range(rng.randint(1, 7))]
    return [
        {
            "title": name,
            "dependsOn": [other for other in names[:n] if rng.random() < 0.3],
            "tasks": nested(rng, name, depth + 1) if depth < 2 and rng.random() < 0.3 else [],
        }
        for n, name in enumerate(names)
    ]


def test_real_workflows_lay_out_by_wave_without_overlaps(outside_data):
    paths = sorted((outside_data / "workflows").glob("*.json"))
    assert len(paths) == 10
    for path in paths:
        plan = load_plan(path)
        diagram = arrange(plan)
        assert_no_overlaps(diagram)
        assert len(diagram.wave_lefts) == max(wave_numbers(plan.tasks).values()) + 1
        assert all(wire.line.dx() > 0 for wire in diagram.wires)


@pytest.mark.parametrize("seed", range(30))
def test_frames_cover_nothing_whether_laid_out_or_opened_among_placed_cards(seed):
    plan = parse_plan(nested(random.Random(seed)))
    assert_no_overlaps(arrange(plan))
    ids = list(arrange(plan).cards)
    closed = edits.collapse(plan, ids)
    placed = pinned(closed, arrange(closed), [""])
    assert_no_overlaps(arrange(edits.collapse(placed, ids, False)))


@pytest.mark.parametrize("newcomers", [3, 80])
def test_newcomers_find_room_and_what_was_placed_stays(newcomers):
    plan = edits.move(parse_plan([{"title": "a"}, {"title": "b"}]), {"a": (0, 0), "b": (270, 9)})
    for _ in range(newcomers):
        plan, _ = edits.add(plan, Task(title="new", depends_on=("a",)))
    diagram = arrange(plan)
    assert_no_overlaps(diagram)
    assert [diagram.cards[own].rect.topLeft() for own in "ab"] == [QPointF(), QPointF(270, 9)]


def test_parallel_tasks_keep_plan_order_and_a_wire_goes_round_a_card():
    tasks = [{"title": "a"}, *({"title": title, "dependsOn": "a"} for title in "bcd")]
    diagram = arrange(parse_plan([*tasks, {"title": "e", "dependsOn": list("abcd")}]))
    assert sorted("dcb", key=lambda own: diagram.cards[own].rect.top()) == list("bcd")
    [long] = [wire for wire in diagram.wires if wire.edge == ("a", "e")]
    points = [long.path.pointAtPercent(step / 100) for step in range(5, 95)]
    assert not any(map(diagram.card_at, points))


def test_a_plan_with_a_cycle_an_unknown_dependency_and_an_absurd_place_is_still_drawn():
    tasks = [
        {"title": "a", "dependsOn": ["b", "a"], "writes": "x.md"},
        {"title": "b", "dependsOn": ["a", "nobody"], "writes": "x.md"},
    ]
    diagram = arrange(parse_plan({"tasks": tasks, "layout": {"a": {"x": 1e300, "y": 0}}}))
    assert len(diagram.wires) == 3 and diagram.bounds.right() < 1e7


def test_an_image_is_exported_with_no_display_and_no_application(tmp_path):
    script = """if True:
        import sys, pathlib
        from windag_desktop.plan.formats.files import parse_plan
        from windag_desktop.ui.canvas.export import export_image
        for name in ("a.png", "a.SVG"):
            export_image(parse_plan([{"title": "<i>R&D\\x07</i>"}]), pathlib.Path(name))
    """
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
    assert QImage(str(tmp_path / "a.png")).width() == 560
    assert "<i>R&D</i>" in "".join(ElementTree.parse(tmp_path / "a.SVG").getroot().itertext())


def test_the_image_of_a_huge_plan_is_bounded(qapp, tmp_path):
    plan = parse_plan([{"title": f"t{n}", "dependsOn": [f"t{n - 1}"][:n]} for n in range(3001)])
    export_image(plan, tmp_path / "a.png")
    export_image(plan, tmp_path / "a.svg")
    image = QImage(str(tmp_path / "a.png"))
    assert 0 < image.width() <= MAX_SIDE and image.width() * image.height() <= MAX_PIXELS
    assert (tmp_path / "a.svg").stat().st_size < 2_000_000
    with pytest.raises(Refusal, match=r"\.png or \.svg"):
        export_image(plan, tmp_path / "a.gif")


def test_a_wire_goes_round_the_cards_inside_a_group_too():
    inner = [
        {"title": "x"},
        {"title": "y", "dependsOn": "x"},
        {"title": "z", "dependsOn": ["x", "y"]},
    ]
    tasks = [{"title": "a"}, {"title": "g", "dependsOn": "a", "tasks": inner}]
    diagram = arrange(parse_plan([*tasks, {"title": "e", "dependsOn": ["a", "g"]}]))
    cards = [card.rect for card in diagram.cards.values() if not card.is_frame]
    for wire in diagram.wires:
        points = [wire.path.pointAtPercent(step / 100) for step in range(5, 95)]
        assert not any(card.contains(point) for card in cards for point in points), wire.edge
