"""What an attempt and a private checkout cost, on generated workspaces of 200 and 20,000 files.

Run: python tests/benchmarks/workspace_cost.py
"""

import asyncio
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from windag_desktop.workspace.commands import sandbox
from windag_desktop.workspace.workspace import Workspace

SMALL, LARGE = 200, 20_000
ATTEMPTS, ROUNDS = 40, 5


def git(root, *arguments):
    settings = ["user.name=Test", "user.email=test@example.invalid", "gc.auto=0"]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=root, check=True, capture_output=True)


def generate(root, count):
    """Files of about 3 kB, fifty to a folder."""
    dice = random.Random(count)
    for number in range(count):
        path = root / f"package{number // 1000}" / f"module{number // 50}" / f"{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{n} = {dice.random()}\n" for n in range(100)))
    (root / ".gitignore").write_text("*.log\nbuild/\n.venv/\n")
    return Workspace(root)


async def timed(work):
    start = time.perf_counter()
    await work
    return (time.perf_counter() - start) * 1000


async def attempt(workspace, key):
    tx = workspace.begin()
    await tx.read("package0/module0/1.py")
    await tx.write("package0/module0/2.py", lambda old: old + b"more = 1\n")
    await tx.write(f"notes/{key}.md", b"Done.\n")
    await workspace.land(tx, key)


async def checkout_ready(workspace):
    start = time.perf_counter()
    async with workspace.begin().checkout():
        return (time.perf_counter() - start) * 1000


async def main(scratch):
    os.environ["WINDAG_HOME"] = str(scratch / "home")
    small, large = generate(scratch / "small", SMALL), generate(scratch / "large", LARGE)
    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "Start"], ["repack", "-ad"]):
        git(large.root, *arguments)

    costs = [[await timed(attempt(w, str(n))) for w in (small, large)] for n in range(ATTEMPTS)]
    on_small, on_large = (statistics.median(column) for column in zip(*costs, strict=True))
    print(f"File-tool attempt: {on_small:.1f} ms on {SMALL} files, {on_large:.1f} ms on {LARGE:,}")
    print(f"  ratio {on_large / on_small:.2f} (target: at most 1.5)")

    print(f"First checkout: {await checkout_ready(large):.0f} ms")
    rounds = []
    for number in range(ROUNDS):
        await attempt(large, f"between-{number}")
        add = asyncio.to_thread(git, large.root, "worktree", "add", scratch / f"tree{number}")
        rounds.append((await checkout_ready(large), await timed(add)))
    pooled, worktree = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"Later checkouts: {pooled:.0f} ms; git worktree add: {worktree:.0f} ms")
    print(f"  ratio {pooled / worktree:.2f} (target: at most 0.5)")

    for name, switch in [("bubblewrap", "")] * sandbox.available() + [("no sandbox", "off")]:
        os.environ["WINDAG_SANDBOX"] = switch
        for workspace, count in ((small, SMALL), (large, LARGE)):
            runs = [await timed(workspace.begin().run("true")) for _ in range(ROUNDS)]
            print(f"A whole command, {name}, {count:,} files: {statistics.median(runs):.0f} ms")

    root = large.root
    del large, workspace
    print(f"A checkout left by an earlier run: {await checkout_ready(Workspace(root)):.0f} ms")
    return on_large <= 1.5 * on_small and pooled <= worktree / 2


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if asyncio.run(main(Path(folder))) else 1)
