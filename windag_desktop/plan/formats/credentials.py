"""Takes keys and passwords out of a plan, leaving `${NAME}` references to the environment."""

import re
from collections.abc import Mapping, Sequence

from windag_desktop.plan.model import Agent, McpServer, Plan
from windag_desktop.secrets.key_shapes import KEY_SHAPE, bare_url, is_secret

WHERE_KEYS_GO = "Keep keys in the model settings or the environment."

_SCHEME = re.compile(r"(?:bearer|basic|token) +", re.IGNORECASE)
_REFERENCE = re.compile(r"\$\{[\w:]+\}|\$[A-Z_]+")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):-.*\}")
_SETTING = re.compile(r"([\w-]{1,80})(=|: *)(.+)", re.DOTALL)
# The password after "user:", or a user name so long that it is a token.
_URL_USER = re.compile(r"(?<=://)(?:([^/?#\s:@]*+:)([^/?#\s]+)|([^/?#\s:@]{16,}+))(?=@)")
# A long step of a path with a UUID in it, or a run of 20 letters and digits that has a digit.
_URL_SEGMENT = re.compile(
    r"(?<=[^/]/)(?=[\w=-]{0,500}?(?:(?=[A-Za-z]{0,19}\d)[A-Za-z\d]{20}|-[a-f\d]{4}-[a-f\d]{12}))"
    r"[\w=-]{24,}+(?![^/?])"
)
# name=value in a query or a connection string, and "name": "value" in JSON.
_PAIR = re.compile(r'(?<![\w-])([\w-]++)(=|"\s*:\s*")([^&;#"\n]+)')


def without_credentials(plan: Plan) -> tuple[Plan, list[str]]:
    """The plan with no key in it, and a warning for each that was there."""
    warnings: list[str] = []
    agents = tuple(_clean_agent(agent, warnings) for agent in plan.agents)
    servers = {name: _clean_server(name, s, warnings) for name, s in plan.mcp_servers.items()}
    return plan.replace(agents=agents, mcp_servers=servers), list(dict.fromkeys(warnings))


def _clean_agent(agent: Agent, warnings: list[str]) -> Agent:
    owner = f'Agent "{agent.name}"'
    url = agent.base_url and KEY_SHAPE.sub("", bare_url(agent.base_url, to_share=True))
    if url != agent.base_url:
        agent = agent.replace(base_url=url)
        warnings.append(f'{owner}: the credentials in "baseURL" were left out. {WHERE_KEYS_GO}')
    if backend := agent.backend:
        hide = _Hider(owner, agent.name, warnings)
        backend = backend.replace(args=hide.args(backend.args), env=hide.env(backend.env))
    return agent.replace(backend=backend)


def _clean_server(name: str, server: McpServer, warnings: list[str]) -> McpServer:
    hide = _Hider(f'MCP server "{name}"', name, warnings)
    return server.replace(
        command=server.command and hide.within(server.command),
        args=hide.args(server.args),
        env=hide.env(server.env),
        url=server.url and hide.url(server.url),
        headers={key: hide.setting(key, value) for key, value in server.headers.items()},
    )


class _Hider:
    """Replaces the secrets of one program or server, each by a variable of its own."""

    def __init__(self, owner: str, prefix: str, warnings: list[str]) -> None:
        self._owner = owner
        self._prefix = prefix
        self._warnings = warnings
        self._secrets: dict[str, str] = {}

    def env(self, env: Mapping[str, str]) -> dict[str, str]:
        return {name: self.setting(name, value, variable=name) for name, value in env.items()}

    def args(self, args: Sequence[str]) -> tuple[str, ...]:
        cleaned = []
        for before, arg in zip(("", *args), args, strict=False):
            if re.fullmatch(r"--?[\w-]+", before) and arg[:1] != "-" and is_secret(before, arg):
                cleaned.append(self.setting(before, arg))
            elif pair := _SETTING.fullmatch(arg):
                secret = is_secret(pair[1], pair[3])
                cleaned.append(
                    pair[1] + pair[2] + self.setting(pair[1], pair[3])
                    if secret
                    else self.within(arg)
                )
            else:
                cleaned.append(self.within(arg))
        return tuple(cleaned)

    def url(self, url: str) -> str:
        """A server's address. Hosted servers often take their key as a part of the path."""
        return _URL_SEGMENT.sub(lambda found: self._refer("key", found[0]), self.within(url))

    def setting(self, name: str, value: str, variable: str = "") -> str:
        if not (is_secret(name, value) or value.startswith("Bearer ")):
            return self.within(value)
        scheme = _SCHEME.match(value)
        start = scheme.end() if scheme else 0
        return value[:start] + self._refer("token" if scheme else name, value[start:], variable)

    def within(self, text: str) -> str:
        """Text that is no secret itself, such as a database's address, but may hold some."""
        text = _URL_USER.sub(lambda m: (m[1] or "") + self._refer("password", m[2] or m[3]), text)
        text = _PAIR.sub(
            lambda m: m[1] + m[2] + self.setting(m[1], m[3]) if is_secret(m[1], m[3]) else m[0],
            text,
        )
        return KEY_SHAPE.sub(lambda found: self._refer("key", found[0]), text)

    def _refer(self, name: str, secret: str, variable: str = "") -> str:
        if not secret or _REFERENCE.fullmatch(secret):
            return secret
        if default := _WITH_DEFAULT.fullmatch(secret):
            variable = default[1]
        wanted = variable or f"{self._prefix}_{name}".upper()
        variable = stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).lstrip("_0123456789") or "KEY"
        if self._secrets.setdefault(stem, secret) != secret:
            self._secrets[variable := f"{stem}_{len(self._secrets) + 1}"] = secret
        self._warnings.append(
            f"{self._owner}: a secret was replaced by ${{{variable}}}. "
            f"Set {variable} in the environment before you run."
        )
        return f"${{{variable}}}"
