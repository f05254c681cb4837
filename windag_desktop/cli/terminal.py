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
from windag_desktop.app.requests import (
    Allowed,
    Breakpoint,
    Decision,
    MissingGrants,
    Permission,
    Permit,
    Request,
    Review,
    SkillGap,
)
from windag_desktop.app.session import Session
from windag_desktop.cli import printing
from windag_desktop.cli.progress import Reporter
from windag_desktop.engine.enums import Verdict
from windag_desktop.errors import WindagError
from windag_desktop.runtime import history
from windag_desktop.tools.grants import Grant

_SECONDS_BETWEEN_LOOKS = 0.05
_MEANINGS = {
    Grant.WRITE: "wants to write",
    Grant.SHELL: "wants to run this, with your rights",
    Grant.WEB: "wants to reach",
}


@asynccontextmanager
async def attending(session: Session, reporter: Reporter) -> AsyncIterator[None]:
    """Within this block the person at the terminal is asked, if there is one."""
    if not (sys.stdin and sys.stdin.isatty() and (sys.stderr.isatty() or sys.stdout.isatty())):
        yield
        return
    terminal = Terminal(session, reporter)
    session.attend(terminal.permit)
    asking = asyncio.create_task(terminal.keep_asking())
    try:
        yield
    finally:
        asking.cancel()
        await asyncio.wait([asking])


class Terminal:
    """Asks the person at a terminal about grants, gates and questions."""

    def __init__(self, session: Session, reporter: Reporter) -> None:
        self._session, self._reporter = session, reporter
        self._floor = asyncio.Lock()
        self._line: asyncio.Future[bytes] | None = None

    async def permit(self, permission: Permission) -> Permit:
        grant = permission.grant
        choices = {"yes": Allowed.ONCE, f"all {grant} in this run": Allowed.FOR_THE_RUN}
        async with self._attention():
            printing.note(f'\n"{permission.task}" {_MEANINGS[grant]}:\n  {permission.detail}')
            try:
                return Permit(choices.get(await self._choose(*choices, "no"), Allowed.NO))
            except EOFError:
                return Permit(Allowed.NO)

    async def keep_asking(self) -> None:
        """Ask about each open request, for as long as the run goes on."""
        session = self._session
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if not (session.is_driven and (request := next(session.requests, None))):
                continue
            async with self._attention():
                try:
                    if request.is_open:
                        await session.decide(request, await self._ask(request))
                except EOFError:
                    session.pause("It is waiting for a person.")
                    return
                except WindagError as error:
                    printing.note(str(error))

    async def _ask(self, request: Request) -> Decision:
        printing.note(f"\n── {request.node.full_title} ──\n{request.question}".rstrip())
        match request:
            case Review():
                return await self._review(request)
            case Breakpoint() | MissingGrants():
                is_allowed = await self._choose("yes", "no") == "yes"
                return Decision(Verdict.APPROVE if is_allowed else Verdict.REJECT)
            case SkillGap(draft=draft) if draft:
                printing.note(draft)
                choice = await self._choose("approve", "edit and approve", "reject")
                text = await _edited(draft) if choice.startswith("edit") else None
                return Decision(Verdict.REJECT if choice == "reject" else Verdict.APPROVE, text)
        return Decision(Verdict.ANSWER, await self._read("Your answer (Ctrl+D for later): "))

    async def _review(self, review: Review) -> Decision:
        workspace = history.workspace_of(self._session.state)
        diffs = await workspace.diff([landed.change for landed in review.changes])
        printing.note("\n".join([review.content, *(diff.text for diff in diffs)]))
        send_back = ["send back"] if review.authors else []
        match await self._choose("approve", "edit and approve", *send_back, "reject"):
            case "edit and approve":
                return Decision(Verdict.APPROVE, await _edited(review.content))
            case "send back":
                return Decision(Verdict.SEND_BACK, await self._read("What should change? "))
            case "reject" if review.changes:
                choice = await self._choose("take the files back", "keep them")
                return Decision(Verdict.REJECT, take_back=choice != "keep them")
            case "reject":
                return Decision(Verdict.REJECT)
        return Decision(Verdict.APPROVE)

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
