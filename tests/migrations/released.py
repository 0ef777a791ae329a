"""A database as 0.1.0 left it, with the roles that its manual described."""

import re
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psycopg
from psycopg.conninfo import make_conninfo

DUMP = Path(__file__).parents[1] / "promises" / "format-1" / "dump.sql"
ROLES = Path(__file__).with_name("released_roles.sql")


class Logins(NamedTuple):
    app: str
    auditor: str


@contextmanager
def released_database(url, audited_tenant):
    """Fills the empty database at `url`, and gives a URL for each role."""
    suffix = uuid.uuid4().hex[:12]
    roles = re.sub("shop_app|acme_auditor", rf"\g<0>_{suffix}", ROLES.read_text())
    names = f"shop_app_{suffix}", f"acme_auditor_{suffix}"
    with psycopg.connect(url) as owner:
        owner.execute(DUMP.read_text("utf-8"))
        owner.execute(roles.replace("'acme'", f"'{audited_tenant}'"))
    try:
        yield Logins(*(make_conninfo(url, options=f"-c role={name}") for name in names))
    finally:
        with psycopg.connect(url) as owner:
            owner.execute(f"DROP OWNED BY {', '.join(names)}; DROP ROLE {', '.join(names)}")
