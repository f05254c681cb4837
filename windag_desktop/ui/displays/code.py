"""Colours code, in the theme's tones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pygments.lexer import Lexer
from pygments.token import Token

Span = tuple[str, str]
"""Some text, and its tone."""

_TONES = {
    Token.Comment: "faint",
    Token.Keyword: "accent",
    Token.Operator.Word: "accent",
    Token.String: "amber",
    Token.Number: "amber",
    Token.Name.Function: "blue",
    Token.Name.Class: "blue",
    Token.Name.Builtin: "blue",
    Token.Name.Tag: "blue",
    Token.Name.Decorator: "green",
    Token.Name.Attribute: "green",
    Token.Generic.Heading: "blue",
    Token.Generic.Subheading: "blue",
    Token.Generic.Inserted: "green",
    Token.Generic.Deleted: "red",
}
_LONGEST_COLOURED_LINE = 2_000
"""Some lexers take far more than linear time over one line."""


def lexer_for(*, language: str = "", path: str = "") -> Lexer | None:
    from pygments import lexers  # It would delay the launch.

    with suppress(ValueError):
        if language:
            return lexers.get_lexer_by_name(language)
        return lexers.get_lexer_for_filename(path)
    return None


def coloured(lines: Sequence[str], lexer: Lexer | None) -> list[list[Span]]:
    """The spans of each line."""
    if not lexer or any(len(line) > _LONGEST_COLOURED_LINE for line in lines):
        return [[(line, "text")] for line in lines]
    found: list[list[Span]] = [[]]
    for text, tone in _spans("\n".join(lines) + "\n", lexer):
        first, *more = text.split("\n")
        found[-1].append((first, tone))
        found += ([(part, tone)] for part in more)
    return (found + [[]] * len(lines))[: len(lines)]


def _spans(code: str, lexer: Lexer) -> Iterator[Span]:
    for _, kind, text in lexer.get_tokens_unprocessed(code):
        yield text, next((_TONES[k] for k in reversed(kind.split()) if k in _TONES), "text")
