"""Makes a Word file from Markdown, in Word's own styles."""

import io
import re
from datetime import UTC, datetime
from typing import Any

from windag_desktop.documents.formats import packages
from windag_desktop.documents.formats.writers import TAG, markdown_parser

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LOOKS = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_TAGS = {"sup": "superscript", "sub": "subscript", "u": "underline"}
_LISTS = {"bullet_list": "List Bullet", "ordered_list": "List Number"}
_DEEPEST_LIST = 3
_CODE_FONT = "Courier New"


def write(markdown: str) -> bytes:
    import docx
    from markdown_it.tree import SyntaxTreeNode

    document = docx.Document()
    end = document.add_paragraph()  # Adding before it is quick, where appending scans the body.
    for block in SyntaxTreeNode(markdown_parser().parse(_NOT_IN_XML.sub("", markdown))).children:
        _add_block(end, block, None, 0)
    end._p.getparent().remove(end._p)
    facts = document.core_properties
    facts.author = facts.last_modified_by = packages.MAKER
    facts.comments, facts.created, facts.modified = "", datetime.now(UTC), datetime.now(UTC)
    document.save(file := io.BytesIO())
    return packages.sealed(file.getvalue())


def _add_block(end: Any, block: Any, style: str | None, depth: int) -> None:
    match block.type:
        case "heading":
            _add_words(end.insert_paragraph_before(style=f"Heading {block.tag[1]}"), block)
        case "paragraph":
            _add_words(end.insert_paragraph_before(style=style), block)
        case "fence" | "code_block":
            end.insert_paragraph_before().add_run(block.content.rstrip("\n")).font.name = _CODE_FONT
        case "blockquote":
            for inner in block.children:
                _add_block(end, inner, "Quote", depth)
        case "bullet_list" | "ordered_list":
            _add_list(end, block, depth + 1)
        case "table":
            rows = [row for part in block.children for row in part.children]
            table = end.part.document.add_table(0, len(rows[0].children), "Table Grid")
            end._p.addprevious(table._tbl)
            for row in rows:
                for cell, content in zip(table.add_row().cells, row.children, strict=True):
                    _add_words(cell.paragraphs[0], content, ("bold",) if row is rows[0] else ())
            end.insert_paragraph_before()  # Or Word would join it to a table that follows.


def _add_list(end: Any, block: Any, depth: int) -> None:
    level = f" {min(depth, _DEEPEST_LIST)}" if depth > 1 else ""
    style, numbering = _LISTS[block.type] + level, None
    if block.type == "ordered_list":  # Word would count on from the last list.
        kinds = end.part.numbering_part.element
        usual = kinds.num_having_numId(end.part.styles[style].element.pPr.numPr.numId.val)
        numbering = kinds.add_num(usual.abstractNumId.val)
        numbering.add_lvlOverride(0).add_startOverride(block.attrs.get("start", 1))
    for item in block.children:
        paragraph, rest = end.insert_paragraph_before(style=style), item.children
        if numbering is not None:
            own = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            own.get_or_add_ilvl().val, own.get_or_add_numId().val = 0, numbering.numId
        if rest and rest[0].type == "paragraph":
            _add_words(paragraph, rest[0])
            rest = rest[1:]
        for inner in rest:
            _add_block(end, inner, f"List Continue{level}", depth)


def _add_words(paragraph: Any, node: Any, looks: tuple[str, ...] = ()) -> None:
    for child in node.children:
        tag = TAG.fullmatch(child.content) if child.type == "html_inline" else None
        if child.children:
            _add_words(
                paragraph, child, (*looks, _LOOKS[child.type]) if child.type in _LOOKS else looks
            )
        elif tag and tag[2] in _TAGS:
            own = _TAGS[tag[2]]
            looks = tuple(look for look in looks if look != own) if tag[1] else (*looks, own)
        elif text := "\n" if tag or child.type.endswith("break") else child.content:
            font = paragraph.add_run(text).font
            font.name = _CODE_FONT if child.type == "code_inline" else None
            for look in looks:
                setattr(font, look, True)
        if child.type == "link" and child.markup != "autolink":
            paragraph.add_run(f" ({child.attrs['href']})")
