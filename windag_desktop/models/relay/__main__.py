"""Runs the parent's jobs, and sends it what streams in, a batch at a time."""

import asyncio

from windag_desktop.models.answer import Answer
from windag_desktop.models.relay import patches
from windag_desktop.processes.pipe import Fields, Parent

_BATCH_SECONDS = 0.033


class Relay:
    """Runs the parent's jobs on litellm, and sends back what streams in."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: dict[int, asyncio.Task[None]] = {}
        self._grown: dict[int, Answer] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._parent = Parent(lambda message: self._loop.call_soon_threadsafe(self._take, message))

    def _take(self, message: Fields) -> None:
        number = message["id"]
        if "job" in message:
            self._jobs[number] = asyncio.create_task(self._run(number, message))
            self._jobs[number].add_done_callback(lambda _: self._jobs.pop(number))
        elif job := self._jobs.get(number):
            job.cancel()

    async def _run(self, number: int, message: Fields) -> None:
        from windag_desktop.models.relay import completion, facts, failures

        arguments = message["arguments"]
        try:
            match message["job"]:
                case "complete":
                    result = await completion.complete(
                        lambda answer: self._grew(number, answer), **arguments
                    )
                case "describe":
                    result = await facts.describe(**arguments)
                case "search":
                    result = await _search(arguments)
                case "identify":
                    result = facts.identify(**arguments)
                case "warm":  # Loading litellm was all that it asked for.
                    result = {}
        except Exception as error:
            result = {"trouble": failures.classify(error)}
        rest = [_note(number, self._grown.pop(number))] if number in self._grown else []
        self._parent.send(*rest, {"id": number, "result": result})

    def _grew(self, number: int, answer: Answer) -> None:
        self._grown[number] = answer
        self._timer = self._timer or self._loop.call_later(_BATCH_SECONDS, self._send_batch)

    def _send_batch(self) -> None:
        grown, self._grown, self._timer = self._grown, {}, None
        self._parent.send(*(_note(number, answer) for number, answer in grown.items()))


def _note(number: int, answer: Answer) -> Fields:
    withdrawn, text = answer.take()
    return {"id": number, "note": {"withdrawn": withdrawn, "text": text}}


async def _search(arguments: Fields) -> Fields:
    import litellm

    found = await litellm.asearch(**arguments)
    pages = [
        {"title": page.title or "", "url": page.url, "snippet": page.snippet or ""}
        for page in found.results
        if page.url
    ]
    return {"pages": pages}


async def _serve() -> None:
    Relay()
    patches.load_litellm()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve())
