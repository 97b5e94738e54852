"""The address of a PostgreSQL or Redis server, as its own library reads it. Its secrets are kept apart."""

import os
import re
import socket
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from kavosh.common.locations import Kind, Location
from kavosh.errors import OptionError, missing_extra
from kavosh.secrecy import is_secret

OWN_HOST, OWN_HOST_STAND_IN = "{host}", "own-host.invalid"
MALFORMED = "is not a URL that {} can read. In a password, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25"


def client_variables() -> dict[str, str]:
    """What the servers' libraries take from the environment, and so what a job's tasks need too."""
    return {name: value for name, value in os.environ.items() if re.fullmatch("PG[A-Z_]+|REDISCLI_AUTH", name)}


@dataclass(frozen=True)
class Server:
    """`address` is a URL for the library, with no secret in it. `name` is what follows a Redis database."""

    address: str
    name: str = ""
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: Any, kind: Kind) -> Self:
        if isinstance(url, cls):
            return url
        if Location(str(url)).kind is not kind:
            raise ValueError(f"must be a URL such as {kind.value}://user@host:port/database")
        scheme, _, rest = str(url).replace(OWN_HOST, OWN_HOST_STAND_IN).partition("://")
        authority, path = re.match("([^/]*)([^?]*)", rest).groups()  # type: ignore[union-attr]
        if ":" in authority and "@" in path:  # A / has cut a password in two, and its parts would be shown.
            raise ValueError(MALFORMED.format(kind.value))
        # The last @ before any query ends the password, since people seldom escape the ones inside it.
        login = re.match("[^@]*@(?:[^?]*@)?", authority)
        rest = rest.replace("@", "%40", login[0].count("@") - 1) if login else rest
        address, name, secrets = read_postgres(rest) if kind is Kind.POSTGRES else read_redis(scheme.lower(), rest)
        return cls(address.replace(OWN_HOST_STAND_IN, OWN_HOST), name, secrets)

    @property
    def is_own_host(self) -> bool:
        return OWN_HOST in self.address

    def on_host(self, host: str | None = None) -> Self:
        """With this machine, or `host`, in the place of {host}."""
        return replace(self, address=self.address.replace(OWN_HOST, host or socket.gethostname()))

    def __str__(self) -> str:
        place, mark, query = self.address.partition("?")
        return f"{place}/{quote(self.name)}{mark}{query}" if self.name else self.address


def read_postgres(rest: str) -> tuple[str, str, dict[str, str]]:
    try:
        from psycopg2 import ProgrammingError
        from psycopg2.extensions import parse_dsn
    except ImportError:
        raise missing_extra("PostgreSQL", "stores") from None
    try:
        settings = parse_dsn(f"postgresql://{rest}")
    except ProgrammingError:  # Its message may quote the password.
        raise ValueError(MALFORMED.format("libpq") + ". Check the parameters' names too") from None
    secrets = {name: settings.pop(name) for name in list(settings) if is_secret(name)}
    user, hosts, ports, database = (settings.pop(name, "") for name in ("user", "host", "port", "dbname"))
    if not re.fullmatch(r"[\d,]*", ports):
        raise ValueError(MALFORMED.format("libpq"))
    # libpq lets one port serve all hosts.
    pairs = zip_longest(hosts.split(","), ports.split(","), fillvalue="" if "," in ports else ports)
    places = ",".join(host_and_port(host, port) for host, port in pairs)
    login = f"{quote(user, safe='')}@" if user else ""
    return f"postgresql://{login}{places}/{quote(database, safe='')}{query_of(settings)}", "", secrets


def host_and_port(host: str, port: str) -> str:
    host = f"[{host}]" if ":" in host else quote(host, safe="")
    return f"{host}:{port}" if port else host


def query_of(settings: dict[str, str]) -> str:
    return f"?{urlencode(settings, quote_via=quote)}" if settings else ""


def read_redis(scheme: str, rest: str) -> tuple[str, str, dict[str, str]]:
    """Take the name and the secrets off. What is left is redis-py's to read, when it connects."""
    try:
        url = urlsplit(f"{scheme}://{rest}")
        settings, _ = dict(parse_qsl(url.query, strict_parsing=True)), url.port
    except ValueError:  # Its message may quote the password.
        raise ValueError(MALFORMED.format("redis-py")) from None
    if url.fragment:
        raise ValueError(MALFORMED.format("redis-py"))
    secrets = {name: settings.pop(name) for name in list(settings) if is_secret(name)}
    if url.password:
        secrets["password"] = unquote(url.password)
    path = [unquote(part) for part in url.path.split("/") if part]
    databases = {path.pop(0)} if path and path[0].isdecimal() else set()
    databases |= {settings.pop("db")} if "db" in settings else set()
    if not all(map(str.isdecimal, databases)) or len(set(map(int, databases))) > 1:
        raise ValueError(f"must name one database by its number, and names {' and '.join(sorted(databases))}")
    login, place = f"{url.username}@" if url.username else "", url.netloc.rpartition("@")[2]
    database = int(min(databases, default="0"))
    return f"{scheme}://{login}{place}/{database}{query_of(settings)}", "/".join(path), secrets


def server_at(location: Location, kind: Kind) -> Server:
    """For an input or an output, which this machine itself talks to."""
    try:
        return Server.parse(location.text, kind).on_host()
    except OptionError:
        raise
    except ValueError as error:
        raise OptionError(f"A server's address {error}.") from None


def postgres_url(value: Any) -> Server:
    return Server.parse(value, Kind.POSTGRES)


def redis_url(value: Any) -> Server:
    return Server.parse(value, Kind.REDIS)
