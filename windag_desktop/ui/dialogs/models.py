"""The user's model settings: which models, their keys and endpoints, and the limits."""

import asyncio
from contextlib import AsyncExitStack
from typing import get_args

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from windag_desktop.errors import Refusal
from windag_desktop.models import keys, urls
from windag_desktop.models.calls import Model, Tier
from windag_desktop.models.client import Models
from windag_desktop.models.embedded import is_embedded
from windag_desktop.models.providers import HOSTED
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.secrets.redaction import redact
from windag_desktop.ui.dialogs.form_dialog import FormDialog, Tabs, TaskButton
from windag_desktop.ui.dialogs.keys import KeyEntry, model_names
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Draft, Field, FieldError, Values, blamed_on, given
from windag_desktop.ui.forms.list_editor import Kind, ListEditor
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import alive, row
from windag_desktop.ui.widgets.pieces import listing, paragraph, scrolled
from windag_desktop.ui.widgets.waiting import later, spawn

_TIERS: tuple[Tier, ...] = get_args(Tier)
Served = tuple[str, Endpoint]

# fmt: off
_LIMITS = (
    Field("cost_budget", "US dollars a run", ed.number("5"),
          "A run pauses here and offers more. No plan can raise it."),
    Field("token_budget", "Tokens a run, where the price is unknown",
          ed.number("2000000"), beside=True),
    Field("local_only", "Local only: refuse every remote model and tool", ed.switch),
    Field("accepted_endpoints", "Endpoints that files may name", ed.names("URLs, one a line"),
          "Any other endpoint in a file gets no request until you accept it."),
)
# fmt: on


def _limits(values: Values) -> ModelSettings:
    with blamed_on("accepted_endpoints"):
        for url in values["accepted_endpoints"]:
            urls.check(url)
    return ModelSettings(**given(values, (field.name for field in _LIMITS)))


def _served(values: Values) -> Served:
    if not values["model"] or is_embedded(values["model"]):
        raise FieldError("model", "Name the model that it serves, such as hosted_vllm/qwen3-32b.")
    return values["model"], Endpoint(**given(values, Endpoint.model_fields))


def _endpoint_title(values: Values) -> str:
    place = redact(values.get("url") or "").partition("://")[2]
    return " · ".join(filter(None, (place, values.get("model"))))


