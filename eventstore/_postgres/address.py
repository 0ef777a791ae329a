"""A database's address in any usual spelling, kept out of messages where it is secret."""

import math
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from eventstore._model.errors import InvalidInput, Unavailable

_URL = re.compile(r"(jdbc:)?([a-z][a-z0-9]*)(\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_SCHEMES = ("postgres", "postgresql", "pgsql", "postgis")
_CREDENTIALS = re.compile(r"([^:/?]*):((?:(?!\?\w+=).)*)@", re.DOTALL)
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_HOST_AND_PORT = re.compile(r"(?:\[(.*)\]|([^:]*))(?::(\d+))?")

# Options for another client's pool, statement cache or tables, in lower case and without `_`.
# Any other option that libpq lacks is refused: it may be a misspelt `sslmode`.
_IGNORED = re.compile(
    r"""supa | workaround | pgbouncer | uselibpqcompat                              # Hosts
    | schema | connectionlimit | sockettimeout | max(idle)?connectionlifetime       # Prisma
    | pool.* | (prepared)?statement(cache.*|namefunc) | commandtimeout | asyncfallback  # Drivers
    | preparethreshold | defaultqueryexecmode | binaryparameters | timezone | x-.*
    | currentschema | searchpath | rewritebatchedinserts | stringtype | tcpkeepalive    # JDBC
    | encoding | reconnect | checkouttimeout | idletimeout | reapingfrequency       # Rails
    | preparedstatements | advisorylocks | serverversion | charset                  # Doctrine
    | connmaxage | connhealthchecks | atomicrequests | disableserversidecursors     # Django
    """,
    re.VERBOSE,
)
_SYNONYMS = {
    "applicationname": "application_name",
    "channelbinding": "channel_binding",
    "connecttimeout": "connect_timeout",
    "database": "dbname",
    "logintimeout": "connect_timeout",
    "ssl": "sslmode",
    "sslmode": "sslmode",
    "targetservertype": "target_session_attrs",
    "timeout": "connect_timeout",
    "username": "user",
}
_VALUE_SYNONYMS = {
    "sslmode": dict.fromkeys(("true", "1", "on", "yes", "no-verify"), "require")
    | dict.fromkeys(("false", "0", "off", "no"), "disable"),
    "target_session_attrs": {"master": "primary", "preferprimary": "primary"},
}

# A balancer or NAT gateway forgets a silent flow after some minutes, and tells neither end.
_DEFAULTS = {"application_name": "eventstore", "keepalives_idle": 30, "keepalives_interval": 10}


class Address:
    """A libpq, SQLAlchemy, JDBC or `key=value` address, as text or as SQLAlchemy's `URL`.

    `password` is called for each new connection, and replaces any password in the address.
    """

    def __init__(self, source: Any, password: Callable[[], str] | None = None) -> None:
        rendered = not isinstance(source, str)
        text = source.render_as_string(hide_password=False) if rendered else source.strip()
        self.password = password
        try:
            self.url = _as_libpq(text, rendered)
            self.parameters = conninfo_to_dict(self.url)
        except (ProgrammingError, UnicodeError) as error:
            # libpq quotes what it cannot parse, which may be the password.
            option = re.search(r'query parameter: "([\w.-]+)"', str(error))
            cause = f"has the unknown option {option[1]!r}" if option else "cannot be parsed"
            raise InvalidInput(
                f"the database URL {cause}; expected postgresql://user:password@host:port/database"
            ) from None
        if not self.url or "\0" in self.url:
            raise InvalidInput("the database URL is empty or holds a NUL character")

    def connect_options(self, timeout: float) -> dict[str, Any]:
        """The arguments for `psycopg.connect`. It blocks while the `password` function does."""
        patience = {"connect_timeout": max(2, math.ceil(timeout))}  # libpq's least is 2.
        options = _DEFAULTS | patience | self.parameters | {"client_encoding": "UTF8"}
        if self.password is not None:
            try:
                options["password"] = self.password()
            except Exception as error:
                raise Unavailable(f"the password function raised {type(error).__name__}") from error
            if not isinstance(options["password"], str):
                raise InvalidInput("the password function must be a plain one that returns a str")
        return options

    def __str__(self) -> str:
        parts = {key: self.parameters.get(key) or "" for key in ("user", "host", "port", "dbname")}
        user = f"{parts['user']}@" if parts["user"] else ""
        port = f":{parts['port']}" if parts["port"] else ""
        return f"postgresql://{user}{parts['host']}{port}/{parts['dbname']}"


def _as_libpq(text: str, rendered: bool) -> str:
    if not (url := _URL.fullmatch(text)):
        return text
    jdbc, scheme, driver, rest = url.groups()
    if scheme.lower() not in _SCHEMES:
        raise InvalidInput(f"the store needs a postgresql:// URL, not {scheme}://")
    # People paste passwords unescaped. libpq would take part of one for the host, and print it.
    if credentials := _CREDENTIALS.match(rest):
        user, password = (
            quote(_STRAY_PERCENT.sub("%25", part), safe="%") for part in credentials.groups()
        )
        rest = f"{user}:{password}@{rest[credentials.end() :]}"
    location, _, query = rest.partition("?")
    options = _libpq_options(query, plus_is_space=bool(rendered or jdbc or driver))
    query = "&".join(f"{name}={quote(value, safe='/,:')}" for name, value in options.items())
    return f"postgresql://{location}?{query}".removesuffix("?")


def _libpq_options(query: str, plus_is_space: bool) -> dict[str, str]:
    """A URL's options in libpq's spelling. Where one is also given in another, libpq's wins."""
    own: dict[str, str] = {}
    foreign: dict[str, str] = {}
    hosts, verify = [], False
    for pair in filter(None, query.split("&")):
        name, equals, value = pair.partition("=")
        if not equals:
            raise ProgrammingError
        # To libpq `+` is a plus. But SQLAlchemy writes `options=-c+x%3D1` into plain URLs too.
        if "%20" not in value and (plus_is_space or name == "options"):
            value = value.replace("+", " ")
        value, folded = unquote(value, errors="strict"), name.lower().replace("_", "")
        known_as = _SYNONYMS.get(folded, name)
        if known_as in _VALUE_SYNONYMS:
            value = _VALUE_SYNONYMS[known_as].get(value.lower(), value.lower())
        if name == "host":
            hosts.append(value)
        elif folded == "sslaccept":
            verify = value == "strict"
        elif not _IGNORED.fullmatch(folded):
            (own if known_as == name.lower() else foreign)[known_as] = value
    options = foreign | own
    if verify and options.get("sslmode") != "disable":
        options["sslmode"] = "verify-full"
    return _with_hosts(options, hosts) if hosts else options


def _with_hosts(options: dict[str, str], entries: list[str]) -> dict[str, str]:
    """SQLAlchemy's `host=a:5432&host=b:5433` as libpq's `host=a,b&port=5432,5433`."""
    hosts: list[str] = []
    ports: list[str | None] = []
    for entry in ",".join(entries).split(","):
        parts = _HOST_AND_PORT.fullmatch(entry)  # Not a bare IPv6 address.
        if parts is None or (entry.startswith("/") and len(entries) == 1):  # Folders hold colons.
            hosts.append(entry)
            ports.append(None)
        else:
            hosts.append(parts[1] or parts[2] or "")
            ports.append(parts[3])
    if any(ports):
        options = options | {"port": ",".join(port or options.get("port", "") for port in ports)}
    return {"host": ",".join(hosts)} | options
