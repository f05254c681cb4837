import asyncio
import errno
import os
import random
import subprocess
import sys
from contextlib import nullcontext

import pytest
from pathspec import GitIgnoreSpec

from tests.workspace.folders import LINES, commit_all, land, make, python, replacing, state
from windag_desktop.workspace import disk
from windag_desktop.workspace.changes import Collision, FileError, Obstacle
from windag_desktop.workspace.ignores import Patterns
from windag_desktop.workspace.workspace import Workspace


async def test_an_attempt_sees_its_own_changes_and_no_one_else_does(workspace, root):
    make(root, {"old.txt": "old"})
    before, tx = state(root), workspace.begin()
    await tx.write("new/deep.txt", b"needle")
    await tx.run("rm old.txt")

    assert await tx.read("new/deep.txt") == b"needle"
    assert await tx.glob("**/*.txt") == ["new/deep.txt"]
    assert await tx.grep("needle|old") == [("new/deep.txt", 1, "needle")]
    assert await tx.exists("new") and not await tx.exists("old.txt")
    assert tx.changed == ("new/deep.txt", "old.txt")
    assert await workspace.begin().glob("**") == ["old.txt"]
    assert state(root) == before


async def test_an_attempt_sees_what_lands_meanwhile(workspace, root):
    make(root, {"a": "first"})
    tx = workspace.begin()
    await tx.read("a")
    await land(workspace, "other", {"a": "second"})
    assert await tx.read("a") == b"second"


@pytest.mark.parametrize("ending,codec", [("\n", "utf-8"), ("\r\n", "latin-1")])
async def test_edits_by_two_attempts_and_the_user_merge(workspace, root, ending, codec):
    original = ("café\n" + LINES).replace("\n", ending).encode(codec)
    make(root, {"a": original})
    first, second = workspace.begin(), workspace.begin()
    await first.write("a", replacing("line 2", "first"))
    seen = await second.read("a")
    make(root, {"a": original.replace(b"line 10", b"user")})
    await workspace.land(first, "1")
    await second.write("a", seen.replace(b"line 19", b"second"))
    await workspace.land(second, "2")

    expected = original.replace(b"line 2", b"first", 1).replace(b"line 10", b"user")
    assert (root / "a").read_bytes() == expected.replace(b"line 19", b"second")


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda root: make(root, {"a": LINES.replace("line 5", "user")}),
        lambda root: (root / "a").unlink(),
        lambda root: make(root, {"a": b"\0binary"}),
    ],
)
async def test_a_collision_names_the_file_and_changes_nothing(workspace, root, meanwhile):
    make(root, {"a": LINES})
    tx = workspace.begin()
    await tx.write("a", replacing("line 5", "agent"))
    await tx.write("b/c", b"new")
    meanwhile(root)
    before = state(root)
    with pytest.raises(Collision) as collision:
        await workspace.land(tx, "k")
    assert collision.value.files == ("a",)
    assert state(root) == before and await workspace.landed("k") is None


async def test_a_folder_that_became_a_link_is_not_written_through(workspace, root, tmp_path):
    tx = workspace.begin()
    await tx.write("out/file", b"x")
    (outside := tmp_path / "outside").mkdir()
    (root / "out").symlink_to(outside)
    with pytest.raises(Collision):
        await workspace.land(tx, "k")
    assert not state(outside)


async def test_landing_twice_with_one_key_lands_once(workspace, root):
    make(root, {"log": "one\n"})
    tx = workspace.begin()
    await tx.write("log", lambda old: old + b"two\n")
    checkpoint = await tx.checkpoint()
    change = await workspace.land(tx, "k")
    make(root, {"log": "user\n"})

    later = Workspace(root)
    assert await later.landed("k") == await later.land(later.begin(checkpoint), "k") == change
    assert (root / "log").read_text() == "user\n"


async def test_a_checkpoint_restores_the_changes_their_bases_and_the_reads(workspace, root):
    make(root, {"a": LINES, "b": LINES})
    tx = workspace.begin()
    assert await tx.checkpoint() is None
    await tx.write("a", replacing("line 1", "agent"))
    await tx.read("b")
    checkpoint = await tx.checkpoint()
    make(root, dict.fromkeys("ab", LINES + "user\n"))

    later = Workspace(root)
    resumed = later.begin(checkpoint)
    assert resumed.reads == tx.reads
    await resumed.write("b", LINES.replace("line 1", "agent", 1).encode())
    await later.land(resumed, "k")
    for name in "ab":
        assert (root / name).read_text() == LINES.replace("line 1", "agent", 1) + "user\n"


