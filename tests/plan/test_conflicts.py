import itertools
import random

import pytest
from wcmatch import glob

from windag_desktop.plan.conflicts import Overlaps, conflicts, overlap
from windag_desktop.plan.formats.files import plan_from


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/app.py", "./src/app.py", True),
        ("src\\app.py", "src/app.py", True),
        ("src", "src/deep/app.py", True),
        ("my.pkg/", "my.pkg/app.py", True),
        ("src/*.py", "src/app.*", True),
        ("src/**", "src/a/b.css", True),
        ("**/*.py", "src/a/b.py", True),
        ("src/*.{ts,tsx}", "src/App.tsx", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        (".", "anything.txt", True),
        ("src", "src2/app.py", False),
        ("src/*.py", "src/*.css", False),
        ("*.md", "docs/a.md", False),
        ("README.md", "**/*.py", False),
        ("**/*.md", "**/*.py", False),
    ],
)
def test_paths_folders_and_globs_overlap_when_a_file_could_match_both(one, other, expected):
    assert overlap(one, other) is overlap(other, one) is expected


def test_no_shared_file_is_missed_and_the_index_agrees_with_comparing_every_pair():
    rng = random.Random(1)
    files = [
        "/".join(p)
        for n in (0, 1, 2)
        for d in itertools.product("ab", repeat=n)
        for p in ([*d, "a.x"], [*d, "b.y"])
    ]
    folders, names = ["a", "b", "*", "**"], ["a.x", "b.y", "*.x", "a.*", "?.y", "*", "a"]
    patterns = list(
        {
            "/".join([*rng.choices(folders, k=rng.randint(0, 2)), rng.choice(names)]): 0
            for _ in range(150)
        }
    )
    matched = {p: set(glob.globfilter(files, p, flags=glob.GLOBSTAR)) for p in patterns}
    index = Overlaps()
    for pattern in patterns:
        index.of(pattern)
    for one in patterns:
        assert set(index.of(one)) == {other for other in patterns if overlap(one, other)}
        assert {other for other in patterns if matched[one] & matched[other]} <= set(index.of(one))


def test_only_tasks_that_nothing_orders_conflict_and_a_group_writes_what_its_tasks_do():
    plan = plan_from(
        [
            {"title": "A", "writes": "src/*.py"},
            {"title": "between", "dependsOn": "A"},
            {"title": "B", "writes": "src/app.py", "dependsOn": "between"},
            {"title": "G", "tasks": [{"title": "inner", "produces": "src/app.py"}]},
        ]
    )
    found = {(c.first.title, c.second.title, c.files) for c in conflicts(plan.tasks)}
    assert found == {("A", "G", ("src/app.py",)), ("B", "G", ("src/app.py",))}
    assert [c.first.title for c in conflicts(plan.tasks, nearest_only=True)] == ["B"]
