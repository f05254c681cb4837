"""Scores how well each of a set of descriptions, of skills or of agents, fits a task."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

# The textbook BM25 constants: how soon repeats stop counting, and how much length is held against.
_SATURATION = 1.2
_LENGTH_PENALTY = 0.75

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
    def __init__(self, documents: Sequence[str]) -> None:
        self._documents = list(documents)
        self._weights = _bm25_weights(self._documents)

    def scores(self, query: str) -> list[float]:
        """One score for each document: higher fits better, and 0 shares nothing with the query."""
        scores = [0.0] * len(self._documents)
        for term in dict.fromkeys(_terms(query)):
            for index, weight in self._weights.get(term, ()):
                scores[index] += weight
        return scores


def _bm25_weights(documents: Sequence[str]) -> dict[str, list[tuple[int, float]]]:
    """For each term, the documents that have it and what it adds to their scores."""
    counts = [Counter(_terms(document)) for document in documents]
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


def _terms(text: str) -> Iterator[str]:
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
