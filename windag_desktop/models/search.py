"""The web search services, which litellm reaches."""

from windag_desktop.errors import Refusal
from windag_desktop.models.providers import Provider
from windag_desktop.records.spelling import suggest

RESULTS = 8
JSON_IS_OFF = "it refused access. Check that search.formats in its settings.yml lists json."

PROVIDERS = {
    provider.prefix: provider
    for provider in (
        Provider("searxng", "SearXNG", "SEARXNG_API_KEY", "", self_hosted=True),
        Provider("brave", "Brave", "BRAVE_API_KEY", ""),
        Provider("tavily", "Tavily", "TAVILY_API_KEY", ""),
        Provider("exa_ai", "Exa", "EXA_API_KEY", ""),
        Provider("perplexity", "Perplexity", "PERPLEXITYAI_API_KEY", ""),
        Provider("serper", "Serper", "SERPER_API_KEY", ""),
    )
}


def owner(name: str) -> Provider:
    """The service of that name, under which its key is kept."""
    if provider := PROVIDERS.get(name.strip().lower()):
        return provider
    hint = suggest(name, PROVIDERS) or f" There are {', '.join(PROVIDERS)}."
    raise Refusal(f'There is no search provider "{name}".{hint}')
