"""Runs the parent's jobs, and sends it what streams in, a batch at a time."""

import asyncio
import gc
import os
import warnings

from windag_desktop.models.answer import Answer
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


def _load_litellm() -> None:
    # Without these it contacts GitHub, and loads whatever `.env` it finds.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    # litellm takes many equal chunks in a row for an outage, but a table of figures has them too.
    # A model that really loops still ends at its limit on tokens.
    os.environ["REPEATED_STREAMING_CHUNK_LIMIT"] = "200000"
    warnings.simplefilter("ignore")
    gc.disable()  # The import makes a great many objects, and all of them stay.
    import litellm
    from litellm.litellm_core_utils import core_helpers
    from litellm.llms.base_llm.search.transformation import SearchResult

    from windag_desktop.models.relay import bodies

    gc.freeze()
    gc.enable()
    bodies.install()
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    litellm.drop_params = True  # A temperature, say, for a model that takes none.
    litellm.modify_params = True  # Anthropic wants tools declared if the history has any.
    # DeepSeek ends an answer so when it is overloaded. An unlisted reason would count as "stop".
    core_helpers._FINISH_REASON_MAP["insufficient_system_resource"] = "error"  # type: ignore[index]
    # Search services send null for what a page lacks, and one such page would fail the search.
    for field in SearchResult.model_fields.values():
        field.annotation = str | None
    SearchResult.model_rebuild(force=True)


async def _serve() -> None:
    Relay()
    _load_litellm()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve())
