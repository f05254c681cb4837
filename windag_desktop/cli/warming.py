"""Gives litellm's process a head start on a goal: it loads while the rest of WinDAG does."""

import asyncio
from argparse import Namespace
from importlib import import_module

from windag_desktop.models.client import Models


async def with_models(arguments: Namespace) -> int | None:
    """Carry out one of the commands in `running`. A plan file may need no model at all."""
    async with Models() as models:
        warming = asyncio.create_task(models.warm()) if getattr(arguments, "goal", None) else None
        try:
            running = await asyncio.to_thread(import_module, f"{__package__}.running")
            status: int | None = await getattr(running, arguments.name)(arguments, models)
        finally:
            if warming:
                warming.cancel()
                await asyncio.gather(warming, return_exceptions=True)  # A call reports any trouble.
    return status