async def test_undo_keeps_later_edits_and_can_be_redone(workspace, root):
    make(root, {"a": LINES, "private": "1"})
    (root / "private").chmod(0o600)
    original = state(root)
    first = await land(workspace, "r/1", {"a": replacing("line 1", "one"), "x/y/z": "1"})
    second = await land(workspace, "r/2", {"a": replacing("one", "two"), "private": "2"})
    make(root, {"a": (root / "a").read_text() + "user\n"})
    done = state(root)
    assert done["private"][0] == original["private"][0]

    undo = await workspace.take_back([second.id, first.id], "r/undo")
    assert undo.files == ("a", "private", "x/y/z")
    assert state(root) == original | {"a": (original["a"][0], f"{LINES}user\n".encode())}
    assert (await workspace.take_back([first.id, second.id], "r/again")).files == ()

    await workspace.take_back([undo.id], "r/redo")
    assert state(root) == done
    assert (await workspace.take_back([first.id, second.id], "r/undo-2")).files == undo.files


async def test_an_undo_that_collides_changes_nothing(workspace, root):
    change = await land(workspace, "k", {"a": "agent", "b": "agent"})
    make(root, {"b": "user"})
    before = state(root)
    with pytest.raises(Collision, match="b collide"):
        await workspace.take_back([change.id], "undo")
    assert state(root) == before


async def test_undo_keeps_a_new_folder_that_the_user_has_put_files_in(workspace, root):
    change = await land(workspace, "k", {"docs/agent": "x"})
    make(root, {"docs/user": "y"})
    await workspace.take_back([change.id], "undo")
    assert set(state(root)) == {"docs", "docs/user"}


async def test_reapplying_brings_back_only_what_is_missing(workspace, root):
    change = await land(workspace, "r1/a", {"a": "made\n", "b": "made\n"})
    assert await workspace.reapply(change.id, "r2/a") is None
    make(root, {"a": "edited by hand\n"})
    assert await workspace.reapply(change.id, "r3/a") is None
    (root / "b").unlink()
    assert (await workspace.reapply(change.id, "r4/a")).files == ("b",)
    assert (root / "a").read_text() == "edited by hand\n"


async def test_an_undone_change_is_not_taken_for_present_under_other_edits(workspace, root):
    change = await land(workspace, "r1/a", {"a": "made\n"})
    await workspace.take_back([change.id], "r1/undo")
    make(root, {"a": "something else\n"})
    with pytest.raises(Collision):
        await workspace.reapply(change.id, "r2/a")


@pytest.mark.parametrize(
    "edit,fresh",
    [
        ({"unread.txt": "other"}, True),
        ({"read.txt": "changed"}, False),
        ({"missing.txt": "appeared"}, False),
        ({"docs/new.md": ""}, False),
        ({"unread.txt": "TODO"}, False),
    ],
)
async def test_reads_go_stale_by_others_edits_but_not_by_the_runs_own(workspace, root, edit, fresh):
    make(root, {"read.txt": "x", "unread.txt": "y", "docs/a.md": "TODO"})
    tx = workspace.begin()
    await tx.write("docs/own.md", b"TODO")
    await asyncio.gather(tx.read("read.txt"), tx.glob("docs/*.md"), tx.grep("TODO"))
    with pytest.raises(FileError):
        await tx.read("missing.txt")
    own = await workspace.land(tx, "r/1")
    later = await land(workspace, "r/2", {"read.txt": "TODO", "docs/b.md": ""})
    assert not await workspace.unchanged(tx.reads, [own.id])
    make(root, edit)
    assert await workspace.unchanged(tx.reads, [own.id, later.id]) is fresh


async def test_a_full_disk_lands_nothing(workspace, root, monkeypatch):
    make(root, {"a": "old", "z": "old"})
    before, create = state(root), disk.create

    def fill_up(path, mode, data, *, durable):
        create(path, mode, data, durable=durable)
        if data == b"too much":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    monkeypatch.setattr(disk, "create", fill_up)
    with pytest.raises(Obstacle):
        await land(workspace, "k", {"a": "new", "m/n": "new", "z": "too much"})
    assert state(root) == before


async def test_a_save_in_the_middle_of_landing_is_kept(workspace, root, monkeypatch):
    make(root, {"a": LINES, "b": LINES})
    draft = disk.draft

    def save_meanwhile(*arguments):
        make(root, {"b": LINES + "user\n"})
        monkeypatch.setattr(disk, "draft", draft)
        return draft(*arguments)

    monkeypatch.setattr(disk, "draft", save_meanwhile)
    await land(workspace, "k", dict.fromkeys("ab", replacing("line 1", "agent")))
    assert (root / "b").read_text() == (root / "a").read_text() + "user\n"
    assert "agent" in (root / "a").read_text()


