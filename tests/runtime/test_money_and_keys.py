"""The budget holds, and keys reach neither a model nor anything that is stored."""

import sys
from pathlib import Path

import pytest

from tests.runtime.words import in_one_loop, task, turns, use, write
from tests.scripted import Say, Silence
from windag_desktop import storage
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history, pinning
from windag_desktop.runtime.report import report
from windag_desktop.secrets import masking

pytestmark = in_one_loop
TOKEN = "ghp_" + "a1B2c3" * 6
PASSWORD = "Tr0ub4dor-and-3"
PROVIDERS = "sk-test-" + "9f8e7d" * 5
ACP = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "tools/acp_agent.py")]}


def everything_stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "model,budget",
    [("openai/scripted", {"token_budget": 9_000}), ("gpt-4o", {"cost_budget": 0.05})],
)
async def test_calls_in_flight_pass_the_budget_by_one_call_at_most(stage, model, budget):
    stage.script(work=Say("a b c", chunk_delay=0.02, input_tokens=1_000, output_tokens=1_000))
    plan = {"tasks": [task(f"T{n}") for n in range(30)], "settings": {"maxConcurrency": 30}}
    result = await stage.run(plan, model=model, **budget)
    assert result.status == "paused" and len(stage.calls()) in (4, 5) and stage.server.peak > 1


@pytest.mark.parametrize(
    "answer", [Silence(), Say("Half", broken=True), Say("No", finish="content_filter")]
)
async def test_calls_that_give_no_reply_count(stage, answer):
    stage.script(work=answer)
    long = task("A", description="word " * 3_000, maxRetries=9, timeoutSeconds=0.4)
    result = await stage.run([long], token_budget=8_000)
    assert len(stage.calls()) <= 2 and result.total_token_usage.input_tokens > 4_000


async def test_a_large_map_pauses_early_if_it_will_pass_the_budget(stage):
    stage.script(work=Say("ok", input_tokens=900, output_tokens=100))
    plan = [task("Each", over=list(map(str, range(100))))]
    result = await stage.run(plan, token_budget=60_000, max_concurrency=2)
    assert "about 100,000 tokens" in result.error and len(stage.worked()) <= 7
    assert "used up" in (await stage.resume()).error
    assert (await stage.resume(token_budget=200_000)).success


async def test_a_coding_agent_counts_and_local_only_refuses_it(stage):
    plan = {
        "agents": [{"name": "coder", "backend": ACP}],
        "tasks": [task("spend"), task("B", "spend")],
    }
    with pytest.raises(Refusal, match="Local only"):
        await stage.run(plan, allow="shell", local_only=True)
    assert not stage.models.local_only and not stage.models.settings.local_only
    result = await stage.run(plan, allow="shell", cost_budget=0.5)
    assert (result.status, result.cost, result.total_token_usage.input_tokens) == (
        "paused",
        0.6,
        90,
    )


async def test_keys_in_files_are_masked_and_survive_a_rewrite(stage, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", PROVIDERS)
    settings = f"token = {TOKEN}\npassword = {PASSWORD}\nmodel = {PROVIDERS}\nport = 1\n"
    (stage.folder / "app.ini").write_text(settings)
    (stage.folder / ".env").write_text(f"DB_PASSWORD={PASSWORD}\nDB_USER=postgres\n")

    def rewrite(call):
        return write("app.ini", call.messages[-1]["content"].replace("port = 1", "port = 2"))

    looks = use("grep", pattern="="), use("shell", command="cat .env app.ini")
    stage.script(work=turns(*looks, use("file_read", path="app.ini"), rewrite, "Done."))
    result = await stage.run([task("A")], allow="write,shell")
    assert stage.files()["app.ini"] == settings.replace("port = 1", "port = 2")
    page = await report(result.run_id, history.load(result.run_id))
    journal = b"".join(path.read_bytes() for path in storage.folder("data").glob("journal*"))
    for key in (TOKEN, PASSWORD, PROVIDERS):
        assert key not in stage.calls()[-1].prompt + page and key.encode() not in journal
    assert "DB_USER=postgres" in stage.calls()[-1].prompt


async def test_a_key_in_a_goal_is_masked_everywhere_and_still_usable(stage, home):
    def answer(call):
        said = len(call.messages) > 2
        return "Done." if said else write("key.txt", masking.MASK.search(call.prompt)[0])

    stage.script(work=answer)
    result = await stage.run(f"Save {TOKEN} in key.txt", allow="write", planning=False)
    assert stage.files() == {"key.txt": TOKEN} and TOKEN not in stage.calls()[-1].prompt
    pinned = pinning.pin_run(history.load(result.run_id))
    assert TOKEN not in f"{pinned!r}{history.runs()}{result.as_json()}"
    assert TOKEN.encode() not in everything_stored(home)


async def test_a_key_in_a_plan_reaches_its_commands_and_not_the_journal(stage, home):
    second = 'grep -c a1B2c3a1 "$WINDAG_INPUTS"'
    plan = plan_from([task("A", command=f"echo {TOKEN}"), task("B", "A", command=second)])
    assert (await stage.run(plan, allow="shell")).output == "1"
    assert TOKEN.encode() not in everything_stored(home)


@pytest.mark.parametrize(
    "trouble,cause", [("sign in", "not signed in"), ("quota", "rate_limit"), ("outage", "429")]
)
async def test_a_coding_agents_service_trouble_is_not_an_answer_nor_tried_again(
    stage, trouble, cause
):
    step = task(trouble, type="composite", maxRetries=2, samples=2)
    plan = {"agents": [{"name": "coder", "backend": ACP}], "tasks": [step]}
    (got,) = (await stage.run(plan, allow="shell")).tasks
    assert (got.status, got.metrics.attempts, stage.server.calls) == ("failed", 1, [])
    assert cause in got.error
