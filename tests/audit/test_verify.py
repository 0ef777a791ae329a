import json

import pytest

from eventstore import Add, Clear, Compact, InvalidInput, NotFound, Put, Remove, Store, Unset
from eventstore._postgres import stored
from tests.audit.scenes import ask_model, busy, talk, user

CHAT = "tenant = %s AND stream = 'chat/1'"
TURN = f"{CHAT} AND actor = 'ann' AND facts LIKE '%%\"chat/1\":0%%'"

# In an UPDATE, Citus accepts these functions only within a subquery.
DESTROY_EVENT = "digest = (SELECT eventstore.event_digest(salt, name, metadata, body)), salt = NULL"
DESTROY_TURN = """digest = (SELECT eventstore.turn_digest(salt, texts, body)),
    salt = NULL, texts = NULL"""
RESEAL = """actor = 'eve', seal = (SELECT eventstore.turn_seal(
    id, part, stream, opened_at, recorded_at, outcome, mode, 'eve', key, facts,
    eventstore.turn_digest(salt, texts, body)))"""


def found(store, *streams, **options):
    problems = store.verify(*streams, **options).problems
    return {(problem.kind, problem.stream, problem.version) for problem in problems}


def test_a_sound_log_passes_and_is_counted(store, monkeypatch):
    monkeypatch.setattr(stored, "BATCH_ROWS", 3)
    busy(store)
    calls = []
    report = store.verify(progress=lambda *call: calls.append(call))
    assert (report.ok, report.streams, report.events, report.turns) == (True, 4, 8, 5)
    assert calls == [(3, 8), (6, 8), (8, 8)]
    assert store.verify("sku/1").events == 2
    assert store.verify("chat/2").turns == 1
    with pytest.raises(NotFound, match="typo"):
        store.verify("typo")


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        "body = '{}'",
        "metadata = '{}'",
        "name = 'x'",
        "actor = 'eve'",
        "kind = 'replace'",
        "section = 'notes'",
        "origin = 1",
        "recorded_at = (SELECT recorded_at - interval '1 us')",
        "turn_id = NULL",
        "turn_seal = NULL",
        "commit_id = salt",
        f"{DESTROY_EVENT}, body = '{{}}'",
    ],
)
def test_an_edit_of_any_column_is_placed(store, sql, edit):
    talk(store, "chat/1", "hi")
    store.append("chat/1", Put("a", 1))
    sql(f"UPDATE eventstore.events SET {edit} WHERE {CHAT} AND version = 1", store.tenant)
    assert found(store) == {("edited_event", "chat/1", 1)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "kind", "version"),
    [
        (f"DELETE FROM eventstore.events WHERE {CHAT} AND version = 2", "missing_event", 2),
        (f"DELETE FROM eventstore.events WHERE {CHAT} AND version > 2", "truncated", 3),
        (f"DELETE FROM eventstore.events WHERE {CHAT}", "truncated", 1),
        (
            f"UPDATE eventstore.events SET {DESTROY_EVENT}, body = NULL"
            f" WHERE {CHAT} AND version IN (2, 3)",
            "destroyed_event",
            2,
        ),
        (
            "UPDATE eventstore.streams SET head = '' WHERE tenant = %s AND name = 'chat/1'",
            "head",
            4,
        ),
        (
            "DELETE FROM eventstore.commits"
            " WHERE tenant = %s AND streams = '{chat/1}' AND versions = '{2}'",
            "missing_commit",
            2,
        ),
        (f"UPDATE eventstore.turns SET body = '1' WHERE {TURN}", "edited_turn", None),
        (f"UPDATE eventstore.turns SET facts = 'x' WHERE {TURN}", "edited_turn", None),
        (f"UPDATE eventstore.turns SET {RESEAL} WHERE {TURN}", "missing_turn", 1),
        (f"DELETE FROM eventstore.turns WHERE {TURN}", "missing_turn", 1),
        (
            f"UPDATE eventstore.turns SET {DESTROY_TURN}, body = NULL WHERE {TURN}",
            "destroyed_turn",
            None,
        ),
        (f"UPDATE eventstore.texts SET body = '1' WHERE {CHAT}", "text", None),
        (f"DELETE FROM eventstore.texts WHERE {CHAT}", "text", None),
    ],
)
def test_tampering_is_named(store, sql, statement, kind, version):
    first_turn, *_ = busy(store)
    sql(statement, store.tenant)
    assert found(store) == found(store, "chat/1") == {(kind, "chat/1", version)}
    assert not found(store, "user/7")
    if "turn" in kind:
        assert store.verify().problems[0].turn_id == first_turn


