import asyncio
import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.workspace.folders import (
    LINES,
    commit_all,
    descendants,
    is_gone,
    land,
    make,
    python,
    replacing,
    state,
    until,
)
from windag_desktop.processes import programs
from windag_desktop.workspace import snapshots
from windag_desktop.workspace.changes import Collision, FileError
from windag_desktop.workspace.objects import Objects
from windag_desktop.workspace.workspace import Workspace

both_ways = pytest.mark.usefixtures("way")
only_sandbox = pytest.mark.parametrize("way", ["sandbox"], indirect=True)


async def start(tx, command):
    """A running command, once it has printed something."""
    printed = asyncio.Event()
    running = asyncio.create_task(tx.run(command, on_output=lambda _: printed.set()))
    await printed.wait()
    return running


@both_ways
async def test_a_command_sees_the_attempts_files_at_the_real_path(workspace, root):
    make(root, {"a": LINES, "gone": ""})
    tx = workspace.begin()
    await tx.write("a", replacing("line 1", "own"))
    await tx.run("rm gone")
    await land(workspace, "other", {"a": replacing("line 20", "landed")})
    before = state(root)

    result = await tx.run("pwd; ls; sed -n '1p;$p' a; echo made > b; echo oops >&2; exit 3")
    assert result == programs.CommandResult(3, f"{root}\na\nown\nlanded\n", "oops\n")
    assert await tx.read("b") == b"made\n" and state(root) == before


@both_ways
async def test_all_that_a_command_does_lands_and_is_undone_byte_for_byte(workspace, root):
    files = {"crlf": b"a\r\nb\xe9\r\n", "bin": b"\0\1", "run.sh": "", "old/name": "x", "flat": "f"}
    make(root, files | {"tree/leaf": "l", "nested/.git/HEAD": "h", "nested/code": "c"})
    (root / "link").symlink_to("crlf")
    (root / "was empty").mkdir()
    original = state(root)
    script = (
        r"printf 'c\r\n' >> crlf; printf '\377' >> bin; chmod 700 run.sh; mv old new; "
        r"ln -sfn ../nowhere link; rmdir 'was empty'; mkdir -p empty/deeper; rm flat; mkdir flat; "
        r"echo 1 > flat/in; rm -r tree; echo 2 > tree; echo 3 >> nested/code; "
        r"""echo 4 > "$(printf 'caf\351')" """
    )
    twin = root.with_name("twin")
    subprocess.run(["cp", "-a", root, twin], check=True)
    subprocess.run(script, shell=True, cwd=twin, check=True)

    tx = workspace.begin()
    assert (await tx.run(script)).ok and state(root) == original
    assert (await tx.run("cat flat/in tree new/name")).stdout == "1\n2\nx"
    change = await workspace.land(workspace.begin(await tx.checkpoint()), "k")
    assert state(root) == state(twin)
    undo = await workspace.take_back([change.id], "undo")
    assert state(root) == original
    await workspace.take_back([undo.id], "redo")
    assert state(root) == state(twin)


@both_ways
async def test_a_discarded_attempt_leaves_nothing_for_the_next(workspace, root):
    make(root, {"a": "1"})
    await workspace.begin().run("printf 2 > a; mkdir d; touch d/b")
    assert (await workspace.begin().run("ls; cat a")).stdout == "a\n1"
    make(root, {"a": "3"})
    assert (await Workspace(root).begin().run("ls; cat a")).stdout == "a\n3"


@both_ways
async def test_a_collision_survives_a_command_that_rewrites_the_file(workspace, root):
    make(root, {"a": "base\n"})
    tx = workspace.begin()
    await tx.write("a", b"own\n")
    make(root, {"a": "user\n"})
    assert (await tx.run("cat a; echo more >> a")).stdout == "own\n"
    with pytest.raises(Collision):
        await workspace.land(tx, "k")
    assert (root / "a").read_text() == "user\n"


@both_ways
async def test_ignored_output_lands_with_the_attempt_and_packages_arrive_at_once(workspace, root):
    make(root, {".gitignore": "dist/\n*.log\n", "dist/stale": "", "node_modules/old": ""})
    tx, listing = workspace.begin(), "ls dist/* *.log node_modules/* .venv/*"
    build = "rm -r dist && mkdir dist .venv && touch dist/app x.log node_modules/new .venv/python"
    assert (await tx.run(f"{build}; exit 1")).exit_code == 1
    assert tx.changed == ("dist/app", "dist/stale", "x.log")
    packages = {"node_modules/new", "node_modules/old", ".venv/python"}
    assert set((await workspace.begin().run(listing)).stdout.split()) == {"dist/stale", *packages}
    await workspace.land(tx, "k")
    listed = await workspace.begin().run(listing)
    assert set(listed.stdout.split()) == {"dist/app", "x.log", *packages}


