"""Short ways to write plans and scripted answers."""

import json

import pytest

from tests.scripted import Say

in_one_loop = pytest.mark.asyncio(loop_scope="session")


def task(title, *needs, **fields):
    return {"title": title, "dependsOn": list(needs), **fields}


def tasks(*each):
    return json.dumps(each)


def use(tool, **arguments):
    return Say(tools=[(tool, arguments)])


def write(path, content):
    return use("file_write", path=path, content=content)


def turns(*answers):
    """Answers by how far the conversation has come, so that a repeated call gets the same."""

    def answer(call):
        turn = sum(message["role"] == "assistant" for message in call.messages)
        said = answers[min(turn, len(answers) - 1)]
        return said(call) if callable(said) else said

    return answer


def statuses(result):
    return {each.title: each.status for each in result.tasks}


def named(result, title):
    return [each for each in result.tasks if each.title == title][-1]
