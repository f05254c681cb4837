"""The one way to a model: choosing it, checking it, and calling it through service trouble."""

import asyncio
import copy
import dataclasses
import os
import time
from collections.abc import Callable
from typing import NamedTuple, Self, cast
from urllib.parse import quote

from windag_desktop.errors import Refusal, ServiceError, WindagError
from windag_desktop.models import keys, search, urls
from windag_desktop.models.call_failure import CallFailure, RetryPolicy
from windag_desktop.models.calls import (
    Model,
    Progress,
    Reply,
    Request,
    Tier,
    ToolCall,
    Traits,
    UnacceptedEndpoint,
)
from windag_desktop.models.embedded import (
    LIMITS,
    MEASURED,
    TINY_MODEL_LIMITS,
    EmbeddedModel,
    is_embedded,
)
from windag_desktop.models.endpoint_pool import EndpointPool
from windag_desktop.models.providers import OLLAMA, PROVIDERS
from windag_desktop.models.routes import Route, find_routes
from windag_desktop.models.settings import ModelSettings
from windag_desktop.processes.child import Child, ChildEnded
from windag_desktop.processes.pipe import Fields
from windag_desktop.secrets.redaction import redact

OnText = Callable[[str], object]

REASONING_ENDED = "The text so far was the model's reasoning."
"""What `on_retry` is told when a lone `</think>` arrives. Nothing has gone wrong."""

_SECONDS_TO_SEARCH = 30
_SMALL_PARAMETERS = 5e9
_TINY_PARAMETERS = 1e9
_LONGEST_TITLE = 500  # Percent-encoded, it stays within the 8 KB that servers allow a header.


class _Exhausted(Exception):
    """No further try of this model can help, though another model might."""

    def __init__(self, error: ServiceError) -> None:
        self.error = error


class _Hooks(NamedTuple):
    on_text: OnText
    on_retry: OnText
    on_waste: OnText


