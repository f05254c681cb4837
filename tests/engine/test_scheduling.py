from tests.engine.bench import Bench, task
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Cause, RunStatus, Status

TEAM = [{"name": name} for name in ("ann", "bo", "cy")]


def agents(bench):
    return [node.agent for node in bench.state.root.children]


def test_a_task_starts_when_its_own_dependencies_are_done_whatever_else_runs():
    bench = Bench([task("A"), task("B"), task("C", "A")])
    bench.finish("A")
    assert sorted(bench.running) == ["B", "C"]


def test_strict_waves_hold_a_task_until_the_whole_wave_before_it_has_settled():
    bench = Bench([task("A"), task("B"), task("C", "A")], strictWaves=True)
    bench.finish("A")
    assert bench.running == ["B"]
    bench.fail("B")
    assert bench.running == ["C"]


def test_the_longest_path_goes_first_by_count_and_then_by_estimate():
    tasks = [task("short"), task("long"), task("after", "long")]
    assert Bench(tasks, maxConcurrency=1).running == ["long"]
    estimates = {"short": 60, "long": 1, "after": 1}
    timed = [each | {"estimateSeconds": estimates[each["title"]]} for each in tasks]
    assert Bench(timed, maxConcurrency=1).running == ["short"]


def test_a_path_counts_what_follows_the_group_that_a_task_is_in():
    tasks = [task("alone"), task("G", tasks=[task("inner")]), task("after", "G")]
    assert Bench(tasks, maxConcurrency=1).running == ["inner"]


def test_a_failure_blocks_its_dependents_and_nothing_else():
    bench = Bench([task("A"), task("B", "A"), task("C", "B"), task("D")])
    bench.fail("A")
    bench.drain()
    assert bench.statuses() == {"A": "failed", "B": "blocked", "C": "blocked", "D": "completed"}
    assert bench.state.status is RunStatus.FAILED
    assert bench.state.root.failure == ev.Failure('"A": it broke', output="D done")


def test_only_a_tasks_own_failure_is_retried():
    bench = Bench([task("own", maxRetries=2), task("service", maxRetries=2, type="composite")])
    bench.fail("service", Cause.SERVICE)
    for _ in range(3):
        bench.fail("own")
    assert bench.started == ["own", "service", "own", "own"]
    assert bench.state.status is RunStatus.FAILED


def test_the_result_of_a_stale_attempt_is_dropped():
    bench = Bench([task("A")])
    stale = bench["A"].active.id
    bench.send(ev.Stopped())
    bench.resume()
    assert bench.send(ev.AttemptSucceeded(stale, ev.Result("late"))).events == []
    assert bench["A"].status is Status.RUNNING


def test_stopping_abandons_attempts_and_starts_no_retry_expansion_or_synthesis():
    bench = Bench([task("A", type="composite", maxRetries=3), task("B", "A")], synthesize=True)
    turn = bench.send(ev.Stopped())
    assert ([attempt.node.title for attempt in turn.abandon], turn.start) == (["A"], [])
    assert bench.statuses() == {"A": "cancelled", "B": "cancelled"}


def test_round_robin_goes_by_plan_order_and_leaves_named_agents():
    tasks = [task("a"), task("b", assignee="CY"), task("c"), task("d"), task("e")]
    assert agents(Bench(tasks, agents=TEAM, strategy="round-robin")) == [
        "ann",
        "cy",
        "bo",
        "cy",
        "ann",
    ]


def test_capability_match_goes_by_fit_alone_and_rotates_when_nothing_fits():
    def fit(task):
        return [0, 0, float(task.title.startswith("code"))]

    tasks = [task(title) for title in ("code 1", "x", "y", "code 2", "z")]
    bench = Bench(tasks, agents=TEAM, strategy="capability-match", fit=fit)
    assert agents(bench) == ["cy", "ann", "bo", "cy", "cy"]


def test_dependency_first_lets_the_task_that_unblocks_most_choose_first():
    tasks = [
        task("leaf"),
        task("hub"),
        task("x", "hub", assignee="cy"),
        task("y", "x", assignee="cy"),
    ]
    assert agents(Bench(tasks, agents=TEAM))[:2] == ["bo", "ann"]


def test_least_busy_picks_whoever_is_free_when_the_task_starts():
    bench = Bench([task("a"), task("b"), task("c", "b")], agents=TEAM[:2], strategy="least-busy")
    bench.finish("b")
    assert agents(bench) == ["bo", "ann", "ann"]


def test_of_two_tasks_that_want_one_file_the_earlier_goes_first_even_on_a_shorter_path():
    later = task("G", tasks=[task("later", writes="src/*.py")])
    bench = Bench([task("earlier", writes="src/app.py"), later, task("tail", "G")])
    assert bench.running == ["earlier"]
    bench.fail("earlier")
    assert bench.running == ["later"]


def test_run_with_lifts_the_lock():
    bench = Bench([task("A", writes="f.txt"), task("B", writes="f.txt", runWith="A")])
    assert bench.running == ["A", "B"]


def test_once_a_singleton_is_next_nothing_new_starts_until_it_has_run():
    bench = Bench([task("A"), task("lint", singleton=True), task("B")])
    assert bench.running == ["A"]
    bench.finish("A")
    assert bench.running == ["lint"]


def test_after_a_second_collision_the_attempt_runs_alone():
    bench = Bench([task("A"), task("B")])
    bench.fail("A", Cause.COLLISION)
    assert sorted(bench.running) == ["A", "B"]
    bench.fail("A", Cause.COLLISION)
    assert bench.running == ["B"]
    bench.finish("B")
    assert bench.running == ["A"]


def test_a_spent_budget_lets_calls_in_flight_finish_and_then_pauses():
    bench = Bench([task("A"), task("B"), task("C", "A")], budget=ev.Budget(cost=1.0))
    bench.send(ev.Replied(bench["A"].active.id, "work", "m", "", cost=1.5))
    bench.drain()
    assert (bench.state.status, bench["C"].status) == (RunStatus.PAUSED, Status.READY)
    bench.resume(budget=ev.Budget(cost=2.0))
    assert bench.running == ["C"]
