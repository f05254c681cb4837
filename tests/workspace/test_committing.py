"""A commit holds a run's changes and none of the user's, and a part of them can be reverted."""

import pytest

from tests.workspace.folders import LINES, commit_all, git, make, state
from windag_desktop.errors import Refusal
from windag_desktop.workspace.workspace import Workspace


def changed(*numbers, text=LINES):
    for number in numbers:
        text = text.replace(f"line {number}\n", f"new {number}\n")
    return text


@pytest.fixture
def land(workspace, root):
    """Changes lines of `code`, or whole files, as a task would. Gives the ids of all changes."""
    make(root, {"code": LINES, "other": "1\n", ".gitignore": "*.log\n"})
    commit_all(root)
    ids = []

    async def land(*numbers, **files):
        tx = workspace.begin()
        await tx.write("code", lambda old: changed(*numbers, text=old.decode()).encode())
        for path, text in files.items():
            await (tx.write(path, text.encode()) if text else tx.move(path, None))
        ids.append((await workspace.land(tx, str(len(ids)))).id)
        return ids

    return land


def edit(root, *numbers):
    make(root, {"code": changed(*numbers, text=(root / "code").read_text())})


async def test_the_users_staged_unstaged_and_later_edits_stay_out(workspace, root, land):
    edit(root, 5)
    make(root, {"other": "staged\n", "untracked": "mine"})
    git(root, "add", "code", "other")
    await land(1, **{"a b/é*.txt": "new\n", "run.log": "x"})
    edit(root, 10)
    ids, before = await land(20), state(root / "a b")
    made = await workspace.commit(ids, "--amend $(x)")
    assert (made.files, made.left_out) == (("a b/é*.txt", "code"), ("run.log",))
    assert git(root, "show", "HEAD:code") == changed(1, 20) and state(root / "a b") == before
    assert git(root, "show", ":code") == changed(1, 5, 20)
    assert (root / "code").read_text() == changed(1, 5, 10, 20)
    assert git(root, "status", "--short") == "MM code\nM  other\n?? untracked\n"
    assert git(root, "log", "--format=%s") == "--amend $(x)\nStart\n"


async def test_changes_that_build_on_the_users_are_refused(workspace, root, land):
    edit(root, 2)
    with pytest.raises(Refusal, match="In code, the run's changes touch lines"):
        await workspace.commit(await land(3), "No", "branch")
    assert git(root, "log", "--all", "--format=%s") == "Start\n"


async def test_a_second_commit_has_only_what_came_since(workspace, root, land):
    ids = await land(1, new="first\n", other="")
    await workspace.commit(ids, "One")
    with pytest.raises(Refusal, match="nothing to commit"):
        await workspace.commit(ids, "Again")
    made = await workspace.commit(await land(2, new="second\n"), "Two", "feature")
    assert (made.branch, made.files) == ("feature", ("code", "new"))
    assert not git(root, "status", "--short")


async def test_a_hook_that_refuses_leaves_all_as_it_was(workspace, root, land):
    make(root, {".git/hooks/pre-commit": "#!/bin/sh\necho Not today; exit 1\n"})
    (root / ".git/hooks/pre-commit").chmod(0o755)
    ids, branches = await land(1), git(root, "branch")
    with pytest.raises(Refusal, match="Not today"):
        await workspace.commit(ids, "One", "feature")
    assert (git(root, "branch"), git(root, "status", "--short")) == (branches, " M code\n")


async def test_a_folder_of_a_repository_that_converts_line_endings(root):
    make(root, {"app/code": LINES.replace("\n", "\r\n"), ".gitattributes": "code text eol=crlf\n"})
    commit_all(root)
    tx = (workspace := Workspace(root / "app")).begin()
    await tx.write("code", lambda old: old.replace(b"line 7", b"new 7"))
    await workspace.commit([(await workspace.land(tx, "k")).id], "One")
    assert git(root, "diff", "--numstat", "HEAD~") == "1\t1\tapp/code\n"
    assert not git(root, "status", "--short")


async def test_a_folder_that_is_no_repository_is_named(workspace, root):
    with pytest.raises(Refusal, match="not in a git repository"):
        await workspace.commit([], "One")


async def test_one_hunk_is_reverted_and_the_users_edits_stay(workspace, root, land):
    await land(1)
    edit(root, 10)
    ids = await land(20)
    (diff,) = await workspace.diff(ids)
    assert diff.has_own_hunks and "new 10" not in diff.text
    first = next(line for line in diff.text.splitlines() if line.startswith("@@"))
    ids.append((await workspace.revert(ids, "hunk", ["code"], first)).id)
    assert (root / "code").read_text() == changed(10, 20)
    assert "new 1\n" not in (await workspace.diff(ids))[0].text
    with pytest.raises(Refusal, match="has changed since"):
        await workspace.revert(ids, "again", ["code"], first)
    ids.append((await workspace.revert(ids, "file", ["code"])).id)
    assert (root / "code").read_text() == changed(10) and not await workspace.diff(ids)
