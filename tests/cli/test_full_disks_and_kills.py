"""Faults that users of similar tools have reported, where it takes a whole process to show them."""

import resource
import shutil

from tests.cli.conftest import wait_for
from tests.runtime.words import task, turns, write
from tests.scripted import Say


def test_work_survives_a_kill_and_an_emptied_temporary_folder(
    windag, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path_factory.mktemp("temporary")))
    answers = {"Landed": "Done.", "Unfinished": Say("On", endless=True)}
    windag.server.script = lambda call: turns(write(call.task, "work"), answers[call.task])(call)
    plan = windag.plan([task("Landed"), task("Unfinished", "Landed")])
    process = windag.start("run", plan, "--allow", "write", *windag.model)
    wait_for(lambda: len(windag.server.calls) == 4)
    process.kill()
    process.communicate()
    shutil.rmtree(temporary)
    temporary.mkdir()

    windag.server.script = lambda call: "Done."  # Nothing is written a second time.
    windag("resume", "last")
    assert [(windag.folder / name).read_text() for name in answers] == ["work", "work"]
    assert len(windag.server.calls) == 5


def test_a_save_that_runs_out_of_room_halfway_leaves_the_earlier_file(windag):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000))

    plan, saved = windag.plan([task("A", description="word " * 1_000)]), windag.plan("[]", "s.json")
    process = windag.start("export", plan, "-o", saved, preexec_fn=little_room)
    assert "Cannot write s.json: File too large." in process.communicate()[1]
    assert (process.returncode, (windag.folder / saved).read_text()) == (1, "[]")
    assert sorted(path.name for path in windag.folder.iterdir()) == [plan, saved]