class ModelSettingsDialog(FormDialog):
    """Edits the model settings. A key is kept when its own button is pressed."""

    def __init__(self, parent: QWidget | None, models: Models) -> None:
        super().__init__(parent, "Models", "Which models do the work, in every plan.")
        self._models = models
        settings = models.settings
        name = ed.line("The default", self._names)
        tier_hint = (
            "For tasks of this tier that name no model. The planner marks simple tasks fast."
        )
        choices = (
            Field("default", "Default model", ed.line("provider/model, or local", self._names)),
            *(Field(t, f"{t.capitalize()} tier", name, tier_hint) for t in _TIERS),
            Field(
                "fallback", "Fallback, when a service keeps failing", ed.line("None", self._names)
            ),
        )
        self.choices = Draft(choices, {**vars(settings), **dict(settings.tiers.items())}, dict)
        self.test = TaskButton("Test", self._test_choices, "flask")
        self.keys = _ProviderKeys()
        self.endpoints = ListEditor(
            self._endpoint_kind(),
            [vars(e) | {"model": m} for m, group in settings.endpoints.items() for e in group],
        )
        self.limits = Draft(_LIMITS, vars(settings), _limits)
        pages = {
            "Models": scrolled(self.choices, self.test),
            "Keys": self.keys,
            "Endpoints": self.endpoints,
            "Limits and privacy": scrolled(self.limits),
        }
        self.tabs = Tabs("Model settings", pages)
        self.fill(self.tabs, 760, 600)

    async def save(self) -> None:
        settings = await self._entered()
        await asyncio.to_thread(settings.save)
        self._models.settings = settings

    def _endpoint_kind(self) -> Kind[Served]:
        # fmt: off
        fields = (
            Field("model", "Model", ed.line("Such as hosted_vllm/qwen3-32b", self._names)),
            Field("url", "URL", ed.line("Such as http://gpu1:8000/v1")),
            Field("max_concurrency", "Calls at once", ed.number("No limit")),
            Field("context_tokens", "Window, tokens", ed.number("Its own"), beside=True),
            Field("key_variable", "Key's variable", ed.line("None"),
                  "For a key that is in the environment, not the keyring.", beside=True),
        )
        # fmt: on
        empty = (
            "Add the servers that run your own models.\n\n"
            "A model may have several. Each call goes to the least busy one."
        )
        return Kind(
            "endpoint",
            "hard-drives",
            empty,
            fields,
            _served,
            {},
            _endpoint_title,
            self._under_endpoint,
        )

    def _under_endpoint(self, form: Draft[Served]) -> list[QWidget]:
        def follow_url() -> None:
            try:
                urls.check(url := form.values["url"] or "")
            except Refusal:
                url = ""
            key.set_owner(url or None)

        async def test() -> str:
            name, endpoint = form.result()
            settings = await self._entered()
            settings.endpoints = {name: [endpoint]}
            return await self._try(settings, [name], task_button)

        key, task_button = KeyEntry(), TaskButton("Test", test, "flask")
        form.changed.connect(follow_url)
        follow_url()
        return [key, task_button]

    def _names(self) -> list[str]:
        own = (values.get("model") for values in self.endpoints.values)
        return list(dict.fromkeys([*filter(None, own), *model_names()]))

    async def _entered(self) -> ModelSettings:
        with self.tabs.blaming(self.limits):
            settings = self.limits.result()
        with self.tabs.blaming(self.endpoints):
            for name, endpoint in self.endpoints.results():
                settings.endpoints.setdefault(name, []).append(endpoint)
        chosen = self.choices.values
        settings.default, settings.fallback = chosen["default"], chosen["fallback"]
        settings.tiers = {tier: chosen[tier] for tier in _TIERS if chosen[tier]}
        for entry in self.findChildren(KeyEntry):
            await entry.keep_typed()
        return settings

    async def _test_choices(self) -> str:
        settings = await self._entered()
        named = [settings.default, *settings.tiers.values(), settings.fallback]
        if not any(named):
            raise Refusal("Name a model to test.")
        return await self._try(settings, list(dict.fromkeys(filter(None, named))), self.test)

    async def _try(self, settings: ModelSettings, names: list[str], task_button: TaskButton) -> str:
        async with AsyncExitStack() as stack:
            # Settings that are not saved must not reach a run that is under way.
            trial = self._models
            if settings != trial.settings:
                trial = await stack.enter_async_context(Models(settings))
            for name in names:
                models = self._models if is_embedded(name) else trial
                await models.prepare(Model(name), task_button.report)
                task_button.note.say(f"Asking {name}…")
                await models.test(Model(name))
        return f"{', '.join(names)} answered."


class _ProviderKeys(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.list = listing("Providers")
        self.list.setFixedWidth(200)
        self.list.addItems([provider.label for provider in HOSTED])
        self.entry = KeyEntry()
        self.entry.changed.connect(later(self._mark))
        self._title = paragraph(role="heading")
        promise = paragraph("A key is never written to a plan, a run or a log.", tone="muted")
        row(self.list, scrolled(self._title, promise, self.entry), on=self).setSpacing(16)
        self.list.currentRowChanged.connect(self._show)
        self.list.setCurrentRow(0)

    def showEvent(self, event: QShowEvent) -> None:
        spawn(self._mark())

    def _show(self, index: int) -> None:
        self._title.setText(HOSTED[index].label)
        self.entry.set_owner(HOSTED[index])

    async def _mark(self) -> None:
        found = await asyncio.to_thread(lambda: [bool(keys.find(provider)) for provider in HOSTED])
        for index, has_key in enumerate(found if alive(self) else ()):
            icon = ("check-circle-fill", "green") if has_key else ("circle-dashed", "faint")
            self.list.item(index).setIcon(theme.icon(*icon))
