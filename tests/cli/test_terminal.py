import os
import pty
import select
import sys

from tests.runtime.words import task

GATED = [task("Make", command="echo draft"), task("Review", "Make", type="gate")]


def converse(windag, arguments, *turns):
    """Types each reply once its prompt has appeared. Gives the output, status and screen."""
    ours, theirs = pty.openpty()
    process, seen = windag.start(*arguments, stdin=theirs, stderr=theirs), b""
    try:
        for prompt, typed in turns:
            start = len(seen)
            while prompt.encode() not in seen[start:]:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 4096)
            os.write(ours, typed.encode())
        return process.communicate(timeout=60)[0], process.returncode, seen.decode(errors="replace")
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_gates_and_grants_are_asked_there(windag):
    turns = ("[y]es", "y\n"), ("[a]pprove", "what\n"), ("[a]pprove", "a\n")
    *ending, screen = converse(windag, ["run", windag.plan(GATED)], *turns)
    assert (ending, "echo draft" in screen) == (["draft\n", 0], True)


def test_a_question_is_answered_and_the_work_is_sent_back_with_a_note(windag):
    answers = iter(["TASK_BLOCKED: Which year?", "A long draft.", "Short."])
    windag.server.script = lambda call: next(answers)
    plan = windag.plan([task("Write"), task("Review", "Write", type="gate")])
    *ending, screen = converse(
        windag,
        ["run", plan, *windag.model],
        ("Your answer", "1989, I think\n"),
        ("[s]end back", "s\n"),
        ("What should change?", "\n"),
        ("[s]end back", "s\n"),
        ("What should change?", "Kürzer\n"),
        ("[a]pprove", "a\n"),
    )
    assert ending == ["Short.\n", 0]
    assert all(text in screen for text in ("Which year?", "A long draft.", "Say what should"))
    _, answered, revised = (call.prompt for call in windag.server.calls)
    assert "1989, I think" in answered
    assert "A long draft." in revised and "Kürzer" in revised


def test_what_is_saved_in_the_editor_is_passed_on_and_a_failed_edit_approves_nothing(
    windag, monkeypatch
):
    (editor := windag.folder / "my editor.py").write_text(
        "import pathlib, sys\n"
        "if input('Save? ') != 'yes': sys.exit(1)\n"
        "path = pathlib.Path(sys.argv[1])\n"
        "path.write_text(path.read_text() + ', edited\\n')"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"'{sys.executable}' '{editor}'")
    turns = [("[e]dit", "e\n"), ("Save?", "no\n"), ("[e]dit", "e\n"), ("Save?", "yes\n")]
    *ending, screen = converse(windag, ["run", windag.plan(GATED), "--allow", "shell"], *turns)
    assert (ending, "The editor failed" in screen) == (["draft, edited\n", 0], True)


def test_the_end_of_input_pauses_the_run_at_its_question(windag):
    arguments = ["run", windag.plan(GATED), "--allow", "shell"]
    assert converse(windag, arguments, ("[a]pprove", "\x04"))[1] == 3
    assert windag("resume", "last", "--approve", "Review") == "draft\n"