class Models:
    """Chooses, checks and calls models, with retries, endpoints and the fallback."""

    def __init__(
        self, settings: ModelSettings | None = None, retry_policy: RetryPolicy | None = None
    ) -> None:
        self.settings = ModelSettings.load() if settings is None else settings
        self._retry_policy = retry_policy or RetryPolicy()
        self._relay = Child("windag_desktop.models.relay", _relay_environment)
        self._pool = EndpointPool()
        self._embedded: dict[str, EmbeddedModel] = {}
        self._routes: dict[Model, list[Route]] = {}
        self._facts: dict[Route, Fields] = {}
        self._typed: set[Model] = set()
        self._from_files: set[Model] = set()
        self._origin: Models | None = None

    @property
    def local_only(self) -> bool:
        """Turning it on holds at once, for runs that are under way too."""
        return self.settings.local_only or bool(self._origin and self._origin.local_only)

    def for_one_run(self, *, local_only: bool = False) -> Self:
        """These models with the settings of this moment, and their own trust in endpoints.

        The processes and the endpoints' queues stay shared, so only the original is closed.
        """
        own = copy.copy(self)
        own._origin, own.settings = self, self.settings.model_copy(deep=True)
        own.settings.local_only |= local_only
        own._routes, own._typed, own._from_files = {}, set(), set()
        return own

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await asyncio.gather(self._relay.aclose(), *(e.aclose() for e in self._embedded.values()))

    async def warm(self) -> None:
        """Load litellm now, so that the first call does not wait for it."""
        await self._look_up("warm")

    def choose(
        self, name: str | None = None, base_url: str | None = None, tier: str | None = None
    ) -> Model:
        """The named model, else the tier's, else the default, else one whose key is set."""
        level = cast(Tier, tier or "standard")
        tiers = self.settings.tiers
        name = name or (tier and tiers.get(level)) or self.settings.default or tiers.get("standard")
        suggested = (provider.models.get(level) for provider in keys.in_environment())
        if name := name or next(filter(None, suggested), None):
            return Model(name.strip(), base_url.strip() if base_url else None)
        raise Refusal(
            "No model is set. Pass --model local to run one on this machine (a 2.5 GB download), "
            f"or --model {MEASURED} for a smaller one. For a hosted model, set a key "
            "such as ANTHROPIC_API_KEY or OPENAI_API_KEY."
        )

    async def require(self, model: Model, from_file: bool) -> None:
        """Refuse a model that cannot be called, without sending it anything.

        This also settles what the model's endpoint is trusted with: it gets the provider's key
        only once it has been required as the user's own choice.
        """
        (self._from_files if from_file else self._typed).add(model)
        self._routes.pop(model, None)  # The settings or a key may have changed.
        if is_embedded(model.name):
            self._embedded_model(model).check()
        else:
            await self._routes_to(model)

    async def prepare(
        self, model: Model, on_progress: Callable[[Progress], object] | None = None
    ) -> None:
        """Download, convert and start an embedded model, as far as that is still to do."""
        if is_embedded(model.name):
            await self._embedded_model(model).start(on_progress)

    async def traits(self, model: Model) -> Traits:
        routes = await self._routes_to(model)
        facts = await asyncio.gather(*(self._facts_of(model, route) for route in routes))
        facts = [each for each in facts if not each.get("guess")] or facts
        small = self.settings.small_models.get(model.name, any(map(_is_small, facts)))
        local = all(route.local for route in routes)
        prices = tuple(facts[0]["prices"]) if facts[0].get("priced") else None
        return Traits(
            context_tokens=min((each["window"] for each in facts if each["window"]), default=None),
            native_tools=not any(map(_is_small, facts))
            and all(each.get("tools", True) for each in facts),
            small=small,
            local=local,
            prices=(0, 0) if local else prices,
            longest_answer=facts[0].get("longest_answer"),
            sees=self.settings.seeing_models.get(model.name, all(f.get("sees") for f in facts)),
        )

    async def call(
        self,
        request: Request,
        on_text: OnText | None = None,
        on_retry: OnText | None = None,
        on_waste: OnText | None = None,
    ) -> Reply:
        """Stream an answer to `on_text`. After `on_retry`, the text so far is void.

        `on_waste` gets the text of each try that is paid for and gives no reply.
        """
        hooks = _Hooks(on_text or _ignore, on_retry or _ignore, on_waste or _ignore)
        try:
            return await self._persist(request, self._retry_policy.tries, hooks)
        except _Exhausted as exhausted:
            error = exhausted.error
        fallback = Model(self.settings.fallback or request.model.name)
        if fallback.name == request.model.name:
            raise error
        try:
            if await self._is_private(request.model) and not await self._is_private(fallback):
                raise Refusal("A local model never falls back to a hosted one.")
            hooks.on_retry(f"{error} Trying {fallback.name} instead.")
            request = dataclasses.replace(request, model=fallback)
            return await self._persist(request, self._retry_policy.tries, hooks)
        except (_Exhausted, WindagError) as failure:
            reason = failure.error if isinstance(failure, _Exhausted) else failure
            raise ServiceError(f"{error} The fallback did not help: {reason}") from None

    async def test(self, model: Model) -> Reply:
        """One tiny call to a model that the user chose, with no retry and no fallback."""
        await self.require(model, from_file=False)
        messages = [{"role": "user", "content": "Reply with the word OK."}]
        request = Request(model, "test", messages, max_tokens=16)
        try:
            return await self._persist(request, 1, _Hooks(_ignore, _ignore, _ignore))
        except _Exhausted as exhausted:
            raise exhausted.error from None

    async def search(self, query: str, provider: str, url: str | None = None) -> list[Fields]:
        """Web pages for a query, each with its `title`, `url` and `snippet`."""
        service = search.owner(provider)
        if self.local_only:
            raise Refusal("Local only is on, so the web is not searched.")
        key = await asyncio.to_thread(keys.find, service)
        if service.self_hosted and not url:
            raise Refusal(f"{service.label} needs its URL. Set it in the tool settings.")
        if not (service.self_hosted or key):
            raise Refusal(f"{service.label} needs a key. Set {service.key_variable}.")
        try:
            found = await self._ask(
                "search",
                query=query,
                search_provider=service.prefix,
                max_results=search.RESULTS,
                api_key=key,
                api_base=url,
                timeout=_SECONDS_TO_SEARCH,
            )
        except CallFailure as failed:
            barred = service.self_hosted and failed.kind == "key"
            reason = search.JSON_IS_OFF if barred else redact(failed.detail)
            raise ServiceError(f"{service.label} failed: {reason}") from None
        return list(found["pages"][: search.RESULTS])

    async def _persist(self, request: Request, tries: int, hooks: _Hooks) -> Reply:
        """Try one model until it answers or its retries are used up."""
        name, retry_policy, pool = request.model.name, self._retry_policy, self._pool
        on_retry = hooks.on_retry
        failures = passed_over = 0
        began = time.monotonic()
        while True:
            routes = await self._routes_to(request.model)
            try:
                async with pool.slot(routes) as route:
                    return await self._try(request, route, hooks)
            except CallFailure as caught:
                failed = caught
            if failed.kind == "rejected" and request.schema and not route.embedded:
                request = dataclasses.replace(request, schema=None)  # Servers differ in these.
                on_retry(f"{failed.summary(name, route)} Trying without a schema.")
                continue
            if not failed.may_pass:
                self._routes.pop(request.model, None)  # The next call looks for the key afresh.
                raise failed.error(name, route)

            pool.pass_over(route)
            too_long = (failed.retry_after or 0) > retry_policy.longest_pause
            if failed.retry_after and not too_long:
                pool.pause(route, failed.retry_after)
            if passed_over < len(routes) - 1 and pool.up(routes):
                passed_over += 1
                on_retry(f"{failed.summary(name, route)} Trying another endpoint.")
                continue

            failures += 1
            # An endpoint that has never answered is more likely mistyped or off than restarting.
            never_there = failed.kind == "unreachable" and not pool.has_answered(routes)
            gave_up = never_there and time.monotonic() - began > 3 * retry_policy.first_delay
            if failures >= tries or too_long or gave_up:
                raise _Exhausted(failed.error(name, route))
            on_retry(f"{failed.summary(name, route)} Trying again ({failures + 1} of {tries}).")
            if failed.retry_after is None:
                await asyncio.sleep(retry_policy.delay(failed, failures))

    async def _try(self, request: Request, route: Route, hooks: _Hooks) -> Reply:
        heard: list[str] = []

        def on_note(note: Fields) -> None:
            heard.append(note["text"])
            if note["withdrawn"]:
                hooks.on_retry(REASONING_ENDED)
            if note["text"]:
                hooks.on_text(note["text"])

        facts = await self._facts_of(request.model, route) if route.free else {}
        call = _litellm_arguments(request, route)
        if route.embedded:
            call = (TINY_MODEL_LIMITS if facts["parameters"] < _TINY_PARAMETERS else LIMITS) | call
        try:
            fields = await self._ask(
                "complete",
                on_note,
                call=call | {"timeout": self._retry_policy.silence},
                schema=request.schema,
                thinking=request.thinking,
                free=route.free,
                local=route.local,
                window=facts.get("window"),
                seconds=self._retry_policy.whole_call,
            )
        except BaseException as error:
            # A provider charges for a prompt that it has begun on, and not for one it turns away.
            if heard or isinstance(error, asyncio.CancelledError):
                hooks.on_waste("".join(heard))
            raise
        tool_calls = tuple(
            ToolCall(each["id"], each["function"]["name"], each["function"]["arguments"])
            for each in fields["message"].get("tool_calls", ())
        )
        return Reply(**fields, model=request.model.name, tool_calls=tool_calls)

    async def _routes_to(self, model: Model) -> list[Route]:
        if is_embedded(model.name):
            return [await self._embedded_model(model).start()]
        if (routes := self._routes.get(model)) is None:
            routes = self._routes[model] = await self._find_routes(model)
        if self.local_only:
            for route in routes:
                # A hosted model's name on a loopback address means a gateway to that host.
                if not route.on_this_machine or (await self._facts_of(model, route)).get("priced"):
                    raise Refusal(
                        f"Local only is on, and {model.name} at {route.place} does not run on this "
                        "machine. Choose a local model, or turn Local only off in model settings."
                    )
        return routes

    async def _find_routes(self, model: Model) -> list[Route]:
        url, typed = model.base_url, model in self._typed
        if url:
            urls.check(url)
        if url and not typed and model in self._from_files and not self.settings.accepts(url):
            raise UnacceptedEndpoint(
                f"A file sends {redact(model.name)} to {urls.identity(url)}, an endpoint that you "
                "have not accepted. If you trust it, accept it in the window, add it to "
                f"acceptedEndpoints in {self.settings.path()}, or pass --model and --base-url.",
                urls.identity(url),
            )
        name = await self._full_name(model)
        if url and not typed and name.partition("/")[0] not in PROVIDERS:
            # litellm finds these providers' credentials by itself, and would send them there.
            raise Refusal(
                f"A file may not choose the endpoint of {model.name}. Pass --model and --base-url."
            )
        return await asyncio.to_thread(
            find_routes, name, model.name, url, typed, self.settings, self.local_only
        )

    async def _full_name(self, model: Model) -> str:
        """The model's name with its provider first."""
        prefix, _, rest = model.name.partition("/")
        # Some providers would take a URL here for the endpoint.
        if "://" in model.name or model.name.endswith("/"):
            raise Refusal(
                f"{redact(model.name)} is no model name. Write provider/model, and put any URL in "
                "--base-url."
            )
        if prefix == "ollama":  # litellm's older route to Ollama has no tools.
            prefix = OLLAMA.prefix
        if prefix in PROVIDERS and rest:
            return f"{prefix}/{rest}"
        found = await self._look_up("identify", name=model.name)
        has_endpoint = bool(model.base_url or self.settings.endpoints.get(model.name))
        if found["name"] is None:
            if has_endpoint and prefix and "/" not in model.name:
                return f"openai/{model.name}"
            raise Refusal(
                f"The provider of the model {redact(model.name)!r} is unknown. Write provider/model"
                f", with a provider such as {', '.join(PROVIDERS)}; or local."
            )
        name: str = found["name"]
        # The big clouds also take credentials from files and from the machine's own identity.
        is_checked_later = name.partition("/")[0] in (*PROVIDERS, "bedrock", "vertex_ai", "azure")
        if found["missing"] and not has_endpoint and not is_checked_later:
            raise Refusal(f"{model.name} needs {' and '.join(found['missing'])} to be set.")
        return name

    async def _is_private(self, model: Model) -> bool:
        if is_embedded(model.name):
            return True
        return all(route.free or route.on_this_machine for route in await self._routes_to(model))

    async def _facts_of(self, model: Model, route: Route) -> Fields:
        if route.embedded:
            return self._embedded_model(model).facts
        if (facts := self._facts.get(route)) is None:
            login = urls.basic_authorization(route.url or "") or (
                route.key and f"Bearer {route.key}"
            )
            facts = await self._look_up(
                "describe", name=route.name, url=route.api_base, login=login
            )
            facts["window"] = route.context_tokens or facts["window"]
            if not facts.get("guess"):
                self._facts[route] = facts
        return facts

    def _embedded_model(self, model: Model) -> EmbeddedModel:
        if model.base_url:
            raise Refusal(f"{model.name} runs inside WinDAG, so it takes no endpoint.")
        if model.name not in self._embedded:
            self._embedded[model.name] = EmbeddedModel(model.name)
        return self._embedded[model.name]

    async def _ask(
        self, job: str, on_note: Callable[[Fields], None] | None = None, /, **arguments: object
    ) -> Fields:
        try:
            result = await self._relay.ask(job, on_note, **arguments)
        except ChildEnded as ended:
            raise CallFailure("failing", f"the process that calls models ended, {ended}") from None
        if "trouble" in result:
            raise CallFailure(**result["trouble"])
        return result

    async def _look_up(self, job: str, /, **arguments: object) -> Fields:
        for _ in range(2):  # The second try has a fresh process, if the first one died.
            try:
                return await self._ask(job, **arguments)
            except CallFailure as failed:
                detail = failed.detail
        raise ServiceError(f"litellm failed: {redact(detail)}")


