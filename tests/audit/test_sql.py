"""The views, and every statement of docs/sql.md."""

import dataclasses
import re
import uuid
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from eventstore import (
    Add,
    Assembler,
    Clear,
    Compact,
    InvalidInput,
    Put,
    Remove,
    Store,
    Unavailable,
    Unset,
    migrate,
)
from tests.audit.roles import use_the_later_features
from tests.audit.scenes import ODD, ask_model, busy, exported, killed, talk, user

PAGE = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()
HISTORY, VALUES, MOVES, SAW, CONFLICTS, APP, AUDITOR = re.findall(r"```sql\n(.*?)```", PAGE, re.S)
VIEWS = dict(re.findall(r"^\| `(audit_\w+)` \|.*\| (.*) \|$", PAGE, re.M))


@pytest.fixture
def ask(store, sql):
    def ask(query, at="infinity"):
        return sql(query.replace("acme", store.tenant).replace("2030-01-01 12:00Z", str(at)))

    return ask


def test_the_views_have_their_documented_columns_and_take_any_content(store, ask, schema):
    busy(store)
    store.append("odd", Put("v", {"\0": ["\\\0", "\\\\ud800", "\ud83d\ude00", 2**200, 1e22]}))
    assert len(VIEWS) == 6
    for view, documented in VIEWS.items():
        columns = ask(
            "SELECT column_name FROM information_schema.columns"
            f" WHERE table_schema = '{schema}' AND table_name = '{view}' ORDER BY ordinal_position"
        )
        assert [name for (name,) in columns] == ["tenant", *re.findall(r"\w+", documented)]
        assert ask(f"SELECT * FROM eventstore.{view} WHERE tenant = 'acme'")
    events = "FROM eventstore.audit_events WHERE tenant = 'acme'"
    assert ask(f"SELECT content ->> 'content' {events} AND stream = 'chat/1' AND version = 2") == [
        (ODD.replace("\0", "\ufffd").replace("\ud800", "\ufffd"),)
    ]
    assert ask(f"SELECT content {events} AND stream = 'odd'") == [
        ({"\ufffd": ["\\\ufffd", "\\\\ud800", "\ufffd\ufffd", 2**200, 10**22]},)
    ]


def test_the_history_as_of_any_time_is_the_fold(store, ask):
    for change in (
        *(Add(user("a")), Add(user("b"), id="b"), Add("note", "notes"), Add(user("c"), id="c")),
        *(Add(user("b2"), id="b"), Put("c", 1), Compact(user("sum"), 1), Clear("notes")),
        *(Remove("c"), Add(user("c2"), id="c"), Compact(user("sum2"), 2, seen=10), Clear()),
        *(Add(user("b3"), id="b"), Add(user("d"), id="d")),
    ):
        store.append("chat/1", change)
    store.redact("chat/1", "d")
    for event in store.read("chat/1"):
        state = store.snapshot("chat/1", at=event.version)["chat/1"]
        assert ask(HISTORY, event.recorded_at) == [(f.id, f.content) for f in state.fragments()]


def test_the_other_replay_queries(store, ask):
    order = uuid.UUID(busy(store)[2])
    store.append("sku/1", Put("price", 9), Put("sale", True), Unset("sale"))
    assert ask(VALUES) == [("price", 9), ("stock", 3)]
    assert ask(VALUES, next(store.read("sku/1")).recorded_at) == [("stock", 5)]
    assert ask(MOVES) == [(1, None, None, 5, 5), (2, "bob", order, -2, 3)]
    assert ask(CONFLICTS) == [("chat/1", 1, ["bob"], ["ann"])]

    with store.turn("chat/1") as writer:
        writer.add(user("half price"), id="offer")
    reader = talk(store, "other", "hi", reads=["chat/1"])
    store.append("chat/1", Remove("offer"))
    talk(store, "chat/1", "too late")
    assert {str(turn) for (turn,) in ask(SAW)} == {writer.id, reader}


@pytest.fixture(scope="module")
def as_role(url, new_schema, on_citus):
    """Grants as the page says in a schema of its own, and gives each role's store options."""
    schema = new_schema()
    migrate(url, schema=schema, citus=on_citus)
    roles = {name: f"{name}_{schema}" for name in ("shop_app", "acme_auditor")}
    script = re.sub("|".join(roles), lambda name: roles[name[0]], APP + AUDITOR)
    if on_citus:  # As docs/citus.md says.
        script = script.replace("tenant = %L", "tenant BETWEEN %2$L AND %2$L")
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(script.replace("eventstore", schema))
        try:
            yield lambda role: (make_conninfo(url, options=f"-c role={roles[role]}"), schema)
        finally:
            for role in roles.values():
                owner.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


