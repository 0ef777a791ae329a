"""A full server, a forgetful balancer, a password that rotates, and a missing grant."""

import logging
import re
import socket
import time
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from eventstore import Add, Assembler, InvalidInput, Store, Unavailable, migrate
from eventstore._postgres import pool
from eventstore._postgres.refusals import _WRITE_GRANTS
from tests.deployment.exercise import together
from tests.support.either import done, entered
from tests.support.proxy import Proxy
from tests.support.servers import Cluster
from tests.support.stores import KINDS, for_each_kind, history_of, scenario

own_pools = pytest.mark.parametrize("kind", [k for k in KINDS if not k.on_engine], ids=str)


@pytest.fixture(scope="module")
def cluster():
    """It has room for the owner and for two sessions of `app`, which needs a password."""
    settings = {"fsync": "off", "max_connections": 5, "superuser_reserved_connections": 2}
    with Cluster(settings) as started:
        rules = started.data / "pg_hba.conf"
        rules.write_text(f"host all app 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        migrate(started.url)
        yield started


@pytest.fixture(scope="module")
def owner(cluster):
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        connection.execute("SELECT pg_reload_conf()")
        connection.execute("CREATE ROLE app LOGIN")
        yield connection


@pytest.fixture
def app(cluster, owner, request):
    """Options for a store under the application's role of docs/sql.md."""
    owner.execute("ALTER ROLE app PASSWORD 'first'")
    for grant in GRANTS:
        owner.execute(grant)
    url = make_conninfo(cluster.url, user="app", password="first")
    return {"url_or_engine": url, "tenant": request.node.name[-60:]}


MANUAL = (Path(__file__).parents[2] / "docs/sql.md").read_text("utf-8")
GRANTS = [g.replace("shop_app", "app") for g in re.findall(r"(?m)^GRANT [^;]*TO shop_app", MANUAL)]


@for_each_kind
async def test_calls_share_the_connections_that_a_full_server_gave(kind, app, caplog):
    async def work(number):
        for _ in range(10):
            await done(store.append("chat", Add(number)))

    async with kind.open(app, pool_size=8) as store:
        await together(store, 8, work)
        assert (await done(store.snapshot("chat")))["chat"].version == 80
    assert kind.on_engine or "connection slots" in caplog.text or "too many" in caplog.text


@for_each_kind
async def test_a_refusal_is_reported_at_once_if_there_is_no_connection_to_wait_for(kind, app):
    async def work(_):
        with pytest.raises(Unavailable, match=r"password authentication failed|too many"):
            await done(store.snapshot("chat"))

    start = time.monotonic()
    async with kind.open(
        app, make_conninfo(app["url_or_engine"], password="wrong"), pool_size=6
    ) as store:
        await together(store, 6, work)
    assert time.monotonic() - start < 25  # Less than `timeout`.


@pytest.mark.slow
def test_a_call_that_waits_in_vain_names_the_refusal_and_the_pool_grows_later(app, owner):
    with Store(**app, timeout=0.3) as store, store.turn("held", mode="lock"):
        owner.execute("ALTER ROLE app CONNECTION LIMIT 1")
        try:
            with pytest.raises(Unavailable, match="too many connections for role"):
                store.snapshot("chat")
        finally:
            owner.execute("ALTER ROLE app CONNECTION LIMIT -1")
        time.sleep(pool._MAKE_DO_SECONDS)
        assert history_of(store) == []


@own_pools
@scenario
async def test_a_connection_is_not_trusted_after_a_long_rest(
    kind, url, options, monkeypatch, caplog
):
    with Proxy(url) as balancer:
        async with kind.open(options, balancer.url) as store:
            await done(store.append("chat", Add(1)))
            balancer.forget()
            monkeypatch.setattr(pool, "_MAX_IDLE_SECONDS", 0)
            assert (await done(store.append("chat", Add(2)))).version == 2
    assert caplog.records == []  # No reply was waited for in vain.


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="the option has another name")
@pytest.mark.parametrize(("option", "seconds"), [("", 30), ("&keepalives_idle=7", 7)])
def test_connections_send_keepalives(option, seconds, options, proxy):
    with Store(**options | {"url_or_engine": proxy.url + option}) as store:
        store.snapshot("chat")
        (link,) = store._scope.links._idle
        with socket.fromfd(link.pgconn.socket, socket.AF_INET, socket.SOCK_STREAM) as copy:
            assert copy.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            assert copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == seconds


