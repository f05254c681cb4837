"""What a command may do to the files that are not copied for it, and to the user's repository."""

import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

from tests.workspace.folders import commit_all, git, make, python, state
from windag_desktop.workspace import disk, snapshots
from windag_desktop.workspace.changes import Obstacle
from windag_desktop.workspace.commands import copies, sandbox
from windag_desktop.workspace.workspace import Workspace

pytestmark = pytest.mark.usefixtures("way")
PYTHON = shlex.quote(sys.executable)


@pytest.fixture(params=["layers", "links"])
def large(request, way, root, monkeypatch):
    """A folder and a file that are too large to copy, with and without bubblewrap's layers."""
    if request.param == "links":
        monkeypatch.setattr(sandbox, "can_layer", lambda *_: False)
    elif way == "plain":
        pytest.skip("only the sandbox has layers")
    monkeypatch.setattr(snapshots, "SMALL_ENTRIES", 4)
    monkeypatch.setattr(disk, "MAX_TRACKED_BYTES", 1_000)
    make(root, {".gitignore": "data/\n*.bin\n.env\nsmall/\n", "film.bin": "f" * 2_000})
    make(root, {f"data/{n}": str(n) for n in range(5)})


def virtualenv(root):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(root / ".venv")}))


async def test_git_clean_in_an_attempt_that_fails_loses_nothing(workspace, root, large):
    make(root, {"kept": "1", "small/a": "2", ".env": "A=3", "node_modules/pkg/index.js": "4"})
    git(root, "init", "-q")
    git(root, "add", "kept", ".gitignore")
    before = state(root)
    result = await workspace.begin().run("git clean -fdx; ls small")
    assert "No such file" in result.stderr and state(root) == before


@pytest.mark.parametrize("line", ["rm -rf data", "rm film.bin", "mv film.bin other", "mv data d"])
async def test_removing_or_moving_what_is_shared_fails_and_does_nothing(
    workspace, root, large, line
):
    before, tx = state(root), workspace.begin()
    assert not (await tx.run(line)).ok
    assert state(root) == before and tx.changed == ()


async def test_a_file_with_holes_is_copied_whole_and_keeps_them(workspace, root, large):
    with (root / "disk.bin").open("wb") as image:
        for place in (0, 20_000_003):
            image.seek(place)
            image.write(b"data")
        image.truncate(50_000_000)
    ran = await workspace.begin().run("cksum < disk.bin; du -k disk.bin")
    real = subprocess.run("cksum < disk.bin", shell=True, cwd=root, capture_output=True, text=True)
    assert ran.stdout.startswith(real.stdout) and int(ran.stdout.split()[2]) < 5_000


async def test_what_replaces_a_large_file_arrives_and_the_old_one_is_kept(workspace, root, large):
    line = "sed s/f/g/ film.bin > new.bin && mv new.bin film.bin"
    await workspace.begin().run(f"{line}; exit 1")
    assert (root / "film.bin").read_text() == "f" * 2_000
    result = await workspace.begin(key="run/1").run(line)
    assert result.ok and (root / "film.bin").read_text()[:2] == "gf"
    kept = Path(result.note.rpartition("See ")[2].rstrip("."), "film.bin")
    assert kept.read_text() == "f" * 2_000
    await workspace.forget("run")
    assert not kept.exists()


@pytest.mark.parametrize(
    "line",
    [
        "rm data/[12]",
        "mv data/1 one; echo more >> one",
        "echo x > data/1; echo y > data/new",
        "sort film.bin > film.bin; exit 1",
        "mv kept data/",
        "for each in f*; do echo x >> $each; done; exit 1",
        "for each in d*/*; do echo x >> $each; done; exit 1",
    ],
)
async def test_an_attempt_that_fails_leaves_large_data_as_it_was(workspace, root, large, line):
    make(root, {"kept": "1"})
    before = state(root)
    await workspace.begin().run(line)
    await workspace.begin().run("cat ./*")
    assert state(root) == before


async def test_work_in_a_large_folder_lands_and_is_undone(workspace, root, large):
    before, tx = state(root), workspace.begin()
    assert (await tx.run("find data -type f | wc -l; wc -c < film.bin")).stdout == "5\n2000\n"
    await tx.run("mv data/1 one; echo 2 >> data/2; mkdir data/more; echo 6 > data/more/6")
    assert (await tx.run("cat data/* data/more/*")).stdout == "022\n346\n"
    change = await workspace.land(tx, "k")
    assert change.files == ("data/1", "data/2", "data/more/6", "one")
    await workspace.take_back([change.id], "undo")
    assert state(root) == before