@pytest.mark.parametrize("files_written", [0, 2])
async def test_a_kill_while_landing_leaves_no_half_landed_files(workspace, root, files_written):
    make(root, {"a": "old", "c": "old"})
    before = state(root)
    script = [
        "from windag_desktop.workspace import disk",
        f"real, left = disk.draft, iter(range({files_written}, -1, -1))",
        "disk.draft = lambda *a: [real(*a), next(left) or os._exit(9)][0]",
        "tx = workspace.begin()",
        "for name in ('a', 'b/new', 'c'): await tx.write(name, b'new')",
        "print(await tx.checkpoint(), flush=True)",
        "await workspace.land(tx, 'k')",
    ]
    checkpoint, _ = await (await python(script, root)).communicate()
    assert state(root) != before

    await workspace.recover()
    assert state(root) == before and await workspace.landed("k") is None
    change = await workspace.land(workspace.begin(checkpoint.decode().strip()), "k")
    assert change.files == ("a", "b/new", "c")


async def test_two_processes_lose_none_of_each_others_edits(root):
    make(root, {"count": ""})
    script = [
        "from windag_desktop.workspace.changes import Collision",
        "for n in range(15):",
        "    while True:",
        "        tx = workspace.begin()",
        "        await tx.write('count', lambda old: old + f'{os.getpid()} {n}\\n'.encode())",
        "        try: await workspace.land(tx, f'{os.getpid()}/{n}'); break",
        "        except Collision: pass",
    ]
    processes = [await python(script, root) for _ in range(2)]
    assert [await process.wait() for process in processes] == [0, 0]
    assert len(set((root / "count").read_text().splitlines())) == 30


async def test_the_users_repository_is_untouched(workspace, root):
    make(root, {"a": "one\r\n", ".gitattributes": "* text=auto\n", ".gitignore": "out/\n"})
    commit_all(root)
    before = state(root)
    change = await land(workspace, "k", {"a": "two\r\n", "out/b": "x"})
    await workspace.glob("**")
    await workspace.take_back([change.id], "undo")
    assert state(root) == before


async def test_diffs_show_each_files_net_change(workspace, root):
    make(root, {"a": LINES, "gone": "x\n", "from": "moved\n", "image": b"\0one"})
    first = await land(workspace, "1", {"a": replacing("line 3", "draft"), "tmp": "x"})
    tx = workspace.begin()
    await tx.write("a", replacing("draft", "final"))
    for name, content in {"image": b"\0two", "to": b"moved\n", "big": b"y\n" * 200_000}.items():
        await tx.write(name, content)
    await tx.write("id_rsa", b"secret")
    await tx.run("rm gone from tmp")
    diffs = {
        d.path: d for d in await workspace.diff([first.id, (await workspace.land(tx, "2")).id])
    }

    assert {path: diff.status for path, diff in diffs.items()} == {
        "a": "modified",
        "big": "added",
        "gone": "deleted",
        "id_rsa": "added",
        "image": "modified",
        "to": "renamed",
    }
    assert "-line 3\n+final\n" in diffs["a"].text and "draft" not in diffs["a"].text
    assert diffs["image"].binary and diffs["to"].old_path == "from"
    assert diffs["big"].text.endswith("not shown.]\n") and "secret" not in diffs["id_rsa"].text


async def test_forgetting_a_run_frees_its_space_once_no_attempt_is_open(workspace, root, home):
    def size():
        return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())

    make(root, {"a": "old"})
    await land(workspace, "gone/1", {"big": os.urandom(2_000_000)})
    kept = await land(workspace, "kept/1", {"a": "new"})
    tx = workspace.begin()
    await tx.write("open", b"unrecorded")
    await workspace.forget("gone/")
    assert await tx.read("open") == b"unrecorded" and size() > 2_000_000

    tx.close()
    await workspace.recover()
    assert size() < 500_000 and await workspace.landed("gone/1") is None
    await workspace.take_back([kept.id], "kept/undo")
    assert (root / "a").read_text() == "old"


@pytest.mark.parametrize(
    "pattern,expected",
    [
        ("*.md", ["a.md"]),
        ("./**/*.md", ["a.md", "docs/b.md", "docs/deep/c.md", "vendor/tracked.md"]),
        ("docs/*/*.{md,txt}", ["docs/deep/c.md", "docs/deep/d.txt"]),
        ("docs/deep", ["docs/deep/c.md", "docs/deep/d.txt"]),
        ("data/**/*.md", ["data/x/e.md"]),
        ("[id].txt", ["[id].txt"]),
        ("nowhere/*", []),
    ],
)
async def test_globs_enter_ignored_folders_only_by_name(workspace, root, pattern, expected):
    names = "a.md .hidden.md [id].txt docs/b.md docs/deep/c.md docs/deep/d.txt vendor/tracked.md"
    make(root, dict.fromkeys(names.split(), ""))
    commit_all(root)
    make(root, {".gitignore": "data/\nvendor/\n!\n\\", "data/x/e.md": "", "node_modules/f.md": ""})
    assert await workspace.glob(pattern) == expected


