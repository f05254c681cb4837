import re

import pytest

from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.plan.formats.mermaid import to_mermaid


def test_groups_are_subgraphs_and_dependencies_are_arrows():
    group = {"title": "Try", "logic": "or", "tasks": [{"title": "end"}, {"title": "研究"}]}
    plan = parse_plan([group, {"title": "Ship?", "type": "gate", "dependsOn": "Try"}])
    assert to_mermaid(plan).splitlines() == [
        "flowchart LR",
        '    subgraph t1["Try (or)"]',
        '        t3["end"]',
        '        t4["研究"]',
        "    end",
        '    t2{{"Ship?"}}',
        "    t1 --> t2",
    ]


@pytest.mark.parametrize(
    "title",
    ['"] --> x["', "<img src=x>", "`**b**`", "#35; &lt;", "%%{init: {}}%%", "$$x$$", "fa:fa-x \\n"],
)
def test_a_title_stays_text(title):
    label = re.fullmatch(
        r'flowchart LR\n    t1\["(.*)"\]\n', to_mermaid(parse_plan([{"title": title}]))
    )[1]
    assert not set(re.sub(r"#\d+;", "", label)) & set('"<>`*#&%$:\\')
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == title
