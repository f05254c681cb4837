"""Changes text in a Word file in place. All that the change does not touch stays as it was."""

import re
from copy import deepcopy
from typing import Any

from windag_desktop.documents.document import without_emphasis
from windag_desktop.documents.formats import packages
from windag_desktop.documents.formats.office import MAX_XML_MEGABYTES
from windag_desktop.errors import DocumentError

_STORIES = re.compile(r"word/(document|header\d*|footer\d*|footnotes|endnotes)\.xml")
_MARKER = re.compile(r"\A\s*(?:#+|-|[\d.]+\.) +")
_RAISED = re.compile(r"</?su[bp]>")
_KEEP_SPACES = "{http://www.w3.org/XML/1998/namespace}space"
_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


def replace(data: bytes, old: str, new: str, everywhere: bool) -> bytes:
    """`old` lies within one paragraph. If it ends that, a blank line in `new` begins another."""
    package = packages.opened(data, MAX_XML_MEGABYTES)
    trees = {n: packages.tree(package, n) for n in package.namelist() if _STORIES.fullmatch(n)}
    paragraphs = [(part, each) for part, root in trees.items() for each in root.iter("{*}p")]
    hits = _hits(paragraphs, old)
    if not (hits and old != without_emphasis(old)):  # Else the file itself has those marks.
        if _RAISED.findall(old) != _RAISED.findall(new):
            raise DocumentError("raised or lowered text can be changed, but not added or removed.")
        old, new = (_RAISED.sub("", without_emphasis(text)) for text in (old, new))
        hits = hits or (_hits(paragraphs, old) if old else [])
    if not hits and _MARKER.match(old):  # A heading's or a list's mark is the reader's.
        old, new = _MARKER.sub("", old), _MARKER.sub("", new)
        hits = _hits(paragraphs, old) if old else []
    if not hits:
        raise DocumentError("that text is not within any one paragraph. Change one at a time.")
    # A text box is stored twice, once for older programs.
    count = sum(next(each.iterancestors(_COMPATIBILITY), None) is None for _, each, _ in hits)
    if count > 1 and not everywhere:
        raise DocumentError(f"that text occurs {count} times. Include more, or set replace_all.")
    for _, paragraph, hit in reversed(hits):
        _replace_in(paragraph, hit, new)
    return packages.with_trees(package, {part: trees[part] for part, _, _ in hits})


def _hits(paragraphs: list[tuple[str, Any]], text: str) -> list[tuple[str, Any, re.Match[str]]]:
    finder = re.compile(r"\s+".join(map(re.escape, re.split(r"\s+", text))))
    return [(part, each, hit) for part, each in paragraphs for hit in finder.finditer(_text(each))]


def _same_start(one: str, other: str) -> int:
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _pieces(paragraph: Any) -> list[Any]:
    """Its own text, tabs and breaks, without those of any text box inside it."""
    pieces = paragraph.iter("{*}t", "{*}tab", "{*}br")
    inside_runs = (each for each in pieces if each.getparent().tag.endswith("}r"))
    return [each for each in inside_runs if next(each.iterancestors("{*}p")) is paragraph]


def _text_of(piece: Any) -> str:
    return str(piece.text or "") if piece.tag.endswith("}t") else "\t"


def _text(paragraph: Any) -> str:
    return "".join(map(_text_of, _pieces(paragraph)))


def _replace_in(paragraph: Any, hit: re.Match[str], new: str) -> None:
    new, *added = re.split(r"\n\s*\n", new)
    if added and hit.string[hit.end() :].strip():
        raise DocumentError("a paragraph can be added only at the end of another.")
    for text in reversed(added):
        paragraph.addnext(
            _like(paragraph, _MARKER.sub("", text) if _is_listed(paragraph) else text)
        )
    # Only what differs is replaced, so that the words around it keep their own formatting.
    old = hit[0]
    same_start = _same_start(old, new)
    same_end = _same_start(old[same_start:][::-1], new[same_start:][::-1])
    start, end = hit.start() + same_start, hit.end() - same_end
    put: str | None = new[same_start : len(new) - same_end]
    at = 0
    for piece in _pieces(paragraph):
        text, first = _text_of(piece), at
        at += len(text)
        overlaps = first < end and at > start
        if not piece.tag.endswith("}t"):
            if overlaps:
                piece.getparent().remove(piece)
        elif overlaps or (put and at >= start and start == end):
            before, after = text[: max(start - first, 0)], text[max(end - first, 0) :]
            _set_text(piece, before + (put or "") + after)
            put = None
    if put:
        raise DocumentError("that place holds no text to change. Include a word beside it.")


def _is_listed(paragraph: Any) -> bool:
    """Whether Word gives it a number or a bullet by itself."""
    styles = (value for style in paragraph.findall("{*}pPr/{*}pStyle") for value in style.values())
    return paragraph.find("{*}pPr/{*}numPr") is not None or any("list" in s.lower() for s in styles)


def _set_text(piece: Any, text: str) -> None:
    piece.text, *lines = text.split("\n")
    piece.set(_KEEP_SPACES, "preserve")
    for line in reversed(lines):
        piece.addnext(following := piece.makeelement(piece.tag, {_KEEP_SPACES: "preserve"}))
        following.text = line
        piece.addnext(piece.makeelement(piece.tag.removesuffix("t") + "br"))


def _like(paragraph: Any, text: str) -> Any:
    """A new paragraph with the style of this one, and of its last words."""
    last = [each for each in _pieces(paragraph) if each.tag.endswith("}t")][-1]
    new, run = paragraph.makeelement(paragraph.tag), paragraph.makeelement(last.getparent().tag)
    new.extend(map(deepcopy, paragraph.findall("{*}pPr")))
    for section in new.findall("{*}pPr/{*}sectPr"):
        section.getparent().remove(section)
    run.extend(map(deepcopy, last.getparent().findall("{*}rPr")))
    run.append(piece := paragraph.makeelement(last.tag))
    new.append(run)
    _set_text(piece, text)
    return new
