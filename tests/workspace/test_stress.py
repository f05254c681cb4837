import asyncio
import random

import pytest

from tests.workspace.folders import commit_all, make, replacing, state
from windag_desktop.workspace.changes import Collision

ATTEMPTS, FILES, USER_EDITS = 20, 4, 10


def blank(name):
    """A slot for each editor, far enough apart to merge, and a tail at which all collide."""
    slots = (f"<{n}>\n{name} {n} a\n{name} {n} b\n" for n in range(ATTEMPTS + USER_EDITS))
    return "".join(slots)


@pytest.mark.parametrize("seed", [1, 2])
async def test_parallel_attempts_lose_no_landed_edit_and_keep_no_other(workspace, root, way, seed):
    names = [f"src/{n}.txt" for n in range(FILES)]
    make(root, {name: blank(name) for name in names})
    commit_all(root)
    repository = state(root / ".git")
    slots, tails, created, collisions = {name: {} for name in names}, [], set(), []

    async def attempt(number, fate, dice):
        files, by_command = dice.sample(names, 2), dice.random() < 0.4
        appends = dice.random() < 0.6
        while True:
            tx = workspace.begin(key=f"run/{number}")
            for name in files:
                await tx.write(name, replacing(f"<{number}>", f"<{number} done>"))
                await asyncio.sleep(dice.random() / 100)
            if appends:
                await tx.write(names[0], lambda old: old + f"tail {number}\n".encode())
            if by_command:
                assert (await tx.run(f"mkdir -p new; echo made > new/{number}")).ok
            if fate == "fails":
                return
            if fate == "cancelled":
                task = asyncio.current_task()
                asyncio.get_running_loop().call_later(dice.random() / 5, task.cancel)
                await tx.run(f"echo junk >> {files[0]}; rm {files[1]}; sleep 60")
            try:
                await workspace.land(tx, f"run/{number}")
                break
            except Collision:
                collisions.append(number)
        for name in files:
            slots[name][number] = "done"
        tails.extend([f"tail {number}"] * appends)
        created.update([f"new/{number}"] * by_command)

    async def user(dice):
        for number in range(ATTEMPTS, ATTEMPTS + USER_EDITS):
            await asyncio.sleep(dice.random() / 20)
            name = dice.choice(names)
            # An editor's own read and save are not atomic, and a save during a swap is only kept
            # restorable. Both have tests of their own, so this user saves between such moments.
            async with workspace._store.locked():
                make(
                    root, {name: (root / name).read_text().replace(f"<{number}>", f"<{number} u>")}
                )
            slots[name][number] = "u"

    fates = ["lands"] * 12 + ["fails"] * 4 + ["cancelled"] * 4
    random.Random(seed).shuffle(fates)
    work = [attempt(n, fate, random.Random(f"{seed} {n}")) for n, fate in enumerate(fates)]
    ends = await asyncio.gather(*work, user(random.Random(seed)), return_exceptions=True)

    assert [type(end) for end in ends if end] == [asyncio.CancelledError] * 4
    assert collisions
    for name in names:
        expected = blank(name)
        for number, mark in slots[name].items():
            expected = expected.replace(f"<{number}>", f"<{number} {mark}>")
        text = (root / name).read_text()
        assert text.startswith(expected)
        assert sorted(text[len(expected) :].splitlines()) == sorted(tails * (name == names[0]))
    assert set(await workspace.begin().glob("**")) == {*names, *created}
    assert state(root / ".git") == repository