async def test_the_outline_is_short_and_says_what_it_leaves_out(workspace, root):
    assert await workspace.outline() == ""
    make(root, {f"src/{n}.py": "" for n in range(300)} | {"README.md": "", ".venv/x": ""})
    lines = (await workspace.outline()).splitlines()
    assert lines[:2] == ["README.md", "src/"] and lines[-1] == "src/… and 280 more"


def test_a_run_that_touches_no_file_imports_no_git(root):
    script = (
        "import asyncio, sys; from windag_desktop.workspace.workspace import Workspace\n"
        "async def main(w):\n"
        "    await w.recover(); tx = w.begin(); await tx.checkpoint(); await w.land(tx, 'k')\n"
        "asyncio.run(main(Workspace(sys.argv[1])))\n"
        "assert not {'pygit2', 'filelock', 'pathspec', 'regex', 'psutil'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, root]).returncode == 0


async def test_a_stop_at_any_moment_lands_all_or_nothing_and_leaves_no_lock(workspace, root):
    stopped = []
    for number in range(40):
        landing = asyncio.create_task(
            land(workspace, str(number), dict.fromkeys("ab", str(number)))
        )
        await asyncio.sleep(number / 4000)
        landing.cancel()
        stopped += await asyncio.gather(landing, return_exceptions=True)
        contents = [content for _, content in state(root).values()]
        assert len(contents) in (0, 2) and len(set(contents)) <= 1
    assert await land(Workspace(root), "last", {"a": "done"})


def test_ignore_patterns_match_as_pathspecs_own_do():
    rng = random.Random(0)
    pieces = [*"ab.*****?/", "**/", "/**", "[ab]", "[!a]", "\\*", "[*]", "[]a]", "(", "\\["]
    for _ in range(1_000):
        line = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        ours, theirs = Patterns(line.encode()), GitIgnoreSpec.from_lines([line])
        for _ in range(20):
            path = "a" + "".join(rng.choices("aaabb./*([]", k=rng.randint(0, 6)))
            if "!" in line:  # pathspec lets [!a] match a slash, and git does not.
                path = path.replace("/", "")
            assert ours[path] == theirs.check_file(path).include, (line, path)


async def test_a_rename_by_case_alone_keeps_the_file_where_case_is_ignored(
    workspace, root, monkeypatch
):
    real = disk.status

    def ignoring_case(path):
        entries = path.parent.iterdir() if path.parent == root else ()
        return real(next((e for e in entries if e.name.lower() == path.name.lower()), path))

    def content(path, found, read=disk.content):
        return read(next(e for e in root.iterdir() if e.name.lower() == path.name.lower()), found)

    make(root, {"button.tsx": "code"})
    monkeypatch.setattr(disk, "status", ignoring_case)
    monkeypatch.setattr(disk, "content", content)
    tx = workspace.begin()
    await tx.move("button.tsx", "Button.tsx")
    change = await workspace.land(tx, "k")
    assert list(state(root)) == ["Button.tsx"]
    await workspace.take_back([change.id], "undo")
    assert list(state(root)) == ["button.tsx"]


async def test_an_append_is_undone_beneath_a_later_one(workspace, root):
    make(root, {"log": "one\n"})
    change = await land(workspace, "k", {"log": lambda old: old + b"two\n"})
    make(root, {"log": "one\ntwo\nthree\n"})
    await workspace.take_back([change.id], "undo")
    assert (root / "log").read_text() == "one\nthree\n"


async def test_one_builds_output_replaces_anothers_and_never_a_persons(workspace, root):
    make(root, {".gitignore": "dist/\n"})
    first, second, third = (workspace.begin() for _ in range(3))
    for number, tx in enumerate((first, second, third)):
        await tx.run(f"mkdir dist; echo {number} > dist/app")
    await workspace.land(first, "1")
    await workspace.land(second, "2")
    assert (root / "dist/app").read_text() == "1\n"
    make(root, {"dist/app": "by hand\n"})
    with pytest.raises(Collision):
        await workspace.land(third, "3")


@pytest.mark.parametrize("later,merges", [(b'version = "1"\n', False), (b"\n[tool.b]\n", True)])
async def test_appends_to_settings_merge_only_as_blocks_of_their_own(
    workspace, root, later, merges
):
    make(root, {"a.toml": "[project]\n"})
    tx = workspace.begin()
    await tx.write("a.toml", lambda old: old + later)
    make(root, {"a.toml": (theirs := "[project]\n\n[tool.a]\nfix = true\n")})
    with nullcontext() if merges else pytest.raises(Collision):
        await workspace.land(tx, "k")
    assert (root / "a.toml").read_text() == theirs + (later.decode() if merges else "")
