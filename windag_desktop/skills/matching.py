"""Scores how well each of a set of descriptions, of skills or of agents, fits a task."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from windag_desktop.skills import embedding

# The textbook BM25 constants: how soon repeats stop counting, and how much length is held against.
_SATURATION = 1.2
_LENGTH_PENALTY = 0.75
_STRONG_BM25 = 20.0
_MOST_FROM_WORDS = 0.2
# Unrelated texts reach about this cosine, and a task called "x" must fit nobody.
_CHANCE_LIKENESS = 0.25

# Thai, kana, Han and Hangul, in which spaces do not mark where a word's stem ends.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
# Among three agents, "the" in one prompt alone would look like a rare and telling word.
_FUNCTION_WORD = re.compile(
    "a|about|all|also|am|an|and|any|are|as|at|be|been|but|by|can|could|d|did|do|does|each|for|from"
    "|had|has|have|he|her|his|how|i|if|in|into|is|it|its|ll|m|may|me|must|my|no|not|of|on|or|our"
    "|please|re|s|she|should|so|some|such|t|than|that|the|their|them|then|there|these|they|this"
    "|those|to|us|ve|was|we|were|what|when|where|which|who|why|will|with|would|you|your"
)


class Matcher:
    """Matches by words at once, and also by meaning once the embedding model is downloaded."""

    def __init__(self, documents: Sequence[str]) -> None:
        self._documents = list(documents)
        self._weights = _bm25_weights(self._documents)
        self._prepared: dict[str, list[float]] = {}

    def scores(self, query: str) -> list[float]:
        """One score for each document: higher fits better, and 0 shares nothing with the query.

        This is instant. It counts meaning only for the queries that have been prepared.
        """
        return list(self._prepared.get(query) or self.by_words(query))

    def prepare(self, queries: Iterable[str]) -> None:
        """Work out the deep scores of these queries for `scores` to give. Call it in a thread."""
        if not embedding.is_downloaded():
            return
        for query in set(queries).difference(self._prepared):
            deep = self.deep_scores(query)
            telling = max(deep, default=0) > _CHANCE_LIKENESS
            self._prepared[query] = deep if telling else self.by_words(query)

    def deep_scores(self, query: str) -> list[float]:
        """Scores by words and, if the model is here, by meaning. This blocks, but stays offline."""
        words = self.by_words(query)
        if not (words and any(terms(query)) and _is_latin(query) and embedding.is_downloaded()):
            return words
        meaning: list[float] = (self._index @ embedding.embed([query])[0]).tolist()
        return [
            max(0.0, likeness) + shared for likeness, shared in zip(meaning, words, strict=True)
        ]

    @cached_property
    def _index(self) -> "embedding.Vectors":
        return embedding.index(self._documents)

    def by_words(self, query: str) -> list[float]:
        scores = [0.0] * len(self._documents)
        for term in dict.fromkeys(terms(query)):
            for index, weight in self._weights.get(term, ()):
                scores[index] += weight
        # BM25 grows with the length of the query, and must not drown a likeness of at most 1.
        scale = _MOST_FROM_WORDS / max([_STRONG_BM25, *scores])
        return [score * scale for score in scores]


def _is_latin(text: str) -> bool:
    """The model knows English. To it, any two texts in another script look alike."""
    letters = [character for character in text if character.isalpha()]
    return 2 * sum(letter <= "\u024f" for letter in letters) > len(letters)


def _bm25_weights(documents: Sequence[str]) -> dict[str, list[tuple[int, float]]]:
    """For each term, the documents that have it and what it adds to their scores."""
    counts = [Counter(terms(document)) for document in documents]
    holders = Counter(term for count in counts for term in count)
    all_terms = sum(count.total() for count in counts)
    weights = defaultdict(list)
    for index, count in enumerate(counts):
        length = count.total() * len(counts) / (all_terms or 1)
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length)
        for term, times in count.items():
            # The added 1 keeps a term that one of two documents has from counting for nothing.
            rarity = math.log(1 + (len(counts) - holders[term] + 0.5) / (holders[term] + 0.5))
            weights[term].append((index, rarity * times * (_SATURATION + 1) / (times + damping)))
    return weights


def terms(text: str) -> Iterator[str]:
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
        if unspaced:
            yield from unspaced
            yield from map(str.__add__, unspaced, unspaced[1:])
        else:
            yield from _stems(word)


@lru_cache(maxsize=2**15)
def _stems(word: str) -> tuple[str, ...]:
    """The stem of a word and, if it is in camel case, of its parts."""
    import snowballstemmer

    forms = dict.fromkeys(form.casefold() for form in (word, *_HUMP.split(word)))
    # A stemmer keeps state between steps, so threads cannot share one.
    stem = snowballstemmer.stemmer("english").stemWord
    return tuple(stem(form) for form in forms if not _FUNCTION_WORD.fullmatch(form))