@both_ways
@pytest.mark.parametrize("path", ["dist/own", "node_modules/pkg/own"])
async def test_an_ignored_file_that_the_attempt_wrote_stays_in_it(workspace, root, path):
    make(root, {".gitignore": "dist/\n", "dist/x": "", "node_modules/pkg/x": ""})
    before, tx = state(root), workspace.begin()
    await tx.write(path, b"1")
    await tx.run(f"printf 2 >> {path}")
    assert await tx.read(path) == b"12" and state(root) == before


@both_ways
async def test_tracked_files_count_whatever_gitignore_says(workspace, root):
    make(root, {"build/kept": "1", "src/a": "1"})
    commit_all(root)
    make(root, {".gitignore": "build/\nlogs/\n", "logs/old": ""})
    before, tx = state(root), workspace.begin()
    await tx.run("git status; echo 2 > build/kept; echo src/ > .gitignore")
    assert tx.changed == (".gitignore", "build/kept") and state(root) == before


@both_ways
async def test_keys_reach_neither_a_commands_environment_nor_the_store(
    workspace, root, home, monkeypatch
):
    for name in ("OPENAI_API_KEY", "HF_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "OBSCURE_API_KEY"):
        monkeypatch.setenv(name, "sk-provider")
    make(root, {".env": "sk-project"})
    result = await workspace.begin().run("env; cat .env", {"GIVEN": "value"})
    assert "API_KEY" not in result.stdout and "TOKEN=" not in result.stdout
    assert "GIVEN=value" in result.stdout and result.stdout.endswith("sk-project")
    assert not any(b"sk-project" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert not list(home.rglob(Objects.name(b"sk-project")[2:]))


@both_ways
async def test_a_command_gets_its_text_in_utf8_whatever_the_locale(root, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    line, values = 'echo héllo "$GIVEN"', {"GIVEN": "调研"}
    script = [f"print(ascii((await workspace.begin().run({line!a}, {values!a})).stdout))"]
    printed, _ = await (await python(script, root)).communicate()
    assert printed.decode().strip() == ascii("héllo 调研\n")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, names do not follow the locale")
async def test_a_name_that_the_locale_cannot_spell_gets_advice(root, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    script = [
        f"try: await workspace.begin().read({'é.txt'!a})",
        "except Exception as e: print(ascii(e))",
    ]
    printed, _ = await (await python(script, root)).communicate()
    assert printed.startswith(b"FileError(") and b"PYTHONUTF8=1" in printed


@both_ways
async def test_the_apps_own_folder_inside_the_workspace_is_left_alone(root, monkeypatch):
    monkeypatch.setenv("WINDAG_HOME", str(root / "app"))
    tx = Workspace(root).begin()
    await tx.run("touch made")
    assert tx.changed == ("made",) and await tx.glob("**") == ["made"]
    with pytest.raises(FileError, match="WinDAG's own"):
        await tx.write("app/config/grants/x.txt", b"shell")


@both_ways
async def test_stopping_a_command_ends_its_sleeping_children(workspace, root):
    others = set(descendants(os.getpid()))
    running = await start(workspace.begin(), "touch x; sleep 60 & setsid sleep 60 & echo up; wait")
    family = set(descendants(os.getpid())) - others
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: all(map(is_gone, family)))
    assert len(family) >= 3 and not state(root)


@both_ways
async def test_a_time_out_keeps_the_output_and_a_background_child_delays_nothing(workspace):
    result = await workspace.begin().run("echo partial; sleep 600", timeout=0.5)
    assert result.timed_out and not result.ok and result.stdout == "partial\n"
    assert (await workspace.begin().run("sleep 600 & cat; echo done")).stdout == "done\n"


async def test_endless_output_keeps_its_start_and_its_end(workspace, monkeypatch):
    monkeypatch.setattr(programs, "MAX_STDOUT", 4_000)
    live = []
    result = await workspace.begin().run("seq 300000", on_output=live.append)
    assert "".join(live).split() == [str(n) for n in range(1, 300_001)]
    assert result.stdout.startswith("1\n2\n") and result.stdout.endswith("300000\n")
    assert f"[{len(''.join(live)) - 4_000:,} characters left out]" in result.stdout


@both_ways
async def test_a_kill_leaves_no_orphan_and_no_trace(workspace, root):
    make(root, {"a": LINES, "b": "kept", "doomed": "x"})
    before = state(root)
    script = [
        "tx = workspace.begin(key='run/1')",
        "await tx.write('a', lambda old: b'own\\n' + old)",
        "line = 'echo half > b; rm doomed; mkdir d; sleep 60 & echo up; wait'",
        "await tx.run(line, on_output=lambda text: print(text, flush=True))",
    ]
    process = await python(script, root)
    await process.stdout.readline()
    family = descendants(process.pid)
    process.kill()
    await process.wait()
    await until(lambda: all(map(is_gone, family)))
    await asyncio.sleep(0.5)
    make(root, {"a": (root / "a").read_text() + "user\n", "later": "user"})

    await workspace.recover()
    mode = before["a"][0]
    assert state(root) == before | {
        "a": (mode, f"{LINES}user\n".encode()),
        "later": (mode, b"user"),
    }


@both_ways
async def test_five_commands_run_at_once_and_apart(workspace, root, tmp_path):
    (meeting := tmp_path / "meeting").mkdir()
    everyone = f'[ "$(ls {meeting} | wc -l)" -eq 5 ]'
    meet = f"echo $N > same; touch {meeting}/$N; until {everyone}; do sleep 0.01; done; cat same"
    running = (workspace.begin().run(meet, {"N": name}, timeout=20) for name in "abcde")
    assert "".join(result.stdout for result in await asyncio.gather(*running)).split() == [*"abcde"]


@only_sandbox
async def test_a_sandboxed_command_cannot_write_the_settings(workspace, home, way):
    result = await workspace.begin().run(f"touch {shlex.quote(str(home / 'config' / 'new'))}")
    assert "Read-only" in result.stderr and not (home / "config" / "new").exists()


@both_ways
async def test_a_save_during_a_command_is_never_taken_for_its_output(workspace, root):
    make(root, {"a": LINES})
    tx = workspace.begin()
    await tx.write("a", replacing("line 1", "own"))
    running = await start(tx, "echo up; sleep 60")
    assert (root / "a").read_text() == LINES
    make(root, {"a": LINES + "user\n"})
    running.cancel()
    await asyncio.wait([running])
    assert (root / "a").read_text() == LINES + "user\n"


@both_ways
async def test_whatever_changes_makes_a_commands_result_stale(workspace, root):
    make(root, {"a": "1"})
    tx = workspace.begin()
    await tx.write("own", b"")
    await tx.run("cp a b")
    change = await workspace.land(tx, "k")
    assert await workspace.unchanged(tx.reads, [change.id])
    make(root, {"a": "2"})
    assert not await workspace.unchanged(tx.reads, [change.id])


@both_ways
async def test_a_workspace_past_the_limit_is_refused_untouched(workspace, root, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILES", 2)
    make(root, dict.fromkeys("abc", ""))
    before, tx = state(root), workspace.begin()
    await tx.write("a", b"own")
    with pytest.raises(FileError, match="over 2 files"):
        await tx.run("true")
    assert state(root) == before


async def test_checkouts_are_private_and_their_changes_join_the_attempt(workspace, root):
    make(root, {"a": LINES, ".env": "KEY=1"})
    first, second = workspace.begin(), workspace.begin()
    await first.write("own", b"1")
    async with first.checkout() as one, second.checkout() as two:
        assert set(state(one)) == {"a", "own"} and set(state(two)) == {"a"}
        make(one, {"a": "first\n" + LINES})
        make(two, {"a": LINES + "second\n"})
    await workspace.land(first, "1")
    await workspace.land(second, "2")
    assert (root / "a").read_text() == f"first\n{LINES}second\n"


@both_ways
async def test_commands_import_the_attempts_code_through_an_editable_install(workspace, root):
    make(
        root,
        {
            "src/calc/__init__.py": "def add(a, b):\n    return a + b\n",
            "test_calc.py": "import calc\nassert calc.add(2, 3) == 5\n",
        },
    )
    commit_all(root)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(root / ".venv")}))
    make(packages, {"__editable__.calc.pth": str(root / "src")})
    make(root, {"notes.txt": "uncommitted"})
    original, tx = state(root), workspace.begin()

    await tx.write("src/calc/__init__.py", lambda old: old + b"def sub(a, b):\n    return a + b\n")
    await tx.write("test_calc.py", lambda old: old + b"assert calc.sub(3, 2) == 1\n")
    assert "AssertionError" in (await tx.run(".venv/bin/python test_calc.py")).stderr
    await tx.write("src/calc/__init__.py", lambda old: old[:-6] + b"a - b\n")
    assert (await tx.run(".venv/bin/python test_calc.py")).ok

    change = await workspace.land(tx, "k")
    assert change.files == ("src/calc/__init__.py", "test_calc.py")
    await workspace.take_back([change.id], "undo")
    assert state(root) == original


async def test_a_same_size_edit_within_a_second_does_not_run_stale_bytecode(workspace, root):
    def value():
        command = [sys.executable, "-E", "-c", "import m; print(m.x)"]
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout

    for number in "123":
        await land(workspace, number, {"m.py": f"x = {number}"})
        assert value() == f"{number}\n"


@both_ways
async def test_large_ignored_folders_are_shared_and_never_emptied(workspace, root, monkeypatch):
    monkeypatch.setattr(snapshots, "SMALL_ENTRIES", 2)
    make(root, {".gitignore": "data/\n"} | {f"pkg/data/{n}": "x" for n in range(5)})
    before, tx = state(root), workspace.begin()
    assert (await tx.run("rm .gitignore; cat pkg/data/*")).stdout == "xxxxx"
    async with tx.checkout() as folder:
        (folder / "pkg").rmdir()
        (folder / "pkg").symlink_to(root / "pkg")
    await workspace.begin().run("true")
    assert state(root) == before
