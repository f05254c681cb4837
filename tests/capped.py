"""Uses the product in a child process that is killed if it takes much memory or processor time.

Each function here is one way in. It returns what a person or a model would be told.
"""

import asyncio
import multiprocessing
import os
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from pkgutil import resolve_name

from tests.tools.boxes import Box
from tests.workspace.folders import land
from windag_desktop.agents.answers import TaskStream
from windag_desktop.api import run_plan
from windag_desktop.errors import WindagError
from windag_desktop.models.calls import Model, Request
from windag_desktop.models.client import Models
from windag_desktop.models.discovery import discover
from windag_desktop.models.providers import VLLM
from windag_desktop.plan.formats.files import read_plan
from windag_desktop.plan.model import McpServer
from windag_desktop.skills.library import Library
from windag_desktop.tools import mcp
from windag_desktop.workspace.workspace import Workspace

MEMORY = 1_200 * 2**20
SECONDS = 10

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "mcp"])


def capped(way_in, *arguments, lowered=None, seconds=SECONDS, **options):
    """`lowered` has other values, by "module:NAME", for limits that take too long to reach."""
    setting = dict(os.environ), Path.cwd(), lowered or {}, seconds
    with ProcessPoolExecutor(1, _CONTEXT, _cap, setting) as child:
        return child.submit(_told, way_in, arguments, options).result()


def _cap(environment, folder, lowered, seconds):
    # Libraries reserve address space by the number of cores, and never use it.
    os.environ.clear()
    os.environ.update(environment, OPENBLAS_NUM_THREADS="1", MALLOC_ARENA_MAX="1")
    os.chdir(folder)
    for name, value in lowered.items():
        module, constant = name.split(":")
        setattr(resolve_name(f"windag_desktop.{module}"), constant, value)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))


def _told(way_in, arguments, options):
    try:
        return asyncio.run(way_in(*arguments, **options))
    except WindagError as error:
        return str(error)


async def opening(name):
    return repr(read_plan(Path(name))[1])


async def loading_skills():
    return " ".join(Library([Path.cwd()]).warnings)


async def using(tool, **arguments):
    return await Box(Workspace(Path.cwd()), allowed_hosts=["127.0.0.1"])(tool, **arguments)


async def running(plan, answer=None, **options):
    async def worker(task, inputs):
        return answer

    result = await run_plan(plan, worker=answer and worker, workspace=".", **options)
    return " ".join([result.error or "", *result.warnings])


async def calling(*models):
    """Several models in one process, since litellm takes seconds to load."""
    told = []
    async with Models() as client:
        for name, url in models:
            try:
                hello = [{"role": "user", "content": "Hello"}]
                await client.call(Request(Model(name, url), "work", hello))
            except WindagError as error:
                told.append(str(error))
    return told


async def streaming_a_plan(start, delta, times):
    stream = TaskStream()
    return [task for text in [start, *[delta] * times] for task in stream.feed(text)]


async def diffing(files):
    change = await land(workspace := Workspace(Path.cwd()), "key", files)
    return [diff.text for diff in await workspace.diff([change.id])]


async def connecting(**server):
    async with mcp.connect({"server": McpServer(**server)}, Path.cwd()) as connected:
        return " ".join(connected.warnings)


async def discovering(url):
    return await discover([(VLLM, url)])
