import pytest

from windag_desktop.errors import Refusal
from windag_desktop.plan.builder import dag
from windag_desktop.plan.formats.files import parse_text


def test_a_built_plan_equals_the_same_plan_from_a_file():
    builder = dag("Goal", settings={"max_concurrency": 2}).agent("ann", "Be brief.", max_turns=3)
    builder.skill_node("facts", "researcher", "Gather.").task("Memo", depends_on=["facts"])
    assert builder.done() == parse_text("""
        goal: Goal
        settings: {maxConcurrency: 2}
        agents: [{name: ann, systemPrompt: Be brief., maxTurns: 3}]
        tasks:
        - {id: facts, title: facts, skill: researcher, description: Gather.}
        - {title: Memo, dependsOn: facts}
    """)


def test_a_built_plan_is_validated():
    with pytest.raises(Refusal, match='depends on "facts"'):
        dag().skill_node("memo", "writer", "Write.", depends_on=["facts"]).done()
    with pytest.raises(Refusal, match='Task "A": unknown key "retries"'):
        dag().task("A", retries=1).done()