async def test_copies_of_large_data_follow_the_real_files(workspace, root, large):
    await workspace.begin().run(
        "echo x >> data/0; rm data/1; touch data/new; echo x >> film.bin; ls x"
    )
    make(root, {"data/2": "saved", "data/more/5": "5"})
    (root / "data/3").unlink()
    result = await workspace.begin().run("cat data/? data/more/5; ls data; wc -c < film.bin")
    assert result.stdout.split() == ["01saved450", "1", "2", "4", "more", "2000"]


async def test_data_too_large_to_copy_is_safe_until_it_is_shared(
    workspace, root, large, way, monkeypatch
):
    monkeypatch.setattr(copies, "MOST_ENTRIES", 0)
    before = state(root)
    result = await workspace.begin().run("mkdir -p data; echo x >> data/1; echo x >> film.bin")
    assert not result.ok and "WINDAG_SHARE=" in result.note and state(root) == before
    assert (await workspace.begin().run("cat film.bin")).ok == (way != "plain")
    monkeypatch.setenv("WINDAG_SHARE", os.pathsep.join(["data/", "film.bin"]))
    assert (await workspace.begin().run("printf x >> data/1")).ok
    assert (root / "data/1").read_text() == "1x"


async def test_a_key_that_is_printed_in_two_pieces_is_masked_live(workspace):
    heard = []
    line = "printf 'is sk-abcdefghijklmnop'; sleep .2; printf 1234567890abcdef"
    await workspace.begin().run(line, on_output=heard.append)
    assert "".join(heard).startswith("is [key:")


async def test_a_command_whose_large_output_is_dropped_keeps_no_deletion(workspace, root, large):
    make(root, {"packed": "x"})
    tx = workspace.begin()
    result = await tx.run("seq 1000 > unpacked; rm packed; exit 1")
    assert "None of its changes" in result.stderr and tx.changed == ()


async def test_a_clone_is_the_attempts_own_until_it_lands(workspace, root, tmp_path):
    make(library := tmp_path / "library", {"a": "1"})
    commit_all(library)
    tx = workspace.begin()
    assert (await tx.run(f"git clone -q {library} vendor")).ok and not state(root)
    assert (await tx.run("git -C vendor checkout -qb mine")).ok
    await workspace.land(tx, "k")
    assert git(root / "vendor", "status", "--short", "--branch") == "## mine\n"


async def test_git_works_in_a_folder_of_a_repository(root):
    make(root, {"app/web/a": "1\n", "app/api/b": "2\n", "c": "3\n"})
    commit_all(root)
    line = "echo 4 > a; touch new; git status --short; cat ../api/b ../../c"
    assert (await Workspace(root / "app/web").begin().run(line)).stdout == " M a\n?? new\n2\n3\n"


async def test_a_copy_of_a_folder_beside_the_workspace_is_a_copy(workspace, root):
    make(root.parent, {"template/a": "original", "inbox": "letter"})
    tx = workspace.begin()
    assert (await tx.run("cp -r ../template mine && echo changed > mine/a && mv ../inbox .")).ok
    assert (root.parent / "template/a").read_text() == "original"
    assert await tx.read("inbox") == b"letter" and not (root.parent / "inbox").exists()


async def test_packages_can_be_removed_and_installed_afresh(workspace, root):
    make(root, {"node_modules/old/x": "", "node_modules/kept/x": "1"})
    line = "rm -rf node_modules && mkdir -p node_modules/kept && echo 2 > node_modules/kept/x"
    assert (await workspace.begin().run(line)).ok
    assert set(state(root / "node_modules")) == {"kept", "kept/x"}
    assert "not removed" in (await workspace.begin().run("rm -r node_modules")).note
    assert (root / "node_modules/kept/x").read_text() == "2\n"


async def test_a_key_file_is_part_of_the_transaction(workspace, root):
    make(root, {".env": "TOKEN=mine", ".env.example": "TOKEN="})
    tx = workspace.begin()
    assert (await tx.run("cp .env.example .env")).ok and (root / ".env").read_text() == "TOKEN=mine"
    await workspace.take_back([(await workspace.land(tx, "k")).id], "undo")
    assert (root / ".env").read_text() == "TOKEN=mine"


async def test_undo_brings_back_ignored_files_that_were_moved(workspace, root):
    make(root, {".gitignore": "data/\narchive/\n", "data/raw.csv": "1,2"})
    before, tx = state(root), workspace.begin()
    await tx.run("mv data archive")
    await workspace.take_back([(await workspace.land(tx, "k")).id], "undo")
    assert state(root) == before


