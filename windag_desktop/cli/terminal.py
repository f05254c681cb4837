"""The person at a terminal, who is asked about gates, questions and grants, one at a time."""

import asyncio
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from windag_desktop import storage
from windag_desktop.cli import printing
from windag_desktop.cli.progress import Reporter
from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs, steering
from windag_desktop.engine.enums import Need, Topic, Verdict
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.state import Node
from windag_desktop.errors import WindagError
from windag_desktop.runtime import controls, history
from windag_desktop.runtime.run import Run
from windag_desktop.runtime.undo import undo
from windag_desktop.tools.grants import Grant

_SECONDS_BETWEEN_LOOKS = 0.05
_MEANINGS = {
    Grant.WRITE: "wants to write",
    Grant.SHELL: "wants to run this, with your rights",
    Grant.WEB: "wants to reach",
}


def is_present() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and (sys.stderr.isatty() or sys.stdout.isatty()))


class Terminal:
    """Asks the person at a terminal about grants, gates and questions."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._floor = asyncio.Lock()
        self._line: asyncio.Future[bytes] | None = None
        self.run: Run | None = None

    async def allow(self, grant: Grant, detail: str, task: str) -> bool:
        async with self._attention():
            assert self.run
            if grant in self.run.options.allow:
                return True
            printing.note(f'\n"{task}" {_MEANINGS[grant]}:\n  {detail}')
            try:
                choice = await self._choose("yes", f"all {grant} in this run", "no")
            except EOFError:
                return False
            if choice.startswith("all"):
                self.run.grant(grant)
            return choice != "no"

    async def attend(self, run: Run) -> None:
        """Ask about each open request, for as long as the run goes on."""
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if not (run.is_driven and (node := next(iter(run.state.requests.values()), None))):
                continue
            async with self._attention():
                try:
                    if node.request:
                        await self._ask(run, node, node.request)
                except EOFError:
                    run.record(ev.Paused("It is waiting for a person."))
                    return
                except WindagError as error:
                    printing.note(str(error))

    async def _ask(self, run: Run, node: Node, request: ev.Asked) -> None:
        printing.note(f"\n── {node.title} ──\n{request.question}".rstrip())
        text = None
        if request.need is Need.REVIEW:
            verdict, text = await self._review(run, node)
        elif request.need is Need.GO_AHEAD or request.topic is Topic.GRANT:
            verdict = (
                Verdict.APPROVE if await self._choose("yes", "no") == "yes" else Verdict.REJECT
            )
        elif request.draft:
            printing.note(request.draft)
            choice = await self._choose("approve", "edit and approve", "reject")
            verdict = Verdict.REJECT if choice == "reject" else Verdict.APPROVE
            text = await _edited(request.draft) if choice.startswith("edit") else None
        else:
            verdict, text = Verdict.ANSWER, await self._read("Your answer (Ctrl+D for later): ")
        if node.request is request:
            run.record(controls.decision(node, verdict, text))

    async def _review(self, run: Run, gate: Node) -> tuple[Verdict, str | None]:
        content = outputs.passed_on(gate)
        changes = [change for node in steering.authors(gate) for change in changes_under(node)]
        diffs = await history.workspace_of(run.state).diff([landed.change for landed in changes])
        printing.note("\n".join([content, *(diff.text for diff in diffs)]))
        choices = ["approve", "edit and approve", "send back", "reject"]
        match await self._choose(
            *(c for c in choices if steering.authors(gate) or c != "send back")
        ):
            case "edit and approve":
                return Verdict.APPROVE, await _edited(content)
            case "send back":
                return Verdict.SEND_BACK, await self._read("What should change? ")
            case "reject":
                if (
                    changes
                    and await self._choose("take the files back", "keep them") != "keep them"
                ):
                    await undo(run, changes)
                return Verdict.REJECT, None
        return Verdict.APPROVE, None

    async def _choose(self, *choices: str) -> str:
        offer = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
        while True:
            typed = (await self._read(f"{offer}? ")).lower()
            typed = "approve" if typed in ("y", "yes") and "approve" in choices else typed
            if choice := next((c for c in choices if typed and c.startswith(typed)), None):
                return choice

    async def _read(self, prompt: str) -> str:
        print(prompt, end="", file=sys.stderr, flush=True)
        # A question that was withdrawn leaves its reader waiting, and the next one takes it over.
        if self._line is None or self._line.done():
            self._line = _next_line()
        if not (line := await asyncio.shield(self._line)):
            raise EOFError
        return line.decode(errors="replace").strip()

    @asynccontextmanager
    async def _attention(self) -> AsyncIterator[None]:
        async with self._floor:
            with self._reporter.hushed():
                yield


def _next_line() -> asyncio.Future[bytes]:
    """Reads in a daemon thread, and unbuffered, so that a pending read cannot hold up the exit."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[bytes] = loop.create_future()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as terminal:
            typed = terminal.readline()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(line.set_result, typed)

    threading.Thread(target=read, daemon=True).start()
    return line


async def _edited(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    command = shlex.split(editor or ("notepad" if os.name == "nt" else "vi"), posix=os.name != "nt")
    with tempfile.TemporaryDirectory(prefix="windag-") as folder:
        path = Path(folder, "review.md")
        storage.write_whole(path, text)
        try:
            await asyncio.to_thread(
                subprocess.run, [*command, str(path)], stdout=sys.stderr, check=True
            )
        except (OSError, subprocess.CalledProcessError) as error:
            raise WindagError(
                f"The editor failed: {error}. Set EDITOR to one that works."
            ) from None
        return storage.read_text(path).rstrip("\n")
