import pytest

from tests.scripted import unused_url
from windag_desktop.errors import Refusal, ServiceError

pytestmark = pytest.mark.asyncio(loop_scope="session")


def result(number):
    url = f"https://example.org/{number}"
    return {"url": url, "title": f"Page {number}", "content": "Text", "engine": "wikipedia"}


@pytest.mark.parametrize("ending", ["", "/", "/search"])
async def test_searxng_gets_the_query_as_text_and_gives_eight_pages(models, canned, ending):
    canned.will_send({"results": [result(number) for number in range(20)]})
    pages = await models.search("a&format=html #调研", "SearXNG", canned.url + ending)
    [asked] = canned.asked
    assert (asked.path, asked.query) == ("/search", {"q": "a&format=html #调研", "format": "json"})
    assert len(pages) == 8
    assert pages[0] == {"title": "Page 0", "url": "https://example.org/0", "snippet": "Text"}


async def test_a_result_without_a_snippet_is_kept(models, canned):
    canned.will_send({"results": [result(0) | {"content": ""}, {"url": "https://example.org"}]})
    assert [page["snippet"] for page in await models.search("q", "searxng", canned.url)] == ["", ""]


async def test_a_null_in_one_result_does_not_fail_the_search(models, canned):
    results = [result(0) | {"content": None, "title": None}, result(1) | {"url": None}, result(2)]
    canned.will_send({"results": results})
    assert await models.search("q", "searxng", canned.url) == [
        {"title": "", "url": "https://example.org/0", "snippet": ""},
        {"title": "Page 2", "url": "https://example.org/2", "snippet": "Text"},
    ]


async def test_searxng_with_json_turned_off_says_how_to_turn_it_on(models, canned):
    canned.will_send("Forbidden", status=403)
    with pytest.raises(ServiceError, match=r"search\.formats"):
        await models.search("q", "searxng", canned.url)


async def test_a_search_service_that_is_down_is_named(models):
    with pytest.raises(ServiceError, match="SearXNG failed: the connection was refused"):
        await models.search("q", "searxng", unused_url())


async def test_a_search_key_is_sent_and_never_shown(models, canned, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "a-long-search-key")
    canned.will_send({"error": "a-long-search-key is wrong"}, status=401)
    with pytest.raises(ServiceError, match="Tavily failed") as caught:
        await models.search("q", "tavily", canned.url)
    assert "a-long-search-key" in canned.asked[0].headers["Authorization"]
    assert "a-long-search-key" not in str(caught.value)


async def test_a_search_that_cannot_work_is_refused_unsent(models, canned):
    for provider, url, reason in [
        ("searx", canned.url, "searxng"),
        ("searxng", None, "needs its URL"),
        ("brave", canned.url, "BRAVE_API_KEY"),
    ]:
        with pytest.raises(Refusal, match=reason):
            await models.search("q", provider, url)
    models.settings.local_only = True
    with pytest.raises(Refusal, match="Local only"):
        await models.search("q", "searxng", canned.url)
    assert canned.asked == []