@pytest.mark.parametrize("mode", ["wal", "delete"])
async def test_a_database_that_is_open_is_shared_and_never_replaced(workspace, root, mode):
    def sql(statement):
        database = "sqlite3.connect('dev.db', isolation_level=None)"
        script = f"import sqlite3; print(*{database}.execute({statement!r}))"
        return f"{PYTHON} -c {shlex.quote(script)}"

    with closing(sqlite3.connect(root / "dev.db", isolation_level=None)) as app:
        app.executescript(
            f"PRAGMA journal_mode={mode}; CREATE TABLE t(x); INSERT INTO t VALUES (1)"
        )
        tx = workspace.begin()
        assert (await tx.run(sql("SELECT count(*) FROM t"))).stdout == "(1,)\n"
        assert (await tx.run(sql("INSERT INTO t VALUES (2)"))).ok
        assert not (await tx.run("rm dev.db; touch dev.db")).ok and tx.changed == ()
        app.execute("INSERT INTO t VALUES (3)")
    tx = workspace.begin()
    result = await tx.run(sql("SELECT sum(x) FROM t"))
    assert result.stdout == "(6,)\n" and tx.changed == ()


async def test_a_file_that_is_being_written_is_not_replaced_until_it_is_closed(workspace, root):
    make(root, {"log": "one\n"})
    tx = workspace.begin()
    await tx.write("log", lambda old: old + b"own\n")
    with (root / "log").open("a") as writer:
        with pytest.raises(Obstacle, match="log is open in"):
            await workspace.land(tx, "k")
        writer.write("two\n")
    await workspace.land(tx, "k")
    assert (root / "log").read_text() == "one\ntwo\nown\n"


async def test_git_reads_the_users_repository_and_cannot_change_it(workspace, root):
    make(root, {"a": "1\n", ".gitignore": "node_modules/\n.venv/\n"})
    commit_all(root)
    git(root, "branch", "other")
    make(root, {"a": "uncommitted\n", ".venv/pyvenv.cfg": "", "node_modules/pkg/x": ""})
    before, tx = state(root), workspace.begin()
    await tx.write("b", b"")
    assert (await tx.run("git status --short; git log --format=%s")).stdout == " M a\n?? b\nStart\n"
    who = "git -c user.name=A -c user.email=a@example.invalid"
    for line in (
        f"{who} commit -am x",
        f"{who} stash",
        "git checkout -f other",
        "git config a.b c",
    ):
        result = await tx.run(line)
        assert not result.ok and "cannot commit" in result.stderr and tx.changed == ("b",), line
    assert (await tx.run("git mv a c")).ok and state(root) == before


async def test_git_works_in_a_worktree(root):
    make(root, {"a": "1\n"})
    commit_all(root)
    git(root, "worktree", "add", "-q", tree := root.with_name("tree"))
    result = (
        await Workspace(tree).begin().run("echo 2 > a; git diff --stat; git branch --show-current")
    )
    assert "1 file changed" in result.stdout and result.stdout.endswith("tree\n")


async def test_the_workspaces_own_path_leads_to_the_attempts_files(workspace, root):
    make(root, {"a": "landed\n", "../beside": "neighbour\n"})
    (root / "link").symlink_to(root / "a")
    before, tx = state(root), workspace.begin()
    line = f'cd "{root}"; echo own > link; cat "$GIVEN" ../beside; pwd > where; echo out > ../made'
    assert (await tx.run(line, {"GIVEN": str(root / "a")})).stdout == "own\nneighbour\n"
    assert tx.changed == ("a", "where") and await tx.read("where") == f"{root}\n".encode()
    assert state(root) == before and (root.parent / "made").read_text() == "out\n"


async def test_a_data_folder_with_a_space_in_its_path_breaks_no_command(tmp_path, monkeypatch):
    monkeypatch.setenv("WINDAG_HOME", str(tmp_path / "Application Support"))
    make(root := tmp_path / "plain", {"a": "1"})
    result = await Workspace(root).begin().run(f"echo 2 >> {root}/a; cat {root}/a; echo {root}")
    assert result.stdout == f"12\n{root}\n" and (root / "a").read_text() == "1"