def rotate(owner, password):
    owner.execute(f"ALTER ROLE app PASSWORD '{password}'")
    owner.execute(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'app'"
    )


@own_pools
@scenario
async def test_a_password_function_serves_each_new_connection(kind, app, owner, caplog):
    caplog.set_level(logging.DEBUG, "eventstore")
    tokens = ["token-1", "token-2"]
    async with kind.open(app, password=lambda: tokens.pop(0)) as store:
        for token in tokens[:]:
            rotate(owner, token)
            async with entered(store.turn("chat")) as turn:
                turn.add("hello")
        rotate(owner, "token-3")
        with pytest.raises(Unavailable, match="password function raised IndexError"):
            await done(store.snapshot("chat"))
        tokens.append(b"token-3")
        with pytest.raises(InvalidInput, match="returns a str"):
            await done(store.snapshot("chat"))
    assert "closed an idle connection" in caplog.text
    assert "token-" not in caplog.text


def test_a_password_file_is_read_for_each_new_connection(app, cluster, owner, tmp_path):
    file = tmp_path / "pgpass"
    file.touch(0o600)
    url = make_conninfo(cluster.url, user="app", passfile=str(file))
    with Store(**app | {"url_or_engine": url}) as store:
        for version in (1, 2):
            rotate(owner, f"token-{version}")
            file.write_text(f"*:*:*:app:token-{version}\n")
            assert store.append("chat", Add("hello")).version == version


def everything(store):
    with store.turn("chat", assembler=Assembler(f"Be brief. {time.time()} " * 20)) as turn:
        turn.assemble()
        turn.add("hello")
    store.adjust("sku", "stock", 1)
    list(store.follow(wait=False))


@pytest.mark.parametrize(
    ("lost", "needed"),
    [
        ("USAGE ON SCHEMA eventstore", 'GRANT USAGE ON SCHEMA "eventstore"'),
        ("SELECT ON eventstore.streams", 'GRANT SELECT, INSERT, UPDATE ON "eventstore".streams'),
        ("INSERT ON eventstore.events", 'GRANT SELECT, INSERT ON "eventstore".events'),
        ("UPDATE ON eventstore.leases", 'ON "eventstore".leases'),
        ("UPDATE ON eventstore.commits", 'UPDATE (position) ON "eventstore".commits'),
    ],
)
def test_a_missing_grant_is_named_and_the_advice_works(lost, needed, app, owner):
    owner.execute(f"REVOKE {lost} FROM app")
    with Store(**app) as store:
        with pytest.raises(Unavailable, match="a retry will not help") as error:
            everything(store)
        grant = re.search(r"GRANT [^;]*", str(error.value))[0]
        assert needed in grant
        owner.execute(f"{grant} TO app")
        everything(store.for_tenant(f"{store.tenant}-2"))


def test_the_advice_for_each_table_is_the_manuals():
    documented = {}
    for privileges, tables in re.findall(
        r"GRANT ([^;]*?) ON (eventstore\.[^;]*?) TO", ";".join(GRANTS)
    ):
        for table in re.findall(r"eventstore\.(\w+)", tables):
            documented.setdefault(table, []).append(privileges)
    advised = {table: grant for grant, tables in _WRITE_GRANTS.items() for table in tables.split()}
    assert advised == {table: ", ".join(grants) for table, grants in documented.items()}


def test_a_lost_connection_is_logged_without_content_or_password(options, proxy, caplog):
    url = make_conninfo(proxy.url, sslpassword="hunter2")
    with Store(**options | {"url_or_engine": url}) as store:
        proxy.lose_reply(b"private words")
        store.append("chat", Add("private words"))
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("eventstore", "WARNING")
    assert record.message.startswith("lost a connection")
    assert not re.search("private|hunter2", caplog.text)
