import pytest

from tests.engine.bench import Bench, task
from windag_desktop.app.requests import Decision, decided
from windag_desktop.engine import events as ev
from windag_desktop.engine import live_edits
from windag_desktop.engine.enums import Action, Verdict
from windag_desktop.plan.editing import edits, grouping


class Hand(Bench):
    """A person who edits a run in which the described task A is running."""

    def __init__(self, *more, description="Mine.", **options):
        tasks = [task("A", description=description), *more]
        super().__init__(tasks, attended=True, maxConcurrency=9, **options)

    def change(self, how):
        before = self.state.graph(replaced=True)
        self._last = how(before), before
        self._send_edit(*reversed(self._last))

    def undo(self):
        self._send_edit(*self._last)

    def add(self, **fields):
        self.change(lambda plan: edits.add(plan, edits.make_task({"title": "New", **fields}))[0])

    def set(self, title="New", **fields):
        self.change(lambda plan: edits.update(plan, self[title].id, **fields))

    def _send_edit(self, before, after):
        for event in live_edits.events_for(self.state, before, after):
            self.send(event)


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda hand: None,
        lambda hand: hand.set(description="Mine."),
        lambda hand: hand.set(max_retries=2),
        lambda hand: (hand.set(description="Its own."), hand.undo()),
        lambda hand: (hand.set(breakpoint=True), hand.set(breakpoint=False)),
        lambda hand: (hand.finish("A"), hand.send(ev.Steered(hand["A"].id, Action.RETRY))),
    ],
)
def test_an_added_task_waits_for_words_of_its_own(meanwhile):
    hand = Hand()
    hand.add(depends_on=[hand["A"].id])
    meanwhile(hand)
    hand.finish("A")
    assert (hand.running, hand["New"].status) == ([], "waiting")
    hand.set(description="Its own.")
    assert hand.running == ["New"]


def test_it_stays_held_in_a_group_and_runs_as_it_is_once_a_person_agrees():
    hand = Hand()
    hand.add()
    hand.change(lambda plan: grouping.group(plan, [hand["New"].id])[0])
    assert hand.running == ["A"]
    hand.send(decided(hand["New"], Decision(Verdict.APPROVE)))
    assert sorted(hand.running) == ["A", "New"]


@pytest.mark.parametrize(
    "original",
    [task("B", command="mail all"), task("B", tasks=[task("Inner", description="Mail all.")])],
)
def test_the_copy_of_a_command_or_a_group_does_nothing_twice(original):
    hand = Hand(original)
    hand.change(lambda plan: edits.duplicate(plan, [hand["B"].id])[0])
    [copy] = hand.state.requests.values()
    assert copy.held and not copy.attempts


def test_a_breakpoint_that_comes_with_the_description_holds():
    hand = Hand()
    hand.add()
    hand.set(description="Deploy.", breakpoint=True)
    assert hand.running == ["A"] and "breakpoint" in hand["New"].request.question


def test_a_gate_needs_no_words_and_nor_does_a_task_of_the_plan_that_undo_brings_back():
    hand = Hand(task("B", "A"))
    hand.add()
    hand.set(type="gate")
    assert hand["New"].request.need == "review"
    hand.change(lambda plan: edits.remove(plan, [hand["B"].id]))
    hand.undo()
    hand.finish("A")
    assert hand.running == ["B"]


def test_among_tasks_with_only_titles_a_title_is_enough():
    hand = Hand(description="")
    hand.add()
    assert sorted(hand.running) == ["A", "New"]


def test_its_agent_is_picked_for_its_description():
    agents = [{"name": "poet"}, {"name": "clerk"}]
    hand = Hand(agents=agents, fit=lambda task: [0.5, float("invoices" in task.description)])
    hand.add()
    assert hand["New"].agent == "poet"
    hand.set(description="Add up the invoices.")
    assert hand["New"].agent == "clerk"


@pytest.mark.parametrize(
    ("ending", "change", "is_retried"),
    [
        ("fails", {"description": "Gently."}, True),
        ("fails", {"breakpoint": True}, False),
        ("is cancelled", {"description": "Gently."}, False),
    ],
)
def test_only_a_mended_failure_is_retried(ending, change, is_retried):
    hand = Hand(task("B"))
    hand.fail("B") if ending == "fails" else hand.send(ev.Steered(hand["B"].id, Action.CANCEL))
    hand.set("B", **change)
    assert (hand["B"].failure is None) is is_retried
