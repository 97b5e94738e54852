"""The address of a PostgreSQL or Redis server. Its password is kept apart, and never shown."""

import os
import re
import socket
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlencode

KINDS = {"postgresql": "postgresql", "postgres": "postgresql", "redis": "redis", "rediss": "redis"}
PASSWORD_VARIABLES = {"postgresql": "PGPASSWORD", "redis": "REDISCLI_AUTH"}
OWN_HOST = "{host}"
# The last @ ends the password, since people seldom escape the ones inside it.
URL = re.compile(
    r"(?P<scheme>\w+)://(?:(?P<user>[^:/?]*)(?::(?P<password>.*))?@)?(?P<host>\[.*?\]|[^:/?@]*)(?::(?P<port>\d+))?"
    r"(?P<path>/[^?]*)?(?:\?(?P<query>.*))?",
    re.DOTALL,
)


def kind_of(location: object) -> str | None:
    is_url = isinstance(location, str) and "://" in location
    return KINDS.get(str(location).partition("://")[0].lower()) if is_url else None


def without_passwords(text: str) -> str:
    text = re.sub(r"((?:postgres(?:ql)?|rediss?)://[^:/\s]*):[^\n]*@", r"\1@", text, flags=re.IGNORECASE)
    return re.sub(r"password=[^&\s']*", "password=", text)


@dataclass(frozen=True)
class Server:
    scheme: str
    user: str
    host: str
    port: int | None
    path: tuple[str, ...]
    settings: tuple[tuple[str, str], ...]
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: Any, kind: str) -> Self:
        if isinstance(url, cls):
            return url
        if not (parts := URL.fullmatch(str(url))) or kind_of(url) != kind:
            raise ValueError(f"must be a URL such as {kind}://user@host:port/database")
        settings = dict(parse_qsl(parts["query"] or ""))
        given = settings.pop("password", None) or unquote(parts["password"] or "")
        return cls(
            parts["scheme"].lower(),
            unquote(parts["user"] or ""),
            unquote(parts["host"].strip("[]")),
            int(parts["port"]) if parts["port"] else None,
            tuple(unquote(part) for part in (parts["path"] or "").split("/") if part),
            tuple(settings.items()),
            given or os.environ.get(PASSWORD_VARIABLES[kind]),
        )

    def on_this_host(self) -> Self:
        return replace(self, host=self.host.replace(OWN_HOST, socket.gethostname()))

    def __str__(self) -> str:
        user = f"{quote(self.user, safe='')}@" * bool(self.user)
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="{}")
        path = "".join(f"/{quote(part, safe='')}" for part in self.path)
        query = f"?{urlencode(self.settings)}" * bool(self.settings)
        return f"{self.scheme}://{user}{host}{f':{self.port}' * bool(self.port)}{path}{query}"


def postgres_url(value: Any) -> Server:
    return Server.parse(value, "postgresql")


def redis_url(value: Any) -> Server:
    return Server.parse(value, "redis")
