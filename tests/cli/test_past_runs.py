import json

from tests.runtime.words import task, tasks


def titled(result):
    return {each["title"]: each for each in result["tasks"]}


def test_a_task_that_has_not_run_is_split_on_resuming(windag):
    parts = tasks(task("One"), task("Two", "One"))
    windag.server.script = lambda call: parts if call.role == "expand" else f"{call.task} done"
    plan = windag.plan([task("Gate", type="gate"), task("Big", "Gate")])
    windag("run", plan, *windag.model, status=3)
    windag("resume", "last", "--split", "Gate", status=2)
    assert '"Gate" cannot be split' in windag.err

    result = windag("resume", "last", "--split", "Big", "--approve", "Gate", "--json")
    assert (result["output"], titled(result)["Two"]["parent"]) == ("Two done", "big")
    calls = [(call.role, call.task) for call in windag.server.calls]
    assert calls == [("expand", "Big"), ("work", "One"), ("work", "Two")]


def test_a_run_goes_on_without_a_skipped_item(windag):
    each = task("Each", over=["a", "b"], command="test {{item}} = a && echo fine")
    plan = windag.plan([each, task("Then", "Each", command='cat "$WINDAG_INPUTS"')])
    windag("run", plan, "--allow", "shell", status=1)
    result = windag("resume", "last", "--skip", "Each: b", "--json")
    assert json.loads(json.loads(result["output"])["Each"]) == ["fine", None]
    assert [titled(result)[f"Each: {item}"]["metrics"]["attempts"] for item in "ab"] == [1, 1]
    assert titled(result)["Each: b"]["status"] == "skipped"


def test_a_fork_goes_back_to_before_a_task_and_is_resumed_from_there(windag):
    steps = [task("A", command="echo a >> log"), task("B", "A", command="echo b >> log")]
    first, log = (
        windag("run", windag.plan(steps), "--allow", "shell", "--json"),
        windag.folder / "log",
    )
    forked = windag("fork", "last", "B").strip()
    assert (log.read_text(), f"windag resume {forked}" in windag.err) == ("a\n", True)
    assert windag("resume", forked, "--json")["runId"] == forked != first["runId"]
    assert log.read_text() == "a\nb\n"


def test_a_report_is_one_page_and_a_deleted_run_leaves_only_its_files(windag, home):
    plan = windag.plan([task("<b>Make</b>", command="echo zebras | tee made.txt")])
    run = windag("run", plan, "--allow", "shell", "--json")["runId"]
    windag("report", run, "-o", "missing/report.html", status=2)
    assert windag("report", run, "-o", "report.html") == ""
    page = (windag.folder / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("&lt;b&gt;Make", "zebras", "made.txt"))
    assert not any(markup in page for markup in ("<b>Make", "<script", "src=", "<link"))

    windag("delete", run)
    windag("delete", run, status=2)
    assert (run in windag.err, windag("runs", "--json")) == (True, [])
    assert (windag.folder / "made.txt").read_text() == "zebras\n"
    assert not any(b"zebras" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_an_evaluation_exits_by_how_many_are_right(windag):
    plan = windag.plan([task("Say", command="echo {{word}}")])
    other = windag.plan([task("Say", command="echo {{word}} too")], "other.json")
    cases = windag.plan("word,equals\na,a\nb,c\n", "cases.csv")
    evaluate = ("eval", plan, "--cases", cases, "--allow", "shell")
    arms = windag(*evaluate, "--against", other, "--min-right", "50", "--json")["arms"]
    assert [(arm["name"], arm["right"]) for arm in arms] == [("plan", 1), ("other", 0)]
    assert "plan: 1 of 2 right" in windag(*evaluate, "--min-right", "51%", status=1)
    assert '✗ b · plan · It is not "c".' in windag.err
