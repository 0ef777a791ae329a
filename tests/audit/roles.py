"""What the two documented roles must be able to do with the tables of later revisions, and not."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from eventstore import Add, Interrupted, Store, Unavailable
from eventstore._postgres import access
from tests.audit.scenes import ask_model, exported, user
from tests.support.waiting import eventually


def use_the_later_features(app_url, auditor_url, schema, audited_tenant):
    with Store(app_url, schema=schema, tenant=audited_tenant) as store:
        for tenant in (store.for_tenant("unaudited"), store):
            turn = ask_model(tenant, "new/chat", "Sandals", key="new")
            tenant.append("new/long", *(Add(user(n)) for n in range(1200)))
            assert {hit.stream for hit in tenant.search("sandals")} == {"new/chat"}
            assert list(tenant.subscription("new", prefix="new/chat", wait=False))
            _submit_and_serve(tenant)
            for length in 40, 41:  # The second record shares the first one's texts.
                with tenant.turn("new/recorded", mode="optimistic") as recording:
                    recording.record([user(n) for n in range(length)])
            file = tenant.files.put("new/chat", b"receipt")
            assert tenant.files.get("new/chat", file.id) == b"receipt"
        _queue_and_interrupt(store, app_url, schema)
        with Store(app_url, schema=schema, tenant=audited_tenant) as cold:
            cold.snapshot("new/long", window=5)
        with pytest.raises(Unavailable, match="permission denied"):
            store.erase("new/chat")

    with psycopg.connect(app_url, autocommit=True) as app:
        for statement in (f"UPDATE {schema}.calls SET body = NULL", f"DELETE FROM {schema}.calls"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                app.execute(statement)

    with psycopg.connect(auditor_url) as auditor:
        for relation in access.MODELS.keys() - {
            "waiters",
            "pollers",
            "search_vectors",
            "closed_prefixes",
            "cuts",
            "prunes",
        }:
            tenants = auditor.execute(f"SELECT DISTINCT tenant FROM {schema}.{relation}").fetchall()
            assert tenants == [(audited_tenant,)], relation
    with Store(auditor_url, schema=schema, tenant=audited_tenant) as store:
        assert store.replay(turn).request["model"] == "small"
        assert store.usage(prefix="new/")[0].input_tokens == 10
        assert store.search("sandals")
        assert '"type":"call"' in "".join(exported(store))
        assert store.verify().ok
        assert store.for_tenant("unaudited").search("sandals") == []


def _submit_and_serve(store):
    store.runs.submit("new/run", None, at=datetime.now(UTC) + timedelta(days=1))
    run = store.runs.submit("new/run", None)
    store.runs.serve(lambda _: store.run(run.stream, lambda t: t.emit(1), key=run.key), wait=False)
    assert [chunk.data for chunk in store.runs.watch(run.key)] == [1, "done"]


def _queue_and_interrupt(store, url, schema):
    def hold(turn):
        waiting = pool.submit(store.run, "new/queue", lambda turn: turn.add(user("second")))
        eventually(lambda: waiting.done() or app.execute(f"TABLE {schema}.pollers").rowcount)
        assert store.interrupt("new/queue")
        turn.add(user("first"))

    with (
        ThreadPoolExecutor() as pool,
        psycopg.connect(url, autocommit=True) as app,
        pytest.raises(Interrupted),
    ):
        store.run("new/queue", hold)
    assert store.snapshot("new/queue")["new/queue"].messages() == [user("second")]
