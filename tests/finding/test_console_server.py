"""Who may see the console, and what it may do to the database."""

import json
import signal
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from eventstore import Add, AsyncStore, Put, Store, ui
from tests.audit.test_sql import as_role  # noqa: F401
from tests.cli.conftest import cli, flags  # noqa: F401
from tests.report.served import answer, serving
from tests.report.test_state import user


def get(url, **options):
    return httpx.get(url, trust_env=False, timeout=60, **options)


@pytest.fixture
def addresses(store):
    return addresses_in(store)


def addresses_in(store):
    """Every kind of address. A reader that may write would store a snapshot, and index the chat."""
    store.append("chat", *(Put("n", n) for n in range(300)), Add(user("sandals")))
    first = answer(store, "chat", "Hello", "Hi")
    turn = answer(store, "chat", "Well?", "Here", key="k", tool=lambda *_, key: "found")
    return [
        *("api/runs", "api/run-counts", "api/run?key=k", "api/live-reply?key=k", "api/turns"),
        *("api/conversations", "api/conversations?search=sandals", "api/usage"),
        *("api/conversation?stream=chat", f"api/turn?id={turn}", f"api/request?id={turn}"),
        *(f"api/provider-form?id={turn}&form=chat", f"api/difference?id={turn}&against={first}"),
        *(f"timeline?turn={turn}", "timeline?stream=chat"),
    ]


def mounted(store):
    return TestClient(Starlette(routes=[Mount("/admin", ui.app(store))]))


def test_it_needs_its_token_and_its_own_host(store):
    with serving(store, names=["console.test"]) as url, serving(store) as other:
        address = urlsplit(url)
        root = f"http://{address.netloc}"
        assert address.hostname == "127.0.0.1"
        for path in ("/", "/api/turns", urlsplit(other).path, address.path[:-2], "/é/"):
            assert get(root + path).status_code == 403, path
        for host, status in [
            (f"localhost:{address.port}", 200),
            ("[::1]:8000", 200),  # Through a tunnel.
            ("CONSOLE.test", 200),
            ("rebound.test", 400),
            ("localhost.rebound.test", 400),
            ("[", 400),
        ]:
            assert get(url + "api/turns", headers={"Host": host}).status_code == status, host
        assert httpx.post(url + "api/turns", trust_env=False).status_code == 405
        headers = get(url).headers
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")


def test_it_writes_nothing_though_its_role_may(store, addresses, sql, schema):
    def rows():
        tables = sql(
            "SELECT relname FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind = 'r' "
            "AND relname <> 'eventstore_version'",
            schema,
        )
        query = "SELECT t::text FROM eventstore.{} AS t WHERE tenant = %s ORDER BY 1"
        return {table: sql(query.format(table), store.tenant) for (table,) in tables}

    sql("DELETE FROM eventstore.snapshots WHERE tenant = %s", store.tenant)
    before = rows()
    with mounted(store) as client:
        assert {client.get(f"/admin/{address}").status_code for address in addresses} == {200}
        assert client.get("/admin/api/conversations?search=sandals").json()["rows"]
    assert rows() == before


def test_the_documented_auditor_sees_the_same_of_its_tenant_and_no_other(as_role, url):  # noqa: F811
    restricted, schema = as_role("acme_auditor")
    with (
        Store(url, schema=schema, tenant="acme") as owner,
        Store(restricted, schema=schema, tenant="acme") as auditor,
    ):
        theirs, ours = mounted(auditor), mounted(owner)
        for address in (f"/admin/{address}" for address in addresses_in(owner)):
            assert theirs.get(address).raise_for_status().text == ours.get(address).text, address
        answer(owner.for_tenant("other"), "chat", "Hello", "Hi", key="k")
        assert mounted(auditor.for_tenant("other")).get("/admin/api/runs").json()["rows"] == []


