"""Holds what an agent says against what the journal shows that it did and saw."""

import json
import mimetypes
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from windag_desktop.agents import markdown, prompt_builder
from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.quotes import false_quotes, is_quoted_from
from windag_desktop.documents import pictures
from windag_desktop.documents.kinds import BY_SUFFIX, suffix_of
from windag_desktop.engine import events as ev
from windag_desktop.errors import WindagError

_LONGEST_EXAMINED = 100_000
_MOST_FILES = 30
_MORE_SUFFIXES = (
    *(".md", ".rst", ".log", ".ini", ".cfg", ".conf", ".toml", ".yaml", ".yml", ".jsonl", ".sql"),
    *BY_SUFFIX,
    *(".ts", ".tsx", ".jsx", ".go", ".rs", ".rb", ".java", ".cpp", ".php"),
)
_FILE = re.compile(
    r"(?<![\w./:@-])(?:\./)?((?:[\w.-]+/)*[\w-][\w.-]*\.[A-Za-z]\w{0,5})(?![\w/(])", re.ASCII
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n|(?<=[。！？])")
_I = r"\bI(?:'ve|’ve| have)?(?: (?:just|now|also|then|successfully))? "
_WROTE = r"(?:wrote|written|saved|created|updated|edited|modified|deleted|renamed)\b"
_SAYS_WROTE = re.compile(
    rf"(?:{_I}|^\W*|\b(?:has|have) (?:now )?been |\b(?:is|are) now ){_WROTE}", re.I
)
_SAYS_READ = re.compile(rf"{_I}(?:read|opened|inspected)\b", re.I)
_SAYS_RAN = re.compile(
    rf"(?:{_I}(?:ran|executed)|\bI(?:'ve|’ve| have) run) (?:`|(?:the |all )+\w*\s?tests?\b)", re.I
)
_TAGGED_CALL = re.compile(
    r"^\s*(?:<\|?tool_call\|?>|<function=|<invoke |\[TOOL_CALLS\])", re.MULTILINE
)
_FIGURE = re.compile(r"(?<![\w.,])\d(?:[\d.,]*\d)?")
_PLACE = re.compile(r"(?:\blines? |\bpages? |\brows? |[a-z]:|#L?)\d[\d–-]*", re.I)


def files_named(text: str) -> list[str]:
    """What is spelt like a file's name, in order. Not each of these is one."""
    return list(dict.fromkeys(name for name in _FILE.findall(text) if len(name) > len("e.g")))


def is_file_name(name: str) -> bool:
    """Whether it ends as files do, and not as `os.path` or `example.com` does."""
    suffix = suffix_of(name)
    return suffix in _MORE_SUFFIXES or (suffix != ".com" and suffix in mimetypes.types_map)


def figures(text: str) -> set[str]:
    """The numbers, without what varies in how they are written: 1,234.50 is 12345."""
    return {
        re.sub(r"[.,]", "", _without_zeros(figure)).lstrip("0") for figure in _FIGURE.findall(text)
    }


def missing_figures(text: str, source: str) -> list[str]:
    """Those of the text's figures, from 100 up, that the source has in no spelling or rounding."""
    known = figures(source) | set(re.findall(r"\d+", source))
    for whole, part in re.findall(r"(\d{1,15})\.(\d{2,15})", source):
        known |= figures(" ".join(f"{float(f'{whole}.{part}'):.{n}f}" for n in range(4)))
    written = dict.fromkeys(_FIGURE.findall(_PLACE.sub("", text)))
    return [f for f in written if len(bare := figures(f).pop()) > 2 and bare not in known]


def untrue(context: AttemptContext, output: str, tools: Collection[str]) -> str:
    """What it says that it did, and did not do."""
    output = output[:_LONGEST_EXAMINED]
    if _is_a_call(output, tools):
        return "It wrote a tool call as text, so the tool was not called."
    for sentence in _sentences(output):
        named = files_named(sentence)
        if _SAYS_RAN.search(sentence) and not _has_launched(context):
            return f'It says "{sentence}", but it ran no command.'
        if named and (said := _SAYS_WROTE.search(sentence)):
            objects = files_named(sentence[said.end() :]) or named
            if not (_has_written(context, objects) or is_quoted_from(sentence, _seen(context))):
                return f'It says "{sentence}", but it has not changed {objects[0]}.'
        if named and _SAYS_READ.search(sentence) and not any(n in _seen(context) for n in named):
            return f'It says "{sentence}", but it has not read {named[0]}.'
    return ""


async def unfounded(context: AttemptContext, output: str) -> str:
    """Why an answer may rest on nothing that was read."""
    task, used_tools = context.task, any(":" not in call for call in context.returned)
    if not (used_tools or context.node.inputs or context.state.background):
        if task.writes:
            return f"It was to change {', '.join(task.writes)}, and neither read nor wrote a file."
        for name in files_named(task.brief)[:_MOST_FILES]:
            if is_file_name(name) and await _exists(context, name):
                return f"It answered without reading {name}."
    if context.changed or not used_tools:
        return ""
    seen, sources = _seen(context), _sources(context)
    if pictures.MARK.search(seen):  # What it read in a picture cannot be looked for.
        return ""
    for sentence in _sentences(output[:_LONGEST_EXAMINED]):
        cited = [n for n in files_named(sentence) if n in sources]
        quotes = false_quotes(sentence, seen)
        if cited and (lost := [*quotes, *missing_figures(sentence, f"{seen}\n{task.brief}")]):
            return f'It gives "{lost[0]}" for {cited[0]}, and nothing that it read or ran has that.'
    return ""


def _has_launched(context: AttemptContext) -> bool:
    """Whether it has itself run a command or an MCP tool."""
    return any(isinstance(s, ev.CallStarted) and ":" not in s.call for s in context.attempt.steps)


def _has_written(context: AttemptContext, names: list[str]) -> bool:
    """Whether any of these files was changed. A name may be an attribute's, and then passes."""
    landed = (path for change in context.state.changes for path in change.files)
    if any(path.endswith(name) for path in (*context.changed, *landed) for name in names):
        return True
    # A command or an MCP tool may write where no transaction sees it.
    unseen = _has_launched(context) and any(name in _sources(context) for name in names)
    return unseen or (bool(context.changed) and not any(map(is_file_name, names)))


def _is_a_call(output: str, tools: Collection[str]) -> bool:
    if _TAGGED_CALL.search(markdown.prose(output)):
        return any(name in output for name in tools)
    blocks = markdown.fences(output)
    bare = blocks[0].code if len(blocks) == 1 and not markdown.prose(output).strip() else output
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        value = json.loads(bare)
        call = value[0] if isinstance(value, list) else value
        return call["name"] in tools and not {"arguments", "parameters"}.isdisjoint(call)
    return False


def _sentences(text: str) -> Iterator[str]:
    lines = (line for line in markdown.prose(text).split("\n") if not line.startswith(">"))
    parts = (part.strip() for line in lines for part in _SENTENCE_END.split(line))
    return (part[:500] for part in parts if part)


def _sources(context: AttemptContext) -> str:
    """Its tool calls, which name the files that it read."""
    replies = (step for step in context.attempt.steps if isinstance(step, ev.Replied))
    return "\n".join(call[2] for reply in replies for call in reply.tool_calls)


def _seen(context: AttemptContext) -> str:
    given = (text for _, text in prompt_builder.material(context))
    results = (s.output for s in context.returned.values() if not s.call.startswith("claims"))
    return "\n".join([*given, *results, _sources(context), context.node.values.get("item", "")])


async def _exists(context: AttemptContext, name: str) -> bool:
    with suppress(WindagError):
        return bool(await context.services.workspace.glob(f"**/{name}"))
    return False


def _without_zeros(figure: str) -> str:
    return re.sub(r"[.,]0{1,2}$|(?<=[.,]\d)0$", "", figure)
