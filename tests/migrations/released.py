"""A database as a release left it, with the roles that its manual described."""

import re
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psycopg
from psycopg.conninfo import make_conninfo

HERE = Path(__file__).parent
FIXTURES = {
    "0.1.0": HERE.parent / "promises" / "format-1",
    "0.2.0": HERE.parent / "promises" / "format-2",
}
ROLES = {
    "0.1.0": ["released_roles.sql"],
    "0.2.0": ["released_roles.sql", "released_roles_0_2.sql"],
}


class Logins(NamedTuple):
    app: str
    auditor: str


@contextmanager
def released_database(url, release, audited_tenant):
    """Fills the empty database at `url`, and gives a URL for each role."""
    suffix = uuid.uuid4().hex[:12]
    roles = "".join((HERE / name).read_text() for name in ROLES[release])
    roles = re.sub("shop_app|acme_auditor", rf"\g<0>_{suffix}", roles)
    names = f"shop_app_{suffix}", f"acme_auditor_{suffix}"
    with psycopg.connect(url) as owner:
        owner.execute((FIXTURES[release] / "dump.sql").read_text("utf-8"))
        owner.execute(roles.replace("'acme'", f"'{audited_tenant}'"))
    try:
        yield Logins(*(make_conninfo(url, options=f"-c role={name}") for name in names))
    finally:
        with psycopg.connect(url) as owner:
            owner.execute(f"DROP OWNED BY {', '.join(names)}; DROP ROLE {', '.join(names)}")
