"""Finds the quotes in a model's text, and looks for them in their source."""

import re

QUOTE = re.compile(r'["“„«]([^"“”„«»\n]{25,})["”“»]')


def is_quoted_from(quote: str, source: str) -> bool:
    """Whether the source has a quote, in any spacing, case or punctuation."""
    words = _words(source)
    return all(_words(part) in words for part in re.split(r"…|\.\.\.", quote))


def false_quotes(text: str, source: str) -> list[str]:
    return [quote for quote in QUOTE.findall(text) if not is_quoted_from(quote, source)]


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
