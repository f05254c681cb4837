"""Spells out, as plain runs, what a person sees in a Word file and docling passes over."""

import re
import zipfile
from typing import Any

from windag_desktop.documents.formats import packages

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
_PASSED_OVER = re.compile(rb":(?:moveTo|sym|checkBox|footnoteReference|endnoteReference)\b")
_SYMBOLS = {
    **dict.fromkeys(("Wingdings FE", "Wingdings 2 52"), "☑"),
    **dict.fromkeys(("Wingdings FD", "Wingdings 78", "Wingdings 2 53", "Wingdings 2 54"), "☒"),
    **dict.fromkeys(("Wingdings A8", "Wingdings 6F", "Wingdings 71", "Wingdings 2 A3"), "☐"),
    **dict.fromkeys(("Wingdings FC", "Wingdings 2 50"), "✓"),
    **dict.fromkeys(("Wingdings FB", "Wingdings 2 4F"), "✗"),
    "Symbol A3": "≤",
    "Symbol B3": "≥",
    "Symbol B1": "±",
    "Symbol B0": "°",
    "Symbol 6D": "μ",
}


def spelt_out(package: zipfile.ZipFile, data: bytes) -> bytes:
    """The file with moved text in its new place, and with boxes and notes' marks as text."""
    if _PARTS[0] not in package.namelist() or not _PASSED_OVER.search(package.read(_PARTS[0])):
        return data
    from lxml import etree

    trees = {part: packages.tree(package, part) for part in _PARTS if part in package.namelist()}
    body = trees[_PARTS[0]]
    etree.strip_elements(body, f"{_W}moveFrom")
    etree.strip_tags(body, f"{_W}moveTo")
    for symbol in list(body.iter(f"{_W}sym")):
        name = f"{symbol.get(f'{_W}font')} {symbol.get(f'{_W}char', '')[-2:].upper()}"
        _put_after(symbol, _SYMBOLS.get(name, "[a symbol]"))
        symbol.getparent().remove(symbol)
    for box in list(body.iter(f"{_W}checkBox")):
        states = [*box.findall(f"{_W}checked"), *box.findall(f"{_W}default")]
        is_ticked = states and states[0].get(f"{_W}val", "1") in ("1", "true")
        if (run := next(box.iterancestors(f"{_W}r"), None)) is not None:
            run.addprevious(own := run.makeelement(f"{_W}r"))
            etree.SubElement(own, f"{_W}t").text = "☒" if is_ticked else "☐"
    references = list(body.iter(f"{_W}footnoteReference", f"{_W}endnoteReference"))
    notes = {(note.tag, note.get(f"{_W}id")): note for root in trees.values() for note in root}
    for number, reference in enumerate(references, 1):
        _put_after(reference, f"[^{number}]")
        note = notes.get((reference.tag.removesuffix("Reference"), reference.get(f"{_W}id")))
        if note is not None and (first := next(note.iter(f"{_W}t"), None)) is not None:
            first.text = f"[^{number}]: {(first.text or '').lstrip()}"
    return packages.with_trees(package, trees)


def _put_after(element: Any, text: str) -> None:
    element.addnext(made := element.makeelement(f"{_W}t"))
    made.text = text
