"""Puts `{{name}}` into a shell line as a variable, so that its value is never read as syntax."""

import re
import sys
from collections.abc import Mapping

from windag_desktop.plan.inputs import PLACEHOLDER
from windag_desktop.secrets import masking
from windag_desktop.tools.tool import ToolError

_HEREDOC = re.compile(r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|[^\s;&|<>()'"])+)""")
_CLOSERS = {"$((": "))", "$(": ")", "(": ")", "`": "`", '"': '"', "'": "'", "#": "\n"}
_OPENERS = {
    "'": (),
    "#": (),
    '"': ("$((", "$(", "`"),
    "<<": ("$((", "$(", "`"),
    "$((": ("$((", "$(", "`", "("),
}
_IN_CODE = ("$((", "$(", "`", "(", '"', "'")


def bind(command: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The line to run, and the variables to run it with. Masks become their keys."""
    keys: dict[str, str] = {}

    def key_for(mask: re.Match[str]) -> str:
        if re.fullmatch(r"[\w./+=:@-]+", key := masking.unmask(mask[0])):
            return key  # As it is, it also works in a quoted here-document.
        keys[name := f"masked_key_{len(keys)}"] = key
        return f"{{{{{name}}}}}"

    command = masking.MASK.sub(key_for, command)
    values = {**values, **keys}
    used = dict.fromkeys(name for name in PLACEHOLDER.findall(command) if name in values)
    if not used:
        return command, {}
    values = {name: masking.unmask(values[name]) for name in used}
    variables = {name: f"WINDAG_VALUE_{number}" for number, name in enumerate(used, 1)}
    if sys.platform == "win32":
        return _for_cmd(command, variables, values)
    return _for_sh(command, variables, values), {variables[name]: values[name] for name in used}


def _for_sh(
    text: str, variables: Mapping[str, str], values: Mapping[str, str], at: str = ""
) -> str:
    """Follows the shell's quoting. Should it misjudge, a value is split, but still not run."""
    open_now, index = [at], 0
    out: list[str] = []
    heredocs: list[re.Match[str]] = []
    while index < len(text):
        inside, step = open_now[-1], text[index]
        in_code = inside not in _OPENERS
        if (found := PLACEHOLDER.match(text, index)) and found[1] in variables:
            if "$((" in open_now and not re.fullmatch(r"-?[0-9]+", values[found[1]]):
                raise ToolError(f"{found[0]} is used in arithmetic, so it must be a whole number.")
            if out and out[-1] in ("$", "\\") and inside != "'":
                out[-1] = "\\" + out[-1]
            reference = "${" + variables[found[1]] + "}"
            quoted = f'"{reference}"'
            out.append(f"'{quoted}'" if inside == "'" else quoted if in_code else reference)
            index = found.end()
            continue
        if step == "\\" and inside not in ("'", "#") and not PLACEHOLDER.match(text, index + 1):
            step = text[index : index + 2]
        elif inside in _CLOSERS and text.startswith(_CLOSERS[inside], index):
            step = _CLOSERS[open_now.pop()]
        elif in_code and step == "#" and (index == 0 or text[index - 1] in " \t\n;&|("):
            open_now.append("#")
        elif in_code and text.startswith("<<<", index):
            step = "<<<"
        elif in_code and "$((" not in open_now and (heredoc := _HEREDOC.match(text, index)):
            heredocs.append(heredoc)
            step = "<<"
        else:
            for opener in _OPENERS.get(inside, _IN_CODE):
                if text.startswith(opener, index):
                    open_now.append(step := opener)
                    break
        out.append(step)
        index += len(step)
        while step == "\n" and heredocs and open_now[-1] not in _OPENERS:
            body, length = _heredoc(text[index:], heredocs.pop(0), variables, values)
            out.append(body)
            index += length
    return "".join(out)


def _heredoc(
    text: str, opening: re.Match[str], variables: Mapping[str, str], values: Mapping[str, str]
) -> tuple[str, int]:
    """The here-document at the start of `text`, bound, and its length as written."""
    word = re.sub(r"""['"\\]""", "", opening[2])
    indent = r"\t*" if opening[1] else ""
    end = re.search(rf"^{indent}{re.escape(word)}$\n?", text, re.MULTILINE)
    body = text[: end.end()] if end else text
    if word == opening[2]:
        return _for_sh(body, variables, values, "<<"), len(body)
    for name in variables.keys() & PLACEHOLDER.findall(body):
        raise ToolError(
            f"{{{{{name}}}}} cannot be filled in after {opening[0]}, where the shell expands "
            f"nothing. Write <<{word}, or pass the value as an argument."
        )
    return body, len(body)


def _for_cmd(
    command: str, variables: Mapping[str, str], values: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """cmd.exe expands %NAME% before it parses, so only quotes keep a value from being syntax."""

    def reference(found: re.Match[str]) -> str:
        if found[1] not in variables:
            return found[0]
        if re.search(r'["\r\n]', values[found[1]]):
            raise ToolError(f"On Windows, {found[0]} cannot hold a double quote or a line break.")
        quoted = command.count('"', 0, found.start()) % 2
        return f"%{variables[found[1]]}%" if quoted else f'"%{variables[found[1]]}%"'

    # Backslashes before a closing quote must be doubled.
    escaped = {name: re.sub(r"(\\+)$", r"\1\1", values[name]) for name in variables}
    return PLACEHOLDER.sub(reference, command), {variables[n]: escaped[n] for n in variables}