def test_a_run_has_its_attempts_though_its_handler_works_on_another_stream(store):
    store.runs.submit("inbox", None, key="k")
    store.runs.serve(lambda run: answer(store, "chat", "Hello", "Hi", key=run.key), wait=False)
    (attempt,) = mounted(store).get("/admin/api/run?key=k").json()["attempts"]
    assert attempt["outcome"] == "committed"


def test_a_list_of_runs_leaves_their_inputs_in_the_database(store):
    store.runs.submit("chat", "x" * 2**22)
    with mounted(store) as client:
        assert client.get("/admin/api/run-counts").json()["counts"]["queued"] == 1
        tracemalloc.start()
        try:
            assert len(client.get("/admin/api/runs").json()["rows"]) == 1
            assert tracemalloc.get_traced_memory()[1] < 2**21
        finally:
            tracemalloc.stop()


def test_a_mounted_one_shows_only_its_stores_tenant(store, addresses):
    with mounted(store.for_tenant(f"{store.tenant}-2")) as client:
        for address in addresses:
            answered = client.get(f"/admin/{address}", headers={"X-Tenant": store.tenant})
            found = answered.status_code == 200 and answered.json()
            assert answered.status_code == 404 or not (
                found.get("rows") or any(found.get("counts", {}).values())
            ), address
        assert client.get("/admin/api/turns", params={"tenant": store.tenant}).json()["rows"] == []


async def test_an_async_store_serves_it_without_blocking_its_loop(options, addresses):
    async with AsyncStore(**options) as store:
        transport = httpx.ASGITransport(ui.app(store))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            for address in ("", *addresses):
                assert (await client.get(f"/{address}")).status_code == 200, address


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("turn?id=7", "UUID"),
        ("conversation", "lacks its stream"),
        ("conversation?stream=a%00", "NUL"),
        ("conversation?stream=a&before=-1", "before"),
        ("conversations?after=2026-01-01_%00", "NUL"),
        ("turns?after=2026-01-01_x", "UUID"),
        ("turns?outcome=done", "outcome must be one of"),
        ("runs?status=lost", "status must be one of"),
        ("usage?until=0001-01-01T00:00%2B05:00", "until"),
    ],
)
def test_a_malformed_address_is_refused_with_its_cause(store, address, cause):
    answered = mounted(store).get(f"/admin/api/{address}")
    assert (answered.status_code, cause in answered.json()["error"]) == (400, True)


@contextmanager
def command(*arguments):
    argv = [sys.executable, "-m", "eventstore", *arguments, "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            yield url
        finally:
            process.send_signal(signal.SIGINT)
            _, notes = process.communicate(timeout=30)
    assert process.returncode == 130
    assert b"Traceback" not in notes


@pytest.mark.slow
def test_the_command_prints_its_address_and_ends_at_ctrl_c(store, flags):  # noqa: F811
    store.append("chat", Add(user("Hello")))
    with command("ui", *flags) as url:
        assert get(url + "api/conversations").json()["rows"][0]["preview"] == "Hello"


def test_the_command_names_what_stops_it(cli, store, new_schema):  # noqa: F811
    with serving(store) as url:
        ran = cli("ui", "--port", urlsplit(url).port)
    assert (ran.status, "cannot listen" in ran.err) == (2, True)
    assert cli("ui", "--port", 70_000).status == 2
    assert cli("ui", "--schema", new_schema()).status == 4


@pytest.mark.slow
def test_the_demo_has_a_stalled_and_a_failed_run(flags):  # noqa: F811
    with command("demo", "--ui", *flags) as url:
        counts = get(url + "api/run-counts").json()["counts"]
        (stalled,) = get(url + "api/runs?status=stalled").json()["rows"]
        (killed,) = get(url + "api/run", params={"key": stalled["key"]}).json()["attempts"]
    assert counts == {"running": 0, "queued": 1, "stalled": 1, "failed": 1}
    assert (killed["outcome"], killed["calls"][0]["result"]) == (None, '"receipt-7"')
