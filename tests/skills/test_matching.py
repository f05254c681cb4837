import httpx
import huggingface_hub
import pytest

from windag_desktop.errors import WindagError
from windag_desktop.skills import embedding
from windag_desktop.skills.matching import Matcher

TEAM = ["Writes the articles and essays", "Fixes bugs in software", "Cooks meals from recipes"]


def best(matcher, query):
    scores = matcher.scores(query)
    return scores.index(max(scores))


def test_words_match_by_their_stems():
    assert best(Matcher(TEAM), "Fixing a bug") == 1


def test_a_word_in_one_of_two_documents_counts():
    first, second = Matcher(TEAM[:2]).scores("software")
    assert first == 0 < second


@pytest.mark.parametrize("query", ["x", "", "the and from", "🙂", "\ud800"])
def test_a_query_that_shares_no_telling_word_scores_zero(query):
    assert Matcher(TEAM).scores(query) == [0, 0, 0]


@pytest.mark.parametrize(
    ("documents", "query"),
    [
        (["撰写文章和报告", "编写和调试代码"], "请调试这段代码"),
        (["記事を書く", "プログラムのバグを直す"], "バグの修正"),
        (["기사를 작성합니다", "코드를 검토합니다"], "코드 검토"),
        (["NewsReader", "PDFConverter"], "convert a ｐｄｆ"),
    ],
)
def test_text_without_spaces_is_matched_by_its_parts(documents, query):
    assert best(Matcher(documents), query) == 1


def test_empty_documents_and_no_documents_are_fine():
    assert Matcher(["", ""]).scores("bug") == [0, 0]
    assert Matcher([]).deep_scores("bug") == []


def test_nothing_is_downloaded_unasked():
    matcher = Matcher(TEAM)
    matcher.prepare(["Bake lasagne for dinner"])
    assert matcher.scores("Bake lasagne for dinner") == [0, 0, 0]
    assert not embedding.is_downloaded()


def test_a_failed_download_says_what_still_works(monkeypatch):
    def offline(*_):
        raise httpx.ConnectError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(WindagError, match="words alone"):
        embedding.download()
    assert not embedding.is_downloaded()


@pytest.mark.hub
def test_prepared_queries_are_matched_by_meaning_without_running_the_model(downloaded, monkeypatch):
    matcher = Matcher(TEAM)
    meaningless = ["x", "a", "Task 1", "写一首诗", "a\ud800"]
    matcher.prepare(["Bake lasagne for dinner", *meaningless])
    monkeypatch.delattr(embedding, "embed")
    assert best(matcher, "Bake lasagne for dinner") == 2
    assert [matcher.scores(query) for query in meaningless] == [[0, 0, 0]] * len(meaningless)


@pytest.mark.hub
def test_only_new_texts_are_embedded_again(downloaded, monkeypatch):
    first, embedded, embed = embedding.index(TEAM), [], embedding.embed
    monkeypatch.setattr(embedding, "embed", lambda texts: embedded.extend(texts) or embed(texts))
    second = embedding.index(["Paints walls", *TEAM])
    assert embedded == ["Paints walls"]
    assert (second[1:] == first).all()


@pytest.mark.hub
def test_a_damaged_cache_costs_only_time(downloaded, home):
    first = embedding.index(TEAM)
    next(home.rglob("*.sqlite")).write_bytes(b"damaged" * 100)
    assert (embedding.index(TEAM) == first).all()
