"""A database's address in any usual spelling, kept out of messages where it is secret."""

import math
import re
from typing import Any
from urllib.parse import quote

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from eventstore._model.errors import InvalidInput

_URL = re.compile(r"(?:jdbc:)?([a-z][a-z0-9]*)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_CREDENTIALS = re.compile(r"([^:/?]*):((?:(?!\?\w+=).)*)@", re.DOTALL)
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_OTHER_DRIVERS_OPTIONS = (
    (re.compile(r"(?<=[?&])ssl=true\b"), "sslmode=require"),
    (re.compile(r"(?<=[?&])ssl=false\b"), "sslmode=disable"),
    (re.compile(r"(?<=[?&])ssl="), "sslmode="),
    (re.compile(r"(?<=[?&])(pgbouncer|prepared_statement_cache_size)=\w*&?"), ""),
)


class Address:
    """A libpq, SQLAlchemy, JDBC or `key=value` address."""

    def __init__(self, text: str) -> None:
        self.url = _as_libpq(text.strip())
        try:
            self._parameters = conninfo_to_dict(self.url)
        except (ProgrammingError, UnicodeError) as error:
            # libpq quotes what it cannot parse, which may be the password.
            option = re.search(r'query parameter: "(\w+)"', str(error))
            cause = f"has the unknown option {option[1]!r}" if option else "cannot be parsed"
            raise InvalidInput(
                f"the database URL {cause}; expected postgresql://user:password@host:port/database"
            ) from None
        if not self.url or "\0" in self.url:
            raise InvalidInput("the database URL is empty or holds a NUL character")

    def connect_options(self, timeout: float) -> dict[str, Any]:
        return {
            "application_name": "eventstore",
            "connect_timeout": max(2, math.ceil(timeout)),  # libpq's least is 2.
            **self._parameters,
            "client_encoding": "UTF8",
        }

    def __str__(self) -> str:
        parts = {key: self._parameters.get(key) or "" for key in ("user", "host", "port", "dbname")}
        user = f"{parts['user']}@" if parts["user"] else ""
        port = f":{parts['port']}" if parts["port"] else ""
        return f"postgresql://{user}{parts['host']}{port}/{parts['dbname']}"


def _as_libpq(text: str) -> str:
    if not (url := _URL.fullmatch(text)):
        return text
    scheme, rest = url.groups()
    if scheme.lower() not in ("postgres", "postgresql"):
        raise InvalidInput(f"the store needs a postgresql:// URL, not {scheme}://")
    # People paste passwords unescaped. libpq would take part of one for the host, and print it.
    if credentials := _CREDENTIALS.match(rest):
        user, password = (
            quote(_STRAY_PERCENT.sub("%25", part), safe="%") for part in credentials.groups()
        )
        rest = f"{user}:{password}@{rest[credentials.end() :]}"
    for option, replacement in _OTHER_DRIVERS_OPTIONS:
        rest = option.sub(replacement, rest)
    return f"postgresql://{rest.rstrip('?&')}"