async def test_an_editable_install_with_a_finder_imports_the_attempts_code(workspace, root):
    finder = (
        "import sys, importlib.util as u\n"
        "class Finder:\n"
        "    @staticmethod\n"
        "    def find_spec(name, path=None, target=None):\n"
        f"        place = {str(root / 'lib/calc/__init__.py')!r}\n"
        "        return u.spec_from_file_location(name, place) if name == 'calc' else None\n"
        "sys.meta_path.append(Finder)\n"
    )
    name = "__editable___calc_finder"
    usual = "import os; os.environ['USUAL'] = 'ran'"
    make(virtualenv(root), {f"{name}.py": finder, "calc.pth": f"import {name}"})
    make(root, {"lib/calc/__init__.py": "", "site/sitecustomize.py": usual})
    tx = workspace.begin()
    await tx.write("lib/calc/new.py", b"print('own')")
    line = ".venv/bin/python -c \"import calc.new, os; print(os.environ['USUAL'])\""
    assert (await tx.run(line, {"PYTHONPATH": str(root / "site")})).stdout == "own\nran\n"


async def test_an_install_leaves_the_environment_pointing_at_the_workspace(workspace, root):
    packages = virtualenv(root)
    install = f'echo "$(pwd -P)/src" > .venv/{packages.relative_to(root / ".venv")}/calc.pth'
    assert (await workspace.begin().run(install)).ok
    assert (packages / "calc.pth").read_text() == f"{root}/src\n"

    (packages / "calc.pth").unlink()
    line = f"{install}; echo up; sleep 60"
    script = [f"await workspace.begin().run({line!r}, on_output=lambda t: print(t, flush=True))"]
    process = await python(script, root)
    await process.stdout.readline()
    process.kill()
    await process.wait()
    await workspace.recover()
    assert [path.read_text() for path in packages.glob("*.pth")] in ([], [f"{root}/src\n"])


async def test_a_new_virtualenv_works_in_the_workspace(workspace, root):
    assert (await workspace.begin().run(f"{PYTHON} -m venv --without-pip .venv")).ok
    assert str(root / ".venv") in (root / ".venv/bin/activate").read_text()


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_npm_workspaces_import_the_attempts_code(workspace, root, tmp_path, monkeypatch):
    manifest = {"private": True, "workspaces": ["packages/*"]}
    make(root, {"package.json": json.dumps(manifest), "main.js": "console.log(require('@x/lib'))"})
    make(root / "packages/lib", {"package.json": '{"name": "@x/lib", "version": "1.0.0"}'})
    make(root / "packages/lib", {"index.js": "module.exports = 'landed'"})
    install = "npm install --offline --no-audit --no-fund --no-update-notifier"
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
    tx = workspace.begin()
    assert (await tx.run(install)).ok
    await tx.write("packages/lib/index.js", b"module.exports = 'own'")
    assert (
        await tx.run(f"node main.js && {install} > /dev/null && node main.js")
    ).stdout == "own\n" * 2
    assert (root / "node_modules/@x/lib").resolve() == root / "packages/lib"


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")
async def test_uv_runs_the_attempts_code_and_leaves_the_environment_alone(workspace, root):
    project = '[project]\nname = "calc"\nversion = "1"\n[tool.uv]\npackage = false\n'
    make(root, {"pyproject.toml": project, "src/calc.py": "print('landed')"})
    make(packages := virtualenv(root), {"_calc.pth": str(root / "src")})
    tx = workspace.begin()
    await tx.write("src/calc.py", b"print('own')")
    result = await tx.run("uv run --offline --no-cache python -c 'import calc'")
    assert result.stdout == "own\n" and (packages / "_calc.pth").read_text() == str(root / "src")


async def test_a_command_that_closes_folders_stops_no_later_one(root):
    make(root, {"pkg/inner/a": "1"})
    script = [
        "tx = workspace.begin()",
        "await tx.run('chmod -R a-w pkg; mkdir shut; touch shut/x; chmod 0 shut')",
        "await workspace.begin().write('pkg/inner/a', b'2')",
        "await workspace.land(tx, 'k')",
        "print((await workspace.begin().run('cat pkg/inner/a; ls shut')).stdout)",
        "try: await workspace.begin().write('pkg/inner/a', b'3')",
        "except Exception as error: print(error)",
        "await workspace.forget('k')",
    ]
    # Without these two rights, root is refused what any other user is.
    plain_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if plain_user and not shutil.which("setpriv"):
        pytest.skip("root cannot give up its rights here")
    process = await python(script, root, before=plain_user)
    printed, _ = await process.communicate()
    assert (process.returncode, printed) == (0, b"1x\n\npkg/inner/a is read-only.\n")