def refused(url, statement):
    with psycopg.connect(url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute(statement)


def test_the_application_can_do_all_but_rewrite(as_role):
    url, schema = as_role("shop_app")
    with Store(url, schema=schema, tenant="shop") as store:
        busy(store)
        store.fork("sku/1", "sku/2")
        assert len(list(store.follow(wait=False))) == 10
        with pytest.raises(Unavailable, match="permission denied"):
            store.erase("chat/1")
        before = exported(store)
        assert store.prune(timedelta(0), dry_run=True).turns == 5
        with pytest.raises(Unavailable, match="permission denied for table events"):
            store.prune(timedelta(0))
        assert exported(store) == before
        assert store.verify().ok
    for table in ("events", "turns", "texts"):
        refused(url, f"UPDATE {schema}.{table} SET body = NULL")
        refused(url, f"DELETE FROM {schema}.{table}")
        refused(url, f"TRUNCATE {schema}.{table}")


def test_the_auditor_reads_one_tenant_and_writes_nothing(as_role):
    url, schema = as_role("shop_app")
    with Store(url, schema=schema, tenant="acme") as store:
        turns = busy(store)
        busy(store.for_tenant("rival"))

    url, _ = as_role("acme_auditor")
    with psycopg.connect(url) as connection:
        for relation in (*VIEWS, "visible_events", "events", "texts", "commits"):
            tenants = connection.execute(f"SELECT DISTINCT tenant FROM {schema}.{relation}")
            assert tenants.fetchall() == [("acme",)]
    refused(url, f"DELETE FROM {schema}.events")
    with Store(url, schema=schema, tenant="acme") as store:
        assert store.verify().events == 8
        assert store.replay(turns[0]).messages()[-1] == user("hi")
        assert "catalogue" in "".join(exported(store))
        assert store.for_tenant("rival").snapshot("chat/1")["chat/1"].version == 0
        with pytest.raises(Unavailable, match="permission denied"):
            store.append("chat/1", Put("a", 1))


def test_the_views_show_requests_calls_and_usage(store, ask, sql):
    first = ask_model(store, "chat/1", ODD, actor="ann", key="k")
    with store.turn("chat/1", assembler=Assembler(), actor="bob") as turn:
        turn.add(user("more"))
        for model in ("small", "large"):
            turn.assemble(model=model, temperature=0)
            turn.record_reply(model=model, input_tokens=100, output_tokens=1, finish_reason="stop")
            turn.save()
    killed(store, sql, "chat/2", "Half")
    ask_model(store, "other", "hi", model="large", tokens=(1000, 0))

    def rows(columns, view, order):
        chosen = "tenant = 'acme' AND stream <> 'other'"
        return ask(f"SELECT {columns} FROM eventstore.{view} WHERE {chosen} ORDER BY {order}")

    (*_, request), *later = rows("step, model, request", "audit_requests", "recorded_at, step")
    assert request["tools"][0]["function"]["description"].startswith("NUL \ufffd, lone \ufffd")
    assert later == [
        (n, m, {"model": m, "temperature": 0}) for n, m in enumerate(("small", "large"))
    ]
    calls = rows("turn_id::text, name, inputs, result", "audit_calls", "recorded_at")
    assert [calls[0][:2], calls[1][1:]] == [(first, "model"), ("look up", ["Half"], "half")]
    assert store.stats("chat/").calls == 2

    def totals(*arguments, **options):
        return [dataclasses.astuple(total)[:6] for total in store.usage(*arguments, **options)]

    by_model = [(2, 1100, 1, None, None, "large"), (2, 110, 3, None, None, "small")]
    assert totals() == by_model
    assert totals(["stream", "actor"], prefix="chat/") == [
        (2, 200, 2, "chat/1", "bob", None),
        (1, 10, 2, "chat/1", "ann", None),
    ]
    assert totals(()) == [(4, 1210, 4, None, None, None)]
    with pytest.raises(InvalidInput, match="'model'"):
        store.usage("tenant")

    store.erase("chat/1")
    assert totals() == by_model
    assert set(rows("model, request, erased", "audit_requests", "step")) == {(None, None, True)}
    assert rows("result, erased", "audit_calls", "recorded_at") == [(None, True), ("half", False)]


@pytest.mark.slow
def test_the_documented_roles_can_use_what_later_revisions_added(as_role):
    (app, schema), (auditor, _) = as_role("shop_app"), as_role("acme_auditor")
    use_the_later_features(app, auditor, schema, "acme")


def test_a_models_name_cannot_break_the_views(store, ask):
    with store.turn("chat") as turn:
        turn.record([user("hi")], model=ODD)
        turn.record_reply(model=ODD, finish_reason=ODD, input_tokens=1)
    for view in ("turns", "reads", "requests", "usage"):
        assert ask(f"SELECT * FROM eventstore.audit_{view} WHERE tenant = 'acme'")
