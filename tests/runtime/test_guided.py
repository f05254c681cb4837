"""A small model is asked one thing at a time. These test the steps, and not any model."""

import json

import pytest

from tests.documents.samples import pdf
from tests.runtime.words import in_one_loop, named, task, tasks
from windag_desktop.runtime import history, pinning

pytestmark = in_one_loop
SORTED = {
    "wants": "an answer",
    "offers": "no",
    "form": "a question",
    "support": "shown",
    "about": "own affairs and files",
    "means": "changes what is written",
    "files": "alters what exists",
    "scope": "everywhere",
    "product": "a table",
    "target": "code or text",
    "meets": "meets it",
    "need": "a feature",
}
CHANGE = {"wants": "files changed or saved"}
NO_PAIR = {"old": "", "new": ""}


@pytest.fixture
def small(stage):
    """Runs on a 2B model behind vLLM, which gives these answers in turn."""

    async def run(subject, files, *answers, allow="write,shell", budget=None, **sorts):
        for name, text in files.items():
            (stage.folder / name).parent.mkdir(exist_ok=True)
            (stage.folder / name).write_text(text)

        def sort(call):
            (name,) = call.body["response_format"]["json_schema"]["schema"]["properties"]
            said = (SORTED | sorts)[name]
            return json.dumps({name: said(call) if callable(said) else said})

        said = [json.dumps(each) if isinstance(each, dict) else each for each in answers]
        stage.script(
            work=said, route=sort, plan=tasks(task("One"), task("Two")), synthesize="Both."
        )
        stage.server.models = ["tiny-2b"]
        options = {"token_budget": budget} if budget else {}
        return await stage.run(subject, model="hosted_vllm/tiny-2b", allow=allow, **options)

    return run


def answer(text, formula=None):
    return {"facts": [], "sum": formula, "answer": text}


def code(text, language="python"):
    return f"This is it.\n```{language}\n{text}\n```"


@pytest.mark.parametrize(
    "goal", ["who mends the boiler, in my notes?", "Wer repariert den boiler?"]
)
async def test_the_files_that_bear_on_a_question_are_found_and_shown(stage, small, goal):
    files = {f"notes/{n}.md": f"Meeting {n} was about chairs. " * 20 for n in range(50)}
    files |= {
        "house.log": "boiler: Northgate",
        "firms.ini": "Northgate = 555-0101",
        ".env": "boiler=KEY",
    }
    result = await small(goal, files, answer("Northgate."))
    (call,) = stage.calls()
    assert (result.output, result.warnings) == ("Northgate.\n\nFrom house.log; firms.ini.", [])
    assert "555-0101" in call.prompt and "KEY" not in call.prompt and len(call.prompt) < 6_000
    assert not call.body.get("tools") and call.body["response_format"]
    assert call.body["chat_template_kwargs"]["enable_thinking"] is False


@pytest.mark.parametrize(
    ("said", "sorts", "output"),
    [
        (answer("It is 555-0199."), {}, "It is 555-0199."),
        (answer("It is 555-0188."), {"support": "about something else"}, "I could not find"),
        (answer(None), {}, "I could not find"),
    ],
)
async def test_a_made_up_or_missing_answer_is_low_and_is_not_tried_again(
    stage, small, said, sorts, output
):
    result = await small("My dentist's number?", {"a.md": "Vet: 555-0188"}, said, **sorts)
    assert result.output.startswith(output)
    assert (result.tasks[0].confidence, len(stage.calls())) == ("low", 1)


async def test_a_claim_to_have_saved_a_file_fails(small):
    plan = [task("Sum it up")]
    result = await small(plan, {}, "I saved it to table.csv.", form="a writing job")
    assert "has not changed table.csv" in result.error


async def test_sums_are_done_by_code_and_a_changed_figure_is_left_out(small):
    said = answer("It is 999.", "(44.1 - 56.7) / 2")
    result = await small("The change?", {"a.md": "44.1 and 56.7"}, said, "It is 999.")
    assert result.output == "Worked out as (44.1 - 56.7) / 2 = -6.30."


