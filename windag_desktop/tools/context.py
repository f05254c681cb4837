"""What a tool has to work with, in one attempt."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from windag_desktop.documents.pictures import Picture
from windag_desktop.processes.programs import OnOutput
from windag_desktop.workspace.transaction import Transaction

MAX_OUTPUT = 24_000
"""Characters in one result."""

Search = Callable[[str], Awaitable[Sequence[Mapping[str, str]]]]
"""From a query to results, each with a `title`, a `url` and a `snippet`."""


@dataclass(frozen=True)
class Seen:
    """What an agent has been shown or has itself written, and when it began."""

    texts: Callable[[], Iterable[str]] = tuple
    since: float = field(default_factory=time.time)
    outputs: Collection[str] = ()
    """The files that its task is there to produce, and so to replace."""


@dataclass
class ToolContext:
    """An attempt's files, its limits, and the services that its tools draw on."""

    files: Transaction
    memory_read: Callable[[str], Awaitable[str | None]]
    memory_write: Callable[[str, str], Awaitable[object]]
    limit: int = MAX_OUTPUT
    """The characters that one result may have."""
    seen: Seen = field(default_factory=Seen)
    on_output: OnOutput | None = None
    closing: AsyncExitStack | None = None
    """Ends the commands that run in the background."""
    search: Search | None = None
    allowed_hosts: Collection[str] = ()
    sees: bool = False
    """Whether the model can be shown pictures."""
    keep: Callable[[Sequence[Picture]], Awaitable[object]] = lambda pictures: asyncio.sleep(0)
    """Stores pictures, so that their marks can stand for them."""
    read_in_parts: Callable[[str, str], Awaitable[str]] | None = None
    """From a text and a question to notes."""
    retrieved: set[str] = field(default_factory=set)
    """The URLs that were really fetched, or that a search returned."""
    pages: dict[str, str] = field(default_factory=dict)
    """The text of those that were fetched, so that reading on does not fetch them again."""

    @property
    def most_pictures(self) -> int:
        """How many one result may have: eight, or fewer for a small window."""
        return max(1, self.limit // 3_000)
