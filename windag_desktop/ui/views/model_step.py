"""The one step before a first run: getting a model to work with."""

import asyncio
import os
from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from windag_desktop.app import coding_agents
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.models import keys, urls
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.models.discovery import USUAL_ADDRESSES, discover
from windag_desktop.models.embedded import CATALOGUE, DEFAULT, MEASURED
from windag_desktop.models.providers import HOSTED, OLLAMA, PROVIDERS, VLLM, Provider
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.ui.dialogs.form_dialog import TaskButton, size
from windag_desktop.ui.dialogs.keys import secret_line, set_variable
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row
from windag_desktop.ui.widgets.pieces import card, centred, paragraph
from windag_desktop.ui.widgets.waiting import later, spawn, tell


class ModelStep(QWidget):
    """Helps a person to a first model. Nothing is contacted until they press a button."""

    chosen = Signal()
    """`models.settings` has a default model or a coding agent, and is saved."""

    def __init__(
        self, models: Models, addresses: Iterable[tuple[Provider, str]] = USUAL_ADDRESSES
    ) -> None:
        super().__init__()
        self.setAccessibleName("Choose a model")
        self._models, self._addresses = models, tuple(addresses)
        title = paragraph("Choose a model", role="title")
        lead = paragraph("It plans and does the work. You can change it at any time.", tone="muted")
        ready = [*self._found_card(), *self._agent_card()]
        cards = [*ready, self._embedded_card(), self._key_card(), self._server_card()]
        column(centred(column(title, lead, gap=4), *cards, width=680), on=self)

    def _agent_card(self) -> list[QWidget]:
        buttons = [
            button(f"Use {name}", later(self._use_agent, name))
            for name in coding_agents.installed()
        ]
        about = "It works under your own account. npx fetches an adapter if it needs one."
        return [card("code", "A coding agent", about, row(*buttons, STRETCH))] if buttons else []

    def _found_card(self) -> list[QWidget]:
        found = [provider for provider in keys.in_environment() if provider.models]
        buttons = [
            button(f"Use {each.label}", partial(self._use_found, each), role="primary")
            for each in found
        ]
        variables = ", ".join(provider.key_variable for provider in found)
        pairs = (row(*buttons[start : start + 3], STRETCH) for start in range(0, len(found), 3))
        return (
            [card("check-circle", "A key in your environment", variables, *pairs)] if found else []
        )

    def _key_card(self) -> QWidget:
        self.provider = ed.choice({each.prefix: each.label for each in HOSTED})()
        self.provider.write(HOSTED[0].prefix)
        self.provider.widget.setAccessibleName("Provider")
        self.provider.widget.setFixedWidth(150)
        self.key = secret_line("The provider's key")
        self.name = QLineEdit(placeholderText="maker/model", visible=False)
        self.name.setAccessibleName("The model's name")
        self.provider.edited.connect(
            lambda: self.name.setVisible(not PROVIDERS[self.provider.read()].models)
        )
        fields = self.provider.widget, self.name, self.key
        self.test = TaskButton("Test and use", self._test_key, before=fields)
        self.key.returnPressed.connect(self.test.button.click)
        return card("key", "A hosted model", "The most capable. You pay the provider.", self.test)

    def _server_card(self) -> QWidget:
        self._served: list[Model] = []
        self.url = QLineEdit(placeholderText="A URL, or empty for Ollama and LM Studio here")
        self.url.setAccessibleName("The server's URL")
        self.look = TaskButton("Look for models", self._look, "magnifying-glass", (self.url,))
        self.url.returnPressed.connect(self.look.button.click)
        self.served = ed.choice(lambda: {model: model.name for model in self._served})()
        self.served.widget.setAccessibleName("Models that were found")
        self.use_served = button(
            "Use", lambda: spawn(self._use(self.served.read())), role="primary"
        )
        found = row(self.served.widget, self.use_served)
        found.setStretch(0, 1)
        self.served.widget.hide()
        self.use_served.hide()
        return card("hard-drives", "A server of your own", "Private, and free.", self.look, found)

    def _embedded_card(self) -> QWidget:
        offers = {o.name: f"{o.label} · {size(o.download_bytes)}" for o in CATALOGUE}
        self.offer = ed.choice(offers)()
        self.offer.write(MEASURED)
        self.offer.widget.setAccessibleName("Embedded model")
        self.download = TaskButton(
            "Download", self._download, "download-simple", (self.offer.widget,)
        )
        about, notes = "One download, from huggingface.co.", {o.name: o.note for o in CATALOGUE}
        self.offer_note = paragraph(notes[MEASURED], tone="muted")
        self.offer.edited.connect(lambda: self.offer_note.setText(notes[self.offer.read()]))
        return card("cpu", "The embedded model", about, self.download, self.offer_note)

    def _use_found(self, provider: Provider) -> None:
        spawn(self._use(Model(provider.models["standard"]), provider))

    async def _test_key(self) -> str:
        provider = PROVIDERS[self.provider.read()]
        if not (key := self.key.text().strip()):
            raise Refusal(f"Paste a key from {provider.label}.")
        typed = self.name.text().strip().removeprefix(f"{provider.prefix}/")
        if not (provider.models or typed):
            raise Refusal(f"Give a model's name, as {provider.label} lists it.")
        model = Model(provider.models.get("standard") or f"{provider.prefix}/{typed}")
        earlier = os.environ.get(provider.key_variable)
        # The variable goes before the keyring, where a wrong key must not replace a good one.
        set_variable(provider, key)
        try:
            await self._models.test(model)
        except BaseException:
            set_variable(provider, earlier)
            raise
        self.key.clear()
        try:
            await asyncio.to_thread(keys.save, provider, key)
        except WindagError as error:
            outermost = self.window().parentWidget() or self.window()  # A dialog is about to close.
            tell(outermost, "The key works until WinDAG closes", str(error))
        else:
            set_variable(provider, key if earlier else None)
        await self._use(model, provider)
        return f"{model.name} answered."

    async def _look(self) -> str:
        if url := self.url.text().strip().rstrip("/"):
            urls.check(url)
            base = url.removesuffix("/v1")
            servers = (await discover([(OLLAMA, base), (VLLM, f"{base}/v1")]))[:1]
            if not servers:
                raise Refusal(
                    f"{url} lists no models. If it needs a key, add it in Model settings."
                )
        else:
            servers = await discover(self._addresses)
        self._served = [model for server in servers for model in server.models]
        for widget in (self.served.widget, self.use_served):
            widget.setVisible(bool(self._served))
        found = url or " and ".join(server.provider.label for server in servers)
        if not self._served:
            raise WindagError(
                f"{found} answered, with no chat model. Download one there, and look again."
                if servers
                else "No server answered. Start Ollama, or LM Studio's server, and look again."
            )
        self.served.write(self._served[0])
        self.served.widget.setFocus()
        return f"Found {found}."

    async def _download(self) -> str:
        model = Model(self.offer.read())
        try:
            await self._models.prepare(model, self.download.report)
        except WindagError as error:
            if model.name != DEFAULT:
                raise
            reason = str(error).partition(" To use another model")[0]
            raise WindagError(f"{reason}\nYou can choose another model above.") from None
        await self._use(model)
        return f"{model.name} is ready."

    async def _use(self, model: Model, provider: Provider | None = None) -> None:
        settings = self._models.settings.model_copy(deep=True)
        settings.default, settings.coding_agent = model.name, None
        settings.tiers = (
            {t: n for t, n in provider.models.items() if t != "standard"} if provider else {}
        )
        if model.base_url:
            known = settings.endpoints.setdefault(model.name, [])
            if all(endpoint.url != model.base_url for endpoint in known):
                known.append(Endpoint(url=model.base_url))
        await self._keep(settings)

    async def _use_agent(self, name: str) -> None:
        await self._keep(self._models.settings.replace(coding_agent=name))

    async def _keep(self, settings: ModelSettings) -> None:
        await asyncio.to_thread(settings.save)
        self._models.settings = settings
        self.chosen.emit()
