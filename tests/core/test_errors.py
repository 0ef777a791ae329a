"""Errors, addresses and secrets."""

import pickle
import socket
import traceback
from urllib.parse import urlencode

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import make_url

import eventstore
from eventstore import Add, EventStoreError, InvalidInput, Store
from tests.core.helpers import messages

SECRET = "hunter2"
ARGUMENTS = {
    "Conflict": ("s", 1, 2, "actor", "turn"),
    "BoundExceeded": ("s", "n", 1, -2, 0),
    "AlreadyCommitted": ("key", "turn"),
    "OutcomeUnknown": ("key", "cause"),
    "AssemblyError": ("message", "part"),
}
ERRORS = {
    name: member
    for name, member in vars(eventstore).items()
    if isinstance(member, type) and issubclass(member, BaseException)
}


@pytest.mark.parametrize("name", ERRORS)
def test_errors_pickle(name):
    error = ERRORS[name](*ARGUMENTS.get(name, ["message"]))
    error.add_note("note")
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, EventStoreError)
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_a_url_in_any_usual_spelling(url, options, monkeypatch):
    rest = f":///?{urlencode(conninfo_to_dict(url))}"
    schemes = ["postgres", "postgresql+psycopg2", "postgresql+asyncpg", "jdbc:postgresql"]
    spellings = [scheme + rest for scheme in schemes]
    spellings += [make_conninfo(url), make_url(f"postgresql{rest}"), f" {url}\n", None]
    monkeypatch.setenv("EVENTSTORE_URL", url)
    for number, spelling in enumerate(spellings, 1):
        with Store(**options | {"url_or_engine": spelling}) as store:
            assert store.append("s", Add(1)).version == number


@pytest.mark.parametrize("password", ["p@ss/w:rd#?", "100%", "a b", "é"])
def test_a_password_may_be_pasted_unescaped(password):
    parts = conninfo_to_dict(Store(f"postgresql://me:{password}@localhost:1/app?ssl=true").url)
    assert (parts["password"], parts["host"], parts["sslmode"]) == (
        password,
        "localhost",
        "require",
    )


def test_no_url_says_what_to_do():
    with pytest.raises(InvalidInput, match="EVENTSTORE_URL"):
        Store()


@pytest.fixture
def dead_end():
    """A port of our own on which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://me:{secret}@127.0.0.1:{port}/app",
        "postgresql://me:x@{secret}/%zz@127.0.0.1:{port}/app",
        "postgresql://127.0.0.1:{port}/app?password={secret}",
        "postgresql://me:{secret}@127.0.0.1:{port}/app?unknown=1",
        "postgresql://me:{secret}@[127.0.0.1:{port}/app",
        "host=127.0.0.1 port={port} password={secret}",
        "host=127.0.0.1 port={port} password=a {secret}",
        "me:{secret}@127.0.0.1:{port}/app",
        "mysql://me:{secret}@127.0.0.1:{port}/app",
    ],
)
@pytest.mark.parametrize("call", ["snapshot", "migrate"])
def test_no_message_or_repr_shows_a_password(template, dead_end, call):
    def use():
        with Store(template.format(secret=SECRET, port=dead_end)) as store:
            assert SECRET not in repr(store)
            getattr(store, call)()

    with pytest.raises(EventStoreError) as failure:
        use()
    assert SECRET not in repr(failure.value) + "".join(traceback.format_exception(failure.value))


def test_closing_a_view_closes_nothing_and_a_closed_store_says_so(store):
    store.for_tenant("other").close()
    assert messages(store, "s") == []
    store.close()
    with pytest.raises(InvalidInput, match="closed"):
        store.snapshot("s")
