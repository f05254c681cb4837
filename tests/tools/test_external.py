import asyncio
import os
import sys
from pathlib import Path

import pytest

from tests.tools.boxes import Person
from tests.workspace.folders import descendants, is_gone, make, until
from windag_desktop.plan.model import Backend
from windag_desktop.tools.external import BackendError, run_backend
from windag_desktop.tools.external.usage import Usage
from windag_desktop.tools.grants import Grant

ACP = Backend(command=sys.executable, args=[str(Path(__file__).with_name("acp_agent.py"))])


def plain(script, **fields):
    return Backend(kind="process", command="sh", args=["-c", script, "agent"], **fields)


async def test_an_acp_agent_streams_asks_and_works_in_the_attempts_checkout(workspace, root):
    make(root, {"old.txt": "text"})
    tx, person, live = workspace.begin(), Person(Grant.WRITE), []
    async with tx.checkout() as folder:
        answer = await run_backend(ACP, "work", folder, live.append, person, Usage())

    assert answer == "allow_once reject_once reject_once "
    assert live[:2] == ["Let me see.", "\n[Edit]\n"]
    assert person.asked == [
        ("write", "new.txt"),
        ("shell", f"Edit\n{folder.parent / 'other.txt'}"),
        ("shell", "make test"),
    ]
    assert await tx.read("new.txt") == b"TEXT" and not (root / "new.txt").exists()


@pytest.mark.parametrize(
    "backend,prompt,cause",
    [
        (ACP, "refuse", "refusal"),
        (Backend(command="sh", args=["-c", "echo no such flag >&2"]), "", "no such flag"),
        (Backend(command="no-such-agent"), "", "Cannot find the program"),
        (plain("echo out of credit >&2; exit 4"), "x" * 500_000, "code 4. out of credit"),
    ],
    ids=["refusal", "not ACP", "missing", "exit code"],
)
async def test_an_agent_that_fails_says_why(root, backend, prompt, cause):
    with pytest.raises(BackendError, match=cause):
        await run_backend(backend, prompt, root, len, Person(), Usage())


@pytest.mark.parametrize("backend", [ACP, plain("sleep 60 & echo up; wait")], ids=["acp", "plain"])
async def test_a_stop_ends_the_agent_and_its_children(root, backend):
    others, live = set(descendants(os.getpid())), []
    running = asyncio.create_task(
        run_backend(backend, "hang", root, live.append, Person(), Usage())
    )
    await until(lambda: live)
    family = set(descendants(os.getpid())) - others
    running.cancel()
    await asyncio.wait([running])
    await until(lambda: all(map(is_gone, family)))
    assert running.cancelled() and len(family) == 2


@pytest.mark.parametrize(
    "given,expected", [("stdin", "$x 'y'||"), ("argument", "|$x 'y'|"), ("none", "||")]
)
async def test_a_plain_program_gets_the_prompt_and_no_provider_key(
    root, monkeypatch, given, expected
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-provider")
    backend = plain('cat; printf "|%s|%s" "$1" "$OPENAI_API_KEY"', input=given)
    assert await run_backend(backend, "$x 'y'", root, len, Person(), Usage()) == expected


async def test_an_acp_agents_answer_is_its_last_message_by_id(root):
    assert await run_backend(ACP, "two messages", root, len, Person(), Usage()) == "It is four."
