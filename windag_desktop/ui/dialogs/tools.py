"""The user's tool settings: web search, private hosts, and MCP servers."""

import asyncio

from PySide6.QtWidgets import QWidget

from windag_desktop.errors import Refusal
from windag_desktop.models import search, urls
from windag_desktop.models.client import Models
from windag_desktop.records.spelling import quote
from windag_desktop.tools.settings import ToolSettings, load_settings, save_settings
from windag_desktop.ui.dialogs.form_dialog import FormDialog, Tabs, TaskButton
from windag_desktop.ui.dialogs.keys import KeyEntry
from windag_desktop.ui.dialogs.servers import ServerListEditor
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Draft, Field, FieldError, Values, given
from windag_desktop.ui.widgets.pieces import heading, paragraph, scrolled

_PROVIDERS = {None: "None"} | {name: each.label for name, each in search.PROVIDERS.items()}


def _self_hosted(values: Values) -> bool:
    provider = search.PROVIDERS.get(values["search_provider"])
    return provider is not None and provider.self_hosted


# An address is one provider's: kept for the next, it would be sent that one's key.
_SEARCH = (
    Field(
        "search_provider", "Provider", ed.choice(_PROVIDERS), implies=lambda _: {"search_url": None}
    ),
    Field(
        "search_url",
        "URL",
        ed.line("Where your server is"),
        applies=lambda v: _self_hosted(v) or v["search_url"],
        beside=True,
    ),
)
_HOSTS = (Field("allowed_hosts", "Hosts", ed.names("host or host:port, one a line")),)


def _search(values: Values) -> ToolSettings:
    if values["search_url"] or _self_hosted(values):
        try:
            urls.check(values["search_url"] or "")
        except Refusal:
            raise FieldError("search_url", "Write it like http://localhost:8080.") from None
    return ToolSettings(**given(values, ("search_provider", "search_url")))


def _hosts(values: Values) -> tuple[str, ...]:
    for host in values["allowed_hosts"]:
        if set(host) & set("/ ,*@"):
            raise FieldError(
                "allowed_hosts", f"{quote(host)} is no host. Write it like wiki.lan:8080."
            )
    return tuple(values["allowed_hosts"])


class ToolSettingsDialog(FormDialog):
    """Edits the tool settings. Making one raises a Refusal if their file is damaged."""

    def __init__(self, parent: QWidget | None, models: Models) -> None:
        settings = load_settings()
        super().__init__(parent, "Tools", "What agents can reach, in every plan.")
        self._models = models
        self.search = Draft(_SEARCH, vars(settings), _search)
        self.search.changed.connect(self._follow_provider)
        self.key = KeyEntry()
        self.test = TaskButton("Test", self._test, "flask")
        self.hosts = Draft(_HOSTS, vars(settings), _hosts)
        self.servers = ServerListEditor(settings.mcp_servers)
        web = scrolled(
            heading("Search"),
            paragraph(
                "Without a provider, agents can read pages but not search for them.", tone="muted"
            ),
            *(self.search, self.key, self.test),
            heading("Private hosts"),
            paragraph(
                "Agents read no page on this machine or its network, except at these.", tone="muted"
            ),
            self.hosts,
        )
        self.tabs = Tabs("Tool settings", {"Web": web, "MCP servers": self.servers})
        self.fill(self.tabs, 760, 620)
        self._follow_provider()

    async def save(self) -> None:
        with self.tabs.blaming(self.search):
            settings = self.search.result().replace(allowed_hosts=self.hosts.result())
        with self.tabs.blaming(self.servers):
            settings = settings.replace(mcp_servers=dict(self.servers.results()))
        await self.key.keep_typed()
        await asyncio.to_thread(save_settings, settings)

    def _follow_provider(self) -> None:
        provider = search.PROVIDERS.get(self.search.values["search_provider"])
        self.key.set_owner(provider)
        self.key.setVisible(provider is not None and not provider.self_hosted)
        self.test.setVisible(provider is not None)
        self.test.note.say()

    async def _test(self) -> str:
        chosen = self.search.result()
        await self.key.keep_typed()
        provider = chosen.search_provider or ""
        pages = await self._models.search("heat pumps", provider, chosen.search_url)
        return f"It works. Pages found: {len(pages)}."