def test_reordered_events_are_found(store, sql):
    store.append("chat/1", Add(user("a")), Add(user("b")))
    for change in ("version + 10", "13 - version"):
        sql(f"UPDATE eventstore.events SET version = {change} WHERE {CHAT}", store.tenant)
    assert found(store) == {("edited_event", "chat/1", 1), ("edited_event", "chat/1", 2)}


@pytest.mark.parametrize("change", ["count = 9", "name = 'other'"])
def test_a_counter_must_equal_the_fold(store, sql, change):
    store.adjust("sku", "stock", 5)
    sql(f"UPDATE eventstore.counters SET {change} WHERE tenant = %s", store.tenant)
    assert found(store) == {("counter", "sku", 1)}


def test_a_snapshot_must_equal_the_fold(store, sql):
    store.append(
        "s",
        *(Add(user(n), id=str(n % 7)) for n in range(20)),
        Compact(user("summary"), 3, seen=20),
        Remove("5"),
        Add("note", "notes"),
        Clear("notes"),
        *(Put(str(n % 3), n) for n in range(250)),
        Unset("0"),
    )
    store.adjust("s", "1", 1)
    version = store.snapshot("s")["s"].version
    assert sql("SELECT version FROM eventstore.snapshots WHERE tenant = %s", store.tenant)
    assert not found(store)
    sql("UPDATE eventstore.snapshots SET live = live + '{[1,1]}' WHERE tenant = %s", store.tenant)
    assert found(store) == {("snapshot", "s", version)}


def test_saved_heads_catch_a_rewritten_history(store):
    for name in ("rewritten", "shortened", "deleted"):
        store.append(name, Put("a", 1), Put("a", 2))
    heads = json.loads(json.dumps(store.verify().heads))
    store.append("rewritten", Put("a", 3))
    assert not found(store, heads=heads)

    store.erase_tenant()
    store.append("rewritten", Put("a", 1), Put("a", 99), Put("a", 3))
    store.append("shortened", Put("a", 1))
    assert not found(store)
    assert found(store, heads=heads) == {
        ("rewritten", "rewritten", 2),
        ("truncated", "shortened", 2),
        ("truncated", "deleted", 1),
    }
    with pytest.raises(InvalidInput, match="head of 'a'"):
        store.verify(heads={"a": "nonsense"})


def test_a_stream_that_vanished_with_its_row_is_found_by_its_commits(store, sql):
    store.append("a", Put("a", 1))
    for table in ("events", "streams"):
        sql(f"DELETE FROM eventstore.{table} WHERE tenant = %s", store.tenant)
    assert found(store) == {("truncated", "a", 1)}


def test_an_erasure_accounts_only_for_the_turns_before_it(store, sql):
    talk(store, "chat/1", "before")
    store.erase("chat/1")
    later = talk(store, "chat/1", "after")
    destroy = f"UPDATE eventstore.turns SET {DESTROY_TURN}, body = NULL"
    sql(f"{destroy} WHERE tenant = %s AND id = %s", store.tenant, later)
    assert [(p.kind, p.turn_id) for p in store.verify().problems] == [("destroyed_turn", later)]


DESTROY_CALL = """digest = (SELECT eventstore.call_digest(salt, fingerprint, body)),
    salt = NULL, fingerprint = NULL, body = NULL"""


@pytest.mark.parametrize(
    ("table", "edit", "problem"),
    [
        ("calls", "body = '{}'", ("edited_call", "chat/1", None)),
        ("calls", "key = 'other'", ("edited_call", "chat/1", None)),
        ("calls", "fingerprint = 'x'", ("edited_call", "chat/1", None)),
        ("calls", DESTROY_CALL, ("destroyed_call", "chat/1", None)),
        ("search_entries", "version = 9", ("search", "chat/1", 9)),
        ("subscriptions", "position = 99", ("subscription", "", None)),
    ],
)
def test_calls_and_what_consumers_keep_are_checked(store, sql, table, edit, problem):
    ask_model(store, "chat/1", "hi")
    assert store.search("hi")
    list(store.subscription("mail", wait=False))
    assert not found(store)
    sql(f"UPDATE eventstore.{table} SET {edit} WHERE tenant = %s", store.tenant)
    assert found(store) == {problem}


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit", ["history_length = 1", "history_start = 1", "others = '{}'", "summaries = '{}'"]
)
def test_an_outline_must_equal_the_fold(store, options, sql, edit):
    history = [user(n) if n != 600 else {"type": "compaction"} for n in range(1200)]
    store.append("s", Put("a", 1), *map(Add, history), Add("note", "notes"))
    with Store(**options) as cold:
        cold.snapshot("s", window=5)
    assert sql("SELECT version FROM eventstore.outlines WHERE tenant = %s", store.tenant)
    assert not found(store)
    sql(f"UPDATE eventstore.outlines SET {edit} WHERE tenant = %s", store.tenant)
    assert found(store) == {("snapshot", "s", 1202)}
