"""Other tools' names for tools and providers, and warnings about what has no equivalent here."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from windag_desktop.plan.formats.credentials import WHERE_KEYS_GO
from windag_desktop.records.spelling import fold, quote

OTHER_NAMES = {
    "file_read": "Read NotebookRead FileReadTool",
    "file_write": "Write FileWriterTool",
    "file_edit": "Edit MultiEdit",
    "sheet_edit": "",
    "file_scan": "",
    "file_move": "",
    "file_delete": "",
    "glob": "LS DirectoryReadTool",
    "grep": "",
    "table_query": "",
    "shell": "Bash PowerShell",
    "web_search": "SerperDevTool BraveSearchTool TavilySearchTool EXASearchTool",
    "web_fetch": "ScrapeWebsiteTool",
    "memory_read": "",
    "memory_write": "",
    "ask": "AskUserQuestion",
}
_TOOLS = {fold(name): ours for ours, rest in OTHER_NAMES.items() for name in (ours, *rest.split())}
_PROVIDERS = {
    "azure-openai": "azure",
    "copilot": "github_copilot",
    "doubao": "volcengine",
    "google": "gemini",
    "grok": "xai",
    "mimo": "xiaomi_mimo",
}
_PROVIDERS_WITHOUT_EQUIVALENT = ("hunyuan", "qiniu")
_KEY_HOLDERS = ("apikey", "defaultapikey", "credentials")
_OWNERS_NAMED = 3


class Notes:
    """Collects warnings, and says each once however many tasks or agents it is about."""

    def __init__(self) -> None:
        self._owners: dict[str, list[str]] = {}

    def add(self, owner: str, message: str) -> None:
        self._owners.setdefault(message, []).append(owner)

    def unused(self, owner: str, key: str) -> None:
        if fold(key) in _KEY_HOLDERS:
            self.add(owner, f"{quote(key)} was left out. {WHERE_KEYS_GO}")
        else:
            self.add(owner, f"{quote(key)} has no effect here.")

    def without(
        self, unused: Collection[str], fields: dict[str, Any], owner: str
    ) -> dict[str, Any]:
        """The fields, less those that a peer knows and that have no effect here."""
        kept = {}
        for key, value in fields.items():
            if fold(str(key)) in unused:
                self.unused(owner, key)
            else:
                kept[key] = value
        return kept

    def warnings(self) -> list[str]:
        warnings = []
        for message, owners in self._owners.items():
            more = len(owners) - _OWNERS_NAMED
            who = ", ".join(owners[:_OWNERS_NAMED]) + (f" and {more:,} more" if more > 0 else "")
            warnings.append(f"{who[0].upper()}{who[1:]}: {message}")
        return warnings


def folded(words: str) -> frozenset[str]:
    return frozenset(map(fold, words.split()))


def listed(names: Any) -> Any:
    """A list, where the names were written as one line with commas between them."""
    if isinstance(names, str):
        return [name.strip() for name in re.findall(r"(?:\([^()]*\)|[^,])+", names) if name.strip()]
    return names


def tool_named(name: str) -> str | None:
    """Our name for a tool, if we have the tool."""
    return name.removeprefix("mcp__") if "__" in name else _TOOLS.get(fold(name))


def our_tools(names: Iterable[str], owner: str, notes: Notes) -> tuple[str, ...]:
    tools = {name: tool_named(name) for name in names}
    if lost := [name for name, tool in tools.items() if tool is None]:
        notes.add(owner, f"these tools have no equivalent here: {', '.join(lost)}.")
    return tuple(dict.fromkeys(filter(None, tools.values())))


def tools_except(allowed: Iterable[str] | None, denied: Iterable[str]) -> tuple[str, ...]:
    # A ban on one use of a tool, such as Bash(rm:*), can only be kept by banning the tool.
    banned = {tool_named(name.partition("(")[0]) or name for name in denied}
    if not banned.isdisjoint(("file_write", "file_edit")):
        banned |= {"file_move", "file_delete"}
    if "file_read" in banned:
        banned.add("table_query")
    return tuple(t for t in (OTHER_NAMES if allowed is None else allowed) if t not in banned)


def our_provider(name: str, owner: str, notes: Notes) -> str:
    if name.lower() in _PROVIDERS_WITHOUT_EQUIVALENT:
        advice = 'Use the provider "openai" with that service’s "baseURL".'
        notes.add(owner, f'the provider "{name}" has no equivalent here. {advice}')
    return _PROVIDERS.get(name.lower(), name)