@pytest.mark.parametrize(("second", "confidence"), [("n > 2", None), ("n > 5", "low")])
async def test_a_large_table_is_queried_with_no_grant_and_two_queries_must_agree(
    stage, small, second, confidence
):
    rows = "n\n" + "".join(f"{n}\n" for n in range(1, 3001))
    conditions = ("nope", "n >= 3", second, "n > 9")
    queries = [code(f"SELECT COUNT(*) FROM data WHERE {each}", "sql") for each in conditions]
    queries = queries[: 4 if confidence else 3]
    result = await small("How many?", {"a.csv": rows}, *queries, "There are 2,998.", allow="")
    assert result.output.startswith("There are 2,998.")
    assert result.tasks[0].confidence == confidence
    assert "no such column" in stage.calls()[1].prompt and "1500" not in stage.calls()[0].prompt


@pytest.mark.parametrize(("then", "confidence"), [("SUM", None), ("MAX", "low")])
async def test_a_groups_largest_row_is_not_taken_for_its_total(stage, small, then, confidence):
    first, later = (code(f"SELECT {f}(n) FROM data GROUP BY shop", "sql") for f in ("MAX", then))
    result = await small("Who sold most?", {"a.csv": "shop,n\n" + "a,2\n" * 30}, first, later)
    assert result.tasks[0].confidence == confidence
    assert "SUM and rank" in stage.calls()[1].prompt


async def test_a_table_that_cannot_be_added_up_fails_by_its_odd_cell(small):
    files = {"a.csv": "n\n" + "2\n" * 30 + "about 9\n"}
    result = await small("The total?", files, code("SELECT SUM(n) FROM data", "sql"))
    assert "'about 9'" in result.error


async def test_offers_are_costed_one_by_one_and_ranked_by_code(stage, small):
    files = {"a.txt": "Ash: 9 each", "b.txt": "Birch: 5 each, 50 once", "c.txt": "Cedar: 1 each"}
    result = await small(
        "The cheapest for 10, with a lid?",
        files,
        {"offers": ["Birch", "Ash", "Cedar", "Made-up"]},
        {"needs": ["a lid"]},
        {"charges": "5, 50", "sum": "5 * 10 + 50"},
        {"charges": "9", "sum": "9 * 10"},
        "Take Birch.",
        offers="yes",
        meets=lambda call: "fails it" if "Cedar" in call.messages[-1]["content"] else "meets it",
    )
    assert result.output.startswith("The lowest cost is that of Ash: 90.")
    assert "Cedar is ruled out" in result.output and "Birch" not in stage.calls()[3].prompt


async def test_many_documents_unfold_into_a_map_whose_table_is_saved_by_code(stage, small):
    def row(call):
        return json.dumps({"total": 120 if "120" in call.prompt else 345})

    files = {"inbox/a.txt": "Total 120", "inbox/b.txt": "Total 345", "other.txt": "No"}
    spec = {"columns": ["total"], "labels": []}
    result = await small("Put the inbox in t.csv with total", files, spec, row, **CHANGE)
    assert (result.output, stage.files()["t.csv"]) == (
        "Saved 2 rows to t.csv.",
        "total\n120\n345\n",
    )
    assert named(result, "Fill in total").type == "map"
    (group,) = pinning.pin_run(history.load(result.run_id)).tasks
    assert group.tasks[0].over.files == "inbox/*"
    await small(
        "Put the inbox in t.csv with total", {"inbox/c.txt": "Total 120"}, spec, row, **CHANGE
    )
    assert stage.files()["t.csv"] == "total\n120\n345\n120\n"


async def test_labels_are_held_to_those_given_and_other_columns_are_copied(stage, small):
    spec = {"columns": ["ID", "tag"], "labels": ["spam", "ok", "invented"]}
    goal = "Tag in.csv as spam or ok, in out.csv with ID and tag"
    await small(goal, {"in.csv": "id,text\n07,Buy\n"}, spec, {"tag": "spam"}, **CHANGE)
    schema = stage.calls()[1].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"] == {"tag": {"enum": ["spam", "ok"]}}
    assert stage.files()["out.csv"] == "id,tag\n07,spam\n"


async def test_a_name_is_replaced_by_code_as_a_whole_word(stage, small):
    files = {"a.py": "def add(): ...\naddress = add()\n", "b.md": "Call add.\n"}
    result = await small("Rename add to put", files, {"old": "add", "new": "put"}, **CHANGE)
    assert stage.files() == {"a.py": "def put(): ...\naddress = put()\n", "b.md": "Call put.\n"}
    assert result.output.startswith("Changed a.py, b.md:")


