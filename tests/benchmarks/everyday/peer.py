"""smolagents' CodeAgent, with file and shell tools, on one goal in the current folder."""

import json
import subprocess
import sys
from pathlib import Path

from smolagents import CodeAgent, OpenAIModel, tool


@tool
def list_files() -> str:
    """Lists the files in the working folder, one relative path a line."""
    return "\n".join(sorted(str(path) for path in Path().rglob("*") if path.is_file()))


@tool
def read_file(path: str) -> str:
    """Reads a text file.

    Args:
        path: The file's path, relative to the working folder.
    """
    return Path(path).read_text(errors="replace")


@tool
def write_file(path: str, content: str) -> str:
    """Creates or replaces a text file.

    Args:
        path: The file's path, relative to the working folder.
        content: Its whole new text.
    """
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content)
    return f"Wrote {path}."


@tool
def shell(command: str) -> str:
    """Runs a shell command in the working folder, and returns what it printed.

    Args:
        command: The command line.
    """
    ran = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=60)
    return ran.stdout + ran.stderr


def report(**fields):
    print(f"\n\x1e{json.dumps(fields)}", flush=True)


def on_step(step):
    tokens = step.token_usage.total_tokens if step.token_usage else 0
    report(tokens=tokens, text=f"{step.model_output}\n<<< {step.error or step.observations}")


url, key, goal = sys.argv[1:]
no_thinking = {"chat_template_kwargs": {"enable_thinking": False}}
agent = CodeAgent(
    tools=[list_files, read_file, write_file, shell],
    model=OpenAIModel(
        "embedded", url, key, client_kwargs={"timeout": None}, extra_body=no_thinking
    ),
    additional_authorized_imports=["*"],
    step_callbacks=[on_step],
    verbosity_level=-1,
)
report(answer=str(agent.run(f"{goal}\n\nThe files are in the working folder.")))
