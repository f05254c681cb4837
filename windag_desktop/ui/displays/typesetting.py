"""Turns an output into the HTML that Qt lays out. Raw HTML stays text, and no image is loaded."""

from collections.abc import Sequence
from dataclasses import asdict
from html import escape
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pydantic import JsonValue

from windag_desktop.plan.conditions import as_text, parsed
from windag_desktop.ui.displays.code import coloured, lexer_for
from windag_desktop.ui.widgets import theme

COPY = "copy"
"""The scheme of a link that copies a block of code. Its path is the block's number."""

_DEEPEST_JSON = 6
_MOST_COLUMNS = 12


class Typeset(NamedTuple):
    html: str
    code: Sequence[str] = ()


def typeset(text: str, *, can_copy: bool = True) -> Typeset:
    """JSON becomes a table or a tree. Anything else is Markdown, whose line breaks stay."""
    value = parsed(text) if text.lstrip().startswith(("{", "[")) else None
    if value and isinstance(value, dict):
        fields = (f"<h6>{escape(k)}</h6><div>{_json(v, 1)}</div>" for k, v in value.items())
        return Typeset("".join(fields))
    if value and isinstance(value, list):
        return Typeset(_json(value, 0))
    code: list[str] = []

    def fence(_: Any, tokens: Sequence[Token], number: int, *__: Any) -> str:
        token = tokens[number]
        code.append(token.content)
        link = f'<div align="right"><a href="{COPY}:{len(code) - 1}">Copy</a></div>'
        return _code(token.content, token.info.strip().partition(" ")[0], link if can_copy else "")

    markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
    markdown.add_render_rule("fence", fence)
    # Qt drops a cell's borders if the cell has a style of its own.
    html = markdown.render(text).replace(' style="text-align:', ' align="')
    return Typeset(html.replace("<th>", '<th align="left">'), code)


def style_sheet() -> str:
    tones, mono = theme.current.palette, theme.font(mono=True).family()
    return f"""
        h1 {{ font-size: x-large }} h2 {{ font-size: large }} h3 {{ font-size: medium }}
        h1, h2, h3 {{ margin-top: 14px; margin-bottom: 8px; font-weight: 600 }}
        h6 {{ color: {tones.faint}; font-size: small; margin-top: 12px; margin-bottom: 3px }}
        p, ul, ol, table {{ margin-top: 0; margin-bottom: 10px }}
        p, li, div {{ line-height: 125% }}
        code, pre {{ font-family: "{mono}"; white-space: pre-wrap }}
        code {{ background: {tones.hover} }} pre {{ margin: 0; font-size: 12px }}
        blockquote {{ color: {tones.muted} }} a {{ color: {tones.accent}; text-decoration: none }}
        table {{ border-collapse: collapse; margin-top: 6px }}
        td, th {{ border-bottom: 1px solid {tones.outline}; padding: 6px 12px }}
        th {{ color: {tones.muted}; font-weight: 600 }}
        td.code {{ border: none; background: {tones.hover}; padding: 10px 12px }}"""


def _code(code: str, language: str, link: str) -> str:
    tones = asdict(theme.current.palette)
    lines = coloured(code.removesuffix("\n").split("\n"), lexer_for(language=language or "text"))
    body = "\n".join(
        "".join(f'<font color="{tones[tone]}">{escape(text)}</font>' for text, tone in line)
        for line in lines
    )
    return f'<table width="100%"><tr><td class="code">{link}<pre>{body}</pre></td></tr></table>'


def _json(value: JsonValue, depth: int) -> str:
    if not (value and isinstance(value, dict | list)) or depth > _DEEPEST_JSON:
        return escape(as_text(value)).replace("\n", "<br>")
    if isinstance(value, dict):
        fields = (f"<li><b>{escape(k)}</b>: {_json(v, depth + 1)}</li>" for k, v in value.items())
        return f"<ul>{''.join(fields)}</ul>"
    rows = [each for each in value if isinstance(each, dict)]
    names = list(dict.fromkeys(name for each in rows for name in each))
    if len(rows) < len(value) or not 0 < len(names) <= _MOST_COLUMNS:
        return f"<ol>{''.join(f'<li>{_json(each, depth + 1)}</li>' for each in value)}</ol>"
    head = "".join(f'<th align="left">{escape(name)}</th>' for name in names)
    body = ("".join(f"<td>{_json(each.get(n), depth + 1)}</td>" for n in names) for each in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{cells}</tr>' for cells in body)}</table>"