async def test_a_setting_is_chosen_from_the_real_ones(stage, small):
    ini = "; live\n[web]\nwait = 30\n\n[db]\nwait = 30 ; seconds\n"
    change = {"changes": [{"setting": "db.wait", "value": "120"}]}
    await small("Wait longer in app.ini", {"app.ini": ini}, NO_PAIR, change, **CHANGE)
    assert stage.files()["app.ini"] == ini.replace("30 ;", "120 ;")


BUG = {
    "calc.py": 'def double(n):\n    return n + 2\n\n\n"""Kept."""\n',
    "test_calc.py": "from calc import double\n\n\ndef test_it():\n    assert double(3) == 6\n",
}
FIXES = [code(f"def double(n):\n    return {body}") for body in ("ceil(n)", "n + 4", "n * 2")]


@pytest.mark.parametrize("pause_after", [None, 2, 5, 6])
async def test_a_fix_is_tried_until_the_tests_pass_and_can_be_resumed(stage, small, pause_after):
    budget = pause_after and 15 * pause_after
    result = await small("Fix calc.py", BUG, NO_PAIR, *FIXES, budget=budget, **CHANGE)
    if pause_after:
        result = await stage.resume(token_budget=1_000)
    assert stage.files()["calc.py"] == BUG["calc.py"].replace("+", "*")
    assert [each.exit for each in result.receipt.commands] == [1, 1, 0]
    assert (result.warnings, len(stage.server.calls)) == ([], 7)
    assert "ceil is used" in stage.calls()[2].prompt


async def test_a_fix_that_never_passes_leaves_no_trace_and_is_not_split(stage, small):
    result = await small("Fix calc.py", BUG, NO_PAIR, FIXES[1], **CHANGE)
    assert (result.status, stage.files(), len(result.tasks)) == ("failed", BUG, 1)


async def test_a_fix_that_nothing_tests_is_low(stage, small):
    result = await small("Fix calc.py", {"calc.py": BUG["calc.py"]}, NO_PAIR, FIXES[2], **CHANGE)
    assert (result.tasks[0].confidence, result.tasks[0].files) == ("low", ["calc.py"])


async def test_a_drawn_tasks_check_is_mended_in_steps_too(stage, small):
    plan = [task("Fix calc.py", writes="calc.py", check="grep -q '[*]' calc.py")]
    result = await small(plan, {"calc.py": BUG["calc.py"]}, NO_PAIR, *FIXES[1:])
    assert (result.tasks[0].checked, result.tasks[0].metrics.attempts) == (True, 1)


async def test_new_files_are_written_one_by_one_and_held_to_the_goals_example(stage, small):
    goal = "Make two.py and show.py, so that `python show.py` prints 42."
    files = {"files": ["two.py", "show.py"]}
    show = "from two import TWO\nprint(TWO * %s)"
    answers = (code("# two.py\nTWO = 2"), code(show % 20), code(show % 21))
    result = await small(goal, {}, files, *answers, **CHANGE)
    assert stage.files() == {"two.py": "TWO = 2\n", "show.py": show % 21 + "\n"}
    assert (result.output, result.warnings) == ("Created two.py, show.py.", [])


async def test_a_file_is_picked_from_several_and_must_read_its_arguments(stage, small):
    goal = "Make two.py and show.py, so that `python show.py 21` prints 42."
    reading = "from two import TWO\nprint(TWO * int(sys.argv[1]))"
    all_at_once = "\n".join([code("TWO = 2"), code(reading), code("# Notes " * 9, "markdown")])
    answers = all_at_once, code("print(42)"), code(reading)
    await small(goal, {}, {"files": ["two.py", "show.py"]}, *answers, **CHANGE)
    assert stage.files() == {"two.py": "TWO = 2\n", "show.py": f"import sys\n{reading}\n"}


@pytest.mark.parametrize(("formula", "is_doubted"), [("4.5 - 5.5", False), ("9.5 - 8.0", True)])
async def test_the_row_that_is_asked_for_is_spelt_out_and_a_sum_must_use_it(
    stage, small, formula, is_doubted
):
    table = "| | 2025 | 2024 |\n| Rent | 9.5 | 8.0 |\n| Other | 4.5 | 5.5 |\n"
    result = await small("The change in Other?", {"a.md": table}, answer("So.", formula), "So.")
    assert "Other: 2025 = 4.5; 2024 = 5.5" in stage.calls()[0].prompt
    assert (result.tasks[0].confidence == "low") == is_doubted


