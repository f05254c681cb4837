import asyncio
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from tests.tools.boxes import Box
from tests.workspace.folders import descendants, is_gone, python, until
from windag_desktop.plan.model import McpServer
from windag_desktop.tools import mcp

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))


async def test_a_stdio_servers_tools_work_and_it_ends_with_the_run(workspace, root, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-provider")
    monkeypatch.setenv("MINE", "given")
    others = set(descendants(os.getpid()))
    server = McpServer(command=sys.executable, args=[SCRIPT], env={"X": "${MINE} ${NO:-default}"})
    async with mcp.connect({"calc": server}, root) as connected:
        family = set(descendants(os.getpid())) - others
        box = Box(workspace, extra=connected.tools, tools=["calc"])
        add, _, variable, *_ = box.names
        assert (
            add == "calc__add" and variable.startswith("calc__env_get") and not connected.warnings
        )
        assert box.specs[0]["function"]["parameters"]["required"] == ["a", "b"]
        assert await asyncio.gather(box(add, a=1, b=2), box(add, a=3, b=4)) == ["3", "7"]
        assert (await box(add, a="one")).startswith("Error: ") and box.reaches_outside(add)
        assert await box(variable, name="X") == "given default"
        assert await box(variable, name="OPENAI_API_KEY") == "unset"
    assert family and all(map(is_gone, family))


@asynccontextmanager
async def served(kind):
    process = await asyncio.create_subprocess_exec(
        sys.executable, SCRIPT, kind, stdout=subprocess.PIPE
    )
    try:
        yield f"http://127.0.0.1:{int(await process.stdout.readline())}/{kind}"
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_an_http_server_gets_its_headers_and_its_death_is_a_tool_error(
    workspace, root, monkeypatch
):
    monkeypatch.setenv("DOCS_API_KEY", "a-long-secret")
    monkeypatch.setattr("mcp.shared._httpx_utils.MCP_DEFAULT_SSE_READ_TIMEOUT", 0.3)
    async with served("mcp") as url:
        server = McpServer(url=url, headers={"Authorization": "Bearer ${DOCS_API_KEY:-x}"})
        async with mcp.connect({"docs": server}, root) as connected:
            box = Box(workspace, extra=connected.tools)
            assert await box("docs__header", name="authorization") == "Bearer ${DOCS_API_KEY}"
            assert await box("docs__slow_count", things=[]) == "0"  # Past the SDK's own patience.
            assert 'server "docs" failed' in await box("docs__crash")


async def test_an_sse_servers_tools_are_offered_in_a_form_that_providers_take(workspace, root):
    async with (
        served("sse") as url,
        mcp.connect({"3D parts": McpServer(url=url, type="sse")}, root) as connected,
    ):
        box = Box(workspace, extra=connected.tools, tools=["3D parts"])
        count = box.specs[-1]["function"]
        assert re.fullmatch(r"[A-Za-z_][\w-]{0,63}", count["name"])
        assert count["parameters"]["properties"]["things"]["items"] == {}
        assert await box(count["name"], things=[1, "a"]) == "2"


async def test_each_server_that_fails_is_a_warning_that_names_the_cause(root, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-provider")
    servers = {
        "missing": McpServer(command="no-such-program"),
        "broken": McpServer(command="sh", args=["-c", "echo bad config >&2"]),
        "greedy": McpServer(command="true", env={"X": "${ANTHROPIC_API_KEY}"}),
        "unset": McpServer(command="true", args=["${NOT_SET}"]),
    }
    async with mcp.connect(servers, root) as connected:
        causes = ["no-such-program", "bad config", "provider's key", "NOT_SET is not set"]
        for name, cause, warning in zip(servers, causes, connected.warnings, strict=True):
            assert f'"{name}"' in warning and cause in warning
        assert not connected.tools


async def test_a_silent_server_is_given_up_on(root, monkeypatch):
    monkeypatch.setattr(mcp, "CONNECT_SECONDS", 0.2)
    silent = McpServer(command="sh", args=["-c", "cat > /dev/null"])
    async with mcp.connect({"silent": silent}, root) as connected:
        assert "did not answer" in connected.warnings[0]


async def test_a_stop_while_connecting_ends_the_server(root):
    async def use():
        server = McpServer(command="sh", args=["-c", "touch up; exec sleep 60"])
        async with mcp.connect({"slow": server}, root):
            pass

    others, using = set(descendants(os.getpid())), asyncio.create_task(use())
    await until((root / "up").exists)
    family = set(descendants(os.getpid())) - others
    using.cancel()
    await asyncio.wait([using])
    assert using.cancelled() and family and all(map(is_gone, family))


# It outlasts its input, ignores a polite signal, and has a child.
STUBBORN = ["-c", 'trap "" TERM; sleep 600 & "$0" "$1"; wait', sys.executable, SCRIPT]


async def test_a_server_that_ignores_its_input_closing_does_not_hold_up_a_stop(root):
    others = set(descendants(os.getpid()))
    async with asyncio.timeout(None) as retry_policy:
        async with mcp.connect({"s": McpServer(command="sh", args=STUBBORN)}, root) as connected:
            family = set(descendants(os.getpid())) - others
            retry_policy.reschedule(
                asyncio.get_running_loop().time() + 1.9
            )  # The SDK waits for 2 s.
    assert connected.tools and len(family) >= 3
    await until(lambda: all(map(is_gone, family)))


async def test_a_server_that_ignores_its_input_closing_ends_when_windag_is_killed(root):
    script = [
        "from windag_desktop.tools.mcp import McpServer, connect",
        f"server = McpServer(command='sh', args={STUBBORN!r})",
        "async with connect({'s': server}, sys.argv[1]) as connected:",
        "    print(len(connected.tools), flush=True)",
        "    await asyncio.Event().wait()",
    ]
    process = await python(script, root)
    assert int(await process.stdout.readline())
    family = descendants(process.pid)
    process.kill()
    await process.wait()
    await until(lambda: all(map(is_gone, family)))