def _is_small(facts: Fields) -> bool:
    return 0 < (facts.get("parameters") or 0) < _SMALL_PARAMETERS


def _litellm_arguments(request: Request, route: Route) -> Fields:
    headers = {"x-windag-role": request.role}
    if request.task is not None:
        headers["x-windag-task"] = quote(request.task[:_LONGEST_TITLE], safe="", errors="replace")
    if login := urls.basic_authorization(route.url or ""):
        headers["Authorization"] = login
    arguments = {
        "model": route.name,
        "messages": list(request.messages),
        "tools": list(request.tools) or None,
        "temperature": request.temperature,
        "max_tokens": request.max_tokens,
        "api_base": route.api_base,
        # Given no key, litellm would look for one, and might find another endpoint's.
        "api_key": route.key or ("none" if route.provider else None),
        "extra_headers": headers if route.url else None,
    }
    return {name: value for name, value in arguments.items() if value is not None}


def _relay_environment() -> dict[str, str]:
    """The relay's environment: ours without provider keys, and with no proxy for loopback."""
    withheld = {"ANTHROPIC_AUTH_TOKEN", *(p.key_variable for p in PROVIDERS.values())}
    environment = {name: value for name, value in os.environ.items() if name not in withheld}
    if any(name.lower().endswith("_proxy") for name in environment):
        direct = environment.get("no_proxy") or environment.get("NO_PROXY", "")
        if direct != "*":
            direct = f"{direct},localhost,127.0.0.1,::1,0.0.0.0".lstrip(",")
        environment["no_proxy"] = environment["NO_PROXY"] = direct
    return environment


def _ignore(_: str) -> None:
    pass
