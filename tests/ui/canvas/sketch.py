"""A run, stopped at a moment that shows most of what a card can show."""

from tests.engine.bench import Bench
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Confidence

LAYOUT = ["src/Layout.tsx"]
STUDY = "Study competitors"
MIDDLE = ["Create brand identity", "Design page structure", "Add navigation", "Write copy"]
TASKS = [
    {"title": STUDY, "assignee": "researcher", "description": "Compare five rival sites."},
    {"title": MIDDLE[0], "type": "composite", "assignee": "designer", "dependsOn": STUDY},
    {"title": MIDDLE[1], "assignee": "designer", "dependsOn": STUDY, "writes": LAYOUT},
    {"title": MIDDLE[2], "assignee": "coder", "dependsOn": STUDY, "writes": LAYOUT},
    {"title": MIDDLE[3], "assignee": "writer", "skill": "copywriting", "dependsOn": STUDY},
    {"title": "Build the site", "type": "phase", "dependsOn": MIDDLE},
    {"title": "Run tests", "command": "npm test", "dependsOn": "Build the site"},
]
AGENTS = [{"name": name} for name in ("researcher", "designer", "writer", "coder")]


def spend(bench, title, cost):
    reply = ev.Replied(bench[title].active.id, "work", "m", "", input_tokens=900, cost=cost)
    bench.send(reply)


def landing_page():
    bench = Bench(TASKS, agents=AGENTS, attended=True)
    spend(bench, STUDY, 0.06)
    bench.finish(STUDY, confidence=Confidence.HIGH)
    bench.send(ev.ModelChosen(bench["Design page structure"].active.id, "m", "page-layout"))
    bench.fail("Create brand identity")
    steps = [
        {"title": "Choose colours", "assignee": "designer", "skill": "colour-theory"},
        {"title": "Define typography", "assignee": "designer", "dependsOn": "Choose colours"},
    ]
    bench.plan("Create brand identity", steps)
    spend(bench, "Choose colours", 0.01)
    bench.finish("Choose colours", confidence=Confidence.HIGH, checked=True)
    spend(bench, "Write copy", None)
    bench.finish("Write copy", confidence=Confidence.LOW, withheld=True)
    bench.finish("Write copy", confidence=Confidence.LOW)
    return bench
