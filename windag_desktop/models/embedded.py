"""The model that runs inside WinDAG: which ones are offered, and their server's process."""

import asyncio
import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from windag_desktop.errors import Refusal, ServiceError
from windag_desktop.models.calls import Progress
from windag_desktop.models.routes import Route
from windag_desktop.processes.child import Child, ChildEnded
from windag_desktop.processes.pipe import Fields
from windag_desktop.secrets.redaction import redact, remember

DEFAULT = "local"
SMOL = "local/HuggingFaceTB/SmolLM3-3B"
GRANITE = "local/ibm-granite/granite-3.3-2b-instruct"
MEASURED = SMOL
"""The model that does best on the benchmark of everyday jobs."""
TINY = "local/HuggingFaceTB/SmolLM2-360M-Instruct"

LIMITS: Fields = {"max_tokens": 4096}
# Tiny models fall into loops. Penalising long verbatim repeats ends those, but it also spoils
# long quotations, so capable models are spared it.
TINY_MODEL_LIMITS: Fields = {
    "max_tokens": 1024,
    "extra_body": {"dry_multiplier": 0.8, "dry_allowed_length": 8, "dry_penalty_last_n": 512},
}

_DEFAULT_SOURCE = "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
_ON_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Offer:
    name: str
    label: str
    download_bytes: int
    note: str


CATALOGUE = (
    Offer(SMOL, "SmolLM3 3B", 1_900_000_000, "Measured on everyday jobs. Start here."),
    Offer(GRANITE, "Granite 3.3 2B", 1_550_000_000, "Smaller, and less often right."),
    Offer(DEFAULT, "Qwen3 4B Instruct", 2_500_000_000, "Larger and slower. Not yet measured."),
)


def is_embedded(name: str) -> bool:
    return name.partition("/")[0] == DEFAULT


class EmbeddedModel:
    """One model that WinDAG serves itself, in a child process."""

    def __init__(self, name: str) -> None:
        self.facts: Fields = {}
        """What the running server says of its model."""
        self._name = name
        self._server = Child("windag_desktop.models.llama", _server_environment)
        self._route: Route | None = None
        self._starting = asyncio.Lock()

    def check(self) -> Fields:
        """Where the weights are: at a path, or in a repository of the hub."""
        source = _DEFAULT_SOURCE if self._name == DEFAULT else self._name.partition("/")[2]
        path = os.path.expanduser(source)  # noqa: PTH111 (pathlib raises on an unknown user)
        if self._name != DEFAULT and os.path.exists(path):  # noqa: PTH110 (or on a long name)
            return {"path": str(Path(path).resolve())}
        if on_hub := _ON_HUB.fullmatch(source):
            return {"repository": on_hub[1], "file": on_hub[2]}
        raise Refusal(
            f"{self._name} names neither a file or folder that exists nor a repository on "
            f"huggingface.co. Write it like local/~/models/name.gguf or {MEASURED}."
        )

    async def start(self, on_progress: Callable[[Progress], object] | None = None) -> Route:
        """The route to the server, which is started first if it is not running."""
        async with self._starting:
            if self._route is None or not self._server.running:
                self._route = None
                try:
                    self._route = await self._launch(on_progress)
                finally:
                    if self._route is None:
                        await self._server.stop()  # Nothing else interrupts a download at once.
            return self._route

    async def aclose(self) -> None:
        await self._server.aclose()

    async def _launch(self, on_progress: Callable[[Progress], object] | None) -> Route:
        key = remember(secrets.token_urlsafe())
        on_note = (lambda note: on_progress(Progress(**note))) if on_progress else None
        try:
            facts = await self._server.ask("serve", on_note, source=self.check(), key=key)
        except ChildEnded as ended:
            raise ServiceError(
                f"{self._name} stopped while it was starting, {ended} Check that there is enough "
                "free memory and that the model's file is whole."
            ) from None
        if "refusal" in facts:
            offer = f" To use another model, pass --model {MEASURED}."
            reason = redact(facts["refusal"]) + (offer if self._name == DEFAULT else "")
            raise Refusal(f"Cannot run {self._name}. {reason}")
        self.facts = facts
        return Route("openai/embedded", facts["url"], key, limit=facts["slots"], embedded=True)


def _server_environment() -> dict[str, str]:
    # llama.cpp reads options from LLAMA_…, and they could open the server to others.
    ours = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    # Threads that spin while they wait are several times slower on a busy machine.
    return {"OMP_WAIT_POLICY": "PASSIVE", "HF_HUB_DISABLE_TELEMETRY": "1", **ours}