async def test_a_sum_is_finished_from_its_facts_alone(stage, small):
    first = {"facts": ["May: 1,200", "June: 1,400"], "sum": "1,200 + 1,400", "answer": "2,600"}
    files = {"a.md": "Rent was 1,200 in May and 1,400 in June."}
    result = await small("The average rent?", files, first, {"sum": "(1,200 + 1,400) / 2"}, "So.")
    assert "= 1300." in result.output


async def test_a_query_may_name_the_table_by_its_file(small):
    query = code('SELECT SUM(n) FROM "out/a.csv"', "sql")
    result = await small("The total?", {"out/a.csv": "n\n" + "2\n" * 30}, query, query, "It is 60.")
    assert result.output.startswith("It is 60.")


async def test_a_need_that_the_task_does_not_speak_of_rules_nothing_out(small):
    files = {"a.txt": "Ash: 9 flat, for up to 20", "b.txt": "Birch: 8 flat"}
    costs = [{"charges": "", "sum": each} for each in ("9 * 10 / 20", "9", "8")]
    said = {"offers": ["Ash", "Birch"]}, {"needs": ["a data cap"]}, *costs, "Birch, at 8."
    result = await small("The cheapest for 10?", files, *said, offers="yes", meets="fails it")
    assert result.output.startswith("Birch") and not result.warnings


async def test_a_columns_name_is_spelt_as_the_task_spells_it(stage, small):
    spec = {"columns": ["années"], "labels": []}
    await small(
        "Mets in.csv dans out.csv : annees", {"in.csv": "a\nx\n"}, spec, {"annees": 4}, **CHANGE
    )
    assert stage.files()["out.csv"] == "annees\n4\n"


async def test_a_change_waits_for_the_write_grant(small):
    result = await small("Fix calc.py", BUG, allow="", **CHANGE)
    assert result.waiting[0].grants == "write"


async def test_a_goal_with_parts_is_planned_and_one_about_files_is_not(stage, small):
    result = await small("Research two things, then write", {}, "Text.", form="a writing job")
    assert ([each.title for each in result.tasks], result.output) == (["One", "Two"], "Both.")
    stage.server.calls.clear()
    result = await small("First look, then say the rent", {"a.md": "Rent: 900"}, answer("900."))
    assert result.output.startswith("900.")
    assert [call.role for call in stage.server.calls] == ["route"] * 3 + ["work", "route"]


async def test_a_small_planner_sees_the_failure_and_the_earlier_outputs(stage, small):
    plan = [task("A"), task("B", "A", type="composite")]
    await small(plan, {}, "The rent is high.", "TASK_FAILED: too much", form="a writing job")
    told = stage.calls(role="expand")[0].messages[-1]["content"]
    assert "too much" in told and "The rent is high." in told


async def test_the_settings_overrule_a_models_size(stage, small):
    stage.models.settings.small_models = {"hosted_vllm/tiny-2b": False}
    await small([task("A")], {}, "Done.")
    assert "TASK_COMPLETED" in stage.calls()[0].prompt


async def test_an_output_schema_constrains_a_large_local_model_too(stage):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    stage.script(work='{"n": 1}')
    assert (await stage.run([task("A", outputSchema=schema)], model="hosted_vllm/big-70b")).success
    assert json.dumps(schema) in json.dumps(stage.calls()[0].body["response_format"])


async def test_an_answer_from_a_long_document_cites_its_page(stage, small):
    pages = [f"Riga has a depot. Kiel signed a lease. Number {n}." * 2 for n in range(99)]
    pages[40] = (
        "Other matters come first, at some length. The lease of the Riga depot ends in 2031."
    )
    (stage.folder / "a.pdf").write_bytes(pdf(*pages))
    result = await small("When does the lease of the Riga depot end?", {}, answer("In 2031."))
    assert result.output == "In 2031.\n\nFrom a.pdf, page 41."


@pytest.mark.parametrize("related", [True, False])
async def test_a_small_model_only_confirms_the_best_skill(stage, related):
    stage.script(skill=json.dumps({"related": related}), work="{}")
    wanted = task("quantum cryptography implementation", skill="auto", outputSchema={})
    plan = {"tasks": [wanted], "settings": {"onSkillGap": "general"}}
    (got,) = (await stage.run(plan, model="hosted_vllm/some-2b")).tasks
    assert (got.skill == "general-purpose") != related
