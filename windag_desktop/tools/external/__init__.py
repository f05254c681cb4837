"""External agents: a program, such as a coding agent, does an attempt's work in a checkout."""

import asyncio
import os
import shutil
from importlib import import_module
from pathlib import Path

from windag_desktop.errors import Refusal, ServiceError, WindagError
from windag_desktop.plan.model import Backend, BackendKind, PromptInput
from windag_desktop.processes import programs
from windag_desktop.processes.programs import OnOutput
from windag_desktop.secrets.environment import command_environment
from windag_desktop.tools.external.usage import Usage
from windag_desktop.tools.grants import Allow
from windag_desktop.tools.variables import command_line, conceal, expand


class BackendError(WindagError):
    """The external agent could not start, or gave up."""


def not_local(agent: str) -> Refusal:
    return Refusal(
        f'Local only is on, and the agent "{agent}" is a program that may send your files to its '
        "maker. Give its tasks to a local model, or turn Local only off."
    )


def describe(backend: Backend) -> str:
    """All that would be run, for asking the user first."""
    return command_line(backend.env, backend.command, *backend.args)


async def run_backend(
    backend: Backend, prompt: str, folder: Path, on_text: OnOutput, allow: Allow, usage: Usage
) -> str:
    """The agent's answer. It is started without asking; `allow` gets its permission requests."""
    env = command_environment(folder) | {name: expand(text) for name, text in backend.env.items()}
    # Git must not find a repository above the checkout, such as one of the user's home folder.
    env["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
    written = os.path.expanduser(expand(backend.command))  # noqa: PTH111 (pathlib drops "./")
    wanted = str(folder / written) if Path(written).name != written else written
    if not (program := shutil.which(wanted, path=env.get("PATH"))):
        raise BackendError(
            f"Cannot find the program {backend.command}. Install it, or give its path."
        )
    command = [program, *map(expand, backend.args)]
    try:
        if backend.kind is BackendKind.PROCESS:
            return await _run_plainly(backend, command, prompt, folder, env, on_text)
        await asyncio.to_thread(import_module, "acp")
        from windag_desktop.tools.external.acp import converse

        return await converse(command, prompt, folder, env, on_text, allow, usage)
    except WindagError as error:
        kind = ServiceError if isinstance(error, ServiceError) else BackendError
        raise kind(conceal(f"{backend.command}: {error}", describe(backend))) from None


async def _run_plainly(
    backend: Backend,
    command: list[str],
    prompt: str,
    folder: Path,
    env: dict[str, str],
    on_text: OnOutput,
) -> str:
    if backend.input is PromptInput.ARGUMENT:
        if command[0].lower().endswith((".bat", ".cmd")):
            raise WindagError('A batch file would run its argument. Set "input" to "stdin".')
        # The space keeps the program from reading the prompt as an option.
        command = [*command, programs.as_utf8(f" {prompt}" if prompt.startswith("-") else prompt)]
    stdin = prompt if backend.input is PromptInput.STDIN else ""
    result = await programs.run(command, folder, env, stdin=stdin, on_stdout=on_text)
    if not result.ok:
        last_words = (result.stderr or result.stdout).strip()[-2000:]
        raise WindagError(f"It exited with code {result.exit_code}. {last_words}".strip())
    return result.stdout
