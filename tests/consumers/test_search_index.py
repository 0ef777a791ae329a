"""The index under erasure, concurrent searches, read-only connections and a large tenant."""

import random
import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from eventstore import Add, Remove, Store, Unavailable
from eventstore._log.search import changes, index
from eventstore._postgres import queries
from eventstore._runtime.effects import run
from tests.audit.scenes import exported, held, imported, wait_until_blocked
from tests.consumers.test_search import found, remember

ERASURES = {
    "erase": lambda store: store.erase("memory"),
    "redact": lambda store: store.redact("memory", "secret"),
    "erase_tenant": lambda store: store.erase_tenant(),
}
each_erasure = pytest.mark.parametrize("erase", ERASURES.values(), ids=ERASURES)


def embed(texts):
    return [[1.0, len(text)] for text in texts]


def indexed(sql, store):
    """How many rows the index has for the stream `memory`."""
    count = "SELECT count(*) FROM eventstore.{} WHERE tenant = %s AND stream = 'memory'"
    tables = "search_entries", "search_vectors"
    return [sql(count.format(table), store.tenant)[0][0] for table in tables]


def before_storing(monkeypatch, action):
    """Runs `action` once, after a search has read the events and before it stores their words."""
    as_json = changes.as_json

    def interrupted(read):
        monkeypatch.setattr(changes, "as_json", as_json)
        action()
        return as_json(read)

    monkeypatch.setattr(changes, "as_json", interrupted)


@each_erasure
def test_erasure_leaves_nothing_in_the_index(store, sql, erase):
    remember(store, secret="xylophone")
    assert found(store, "xylophone", embed=embed) == ["secret"]
    assert indexed(sql, store) == [1, 1]
    erase(store)
    assert indexed(sql, store) == [0, 0]
    assert found(store, "xylophone", embed=embed) == []
    remember(store, secret="trombone")
    assert found(store, "trombone") == ["secret"]


@each_erasure
def test_what_is_erased_after_the_indexer_read_it_is_not_stored(store, sql, monkeypatch, erase):
    def erase_and_reuse_the_name():
        erase(store)
        store.append("memory", Add({}))

    remember(store, secret="xylophone")
    before_storing(monkeypatch, erase_and_reuse_the_name)
    assert found(store, "xylophone") == []
    assert indexed(sql, store) == [0, 0]


@each_erasure
def test_what_is_erased_while_it_is_embedded_is_not_stored(store, sql, erase):
    def erasing(texts):
        if texts == ["xylophone"]:
            erase(store)
        return embed(texts)

    remember(store, secret="xylophone")
    assert found(store, "music", embed=erasing) == []
    assert indexed(sql, store) == [0, 0]


@pytest.mark.parametrize("numbered", [False, True])
def test_an_open_erasure_stops_indexing_but_not_searching(store, sql, numbered):
    remember(store, secret="xylophone")
    remember(store, "other", kept="xylophone")
    if numbered:  # Otherwise the erasure holds up the feed too.
        list(store.follow(wait=False))
    with held(store) as eraser:
        eraser.erase("memory")
        assert sorted(found(store, "xylophone", embed=embed)) == ["kept", "secret"]
    assert indexed(sql, store) == [0, 0]
    assert found(store, "xylophone") == ["kept"]


def behind_an_indexer(store, sql, call):
    """The result of `call`, which has to wait for an indexer that has not committed."""
    list(store.follow(wait=False))
    progress = run(index._read_progress(store._scope))
    with ThreadPoolExecutor(1) as pool, held(store) as indexer:
        stretches = [queries.search.Stretch("memory", 1, 1, 1)]
        built = progress._replace(position_v2=1, token=str(uuid.uuid4()))
        assert run(index._store(indexer._scope, stretches, progress, built))
        waiting = pool.submit(call)
        wait_until_blocked(sql, indexer, waiting)
    return waiting.result()


@each_erasure
def test_an_erasure_waits_for_the_indexer_and_deletes_its_work(store, sql, erase):
    remember(store, secret="xylophone")
    behind_an_indexer(store, sql, lambda: erase(store))
    assert indexed(sql, store) == [0, 0]


def test_a_search_waits_for_another_that_is_indexing(store, sql):
    remember(store, a="parcel")
    assert behind_an_indexer(store, sql, lambda: found(store, "parcel")) == ["a"]


def test_a_slow_indexer_does_not_bring_back_what_was_removed(store, monkeypatch):
    def overtake():
        store.append("memory", Remove("old"))
        assert found(store, "parcel") == []

    remember(store, old="parcel")
    before_storing(monkeypatch, overtake)
    assert found(store, "parcel") == []


def test_each_of_many_writers_finds_its_own_commit(store):
    start = Barrier(4)

    def work(number):
        start.wait()
        for step in range(10):
            remember(store, f"agent/{number}", note=f"word{number}x{step}")
            assert found(store, f"word{number}x{step} word{number}x{step - 1}") == ["note"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.fixture(params=["role", "role without the feed", "transaction"])
def reader(request, options, url, schema, sql):
    setting = "default_transaction_read_only=on"
    role = f"reader_{options['tenant'][2:]}"
    if request.param != "transaction":
        sql(f"CREATE ROLE {role} LOGIN")
        sql(f'GRANT USAGE ON SCHEMA "{schema}" TO {role}')
        sql(f'GRANT SELECT ON ALL TABLES IN SCHEMA "{schema}" TO {role}')
        setting = f"role={role}"
    if (
        request.param == "role without the feed"
    ):  # As a migration leaves one that only wrote events.
        sql(f"GRANT ALL ON eventstore.search_entries, eventstore.search_vectors TO {role}")
    with Store(**options | {"url_or_engine": make_conninfo(url, options=f"-c {setting}")}) as store:
        yield store
    if request.param != "transaction":
        sql(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_a_reader_finds_what_nobody_has_indexed(store, reader, monkeypatch):
    remember(store, kept="parcel", replaced="parcel", removed="parcel")
    store.update_search_index()
    store.append("memory", Add("letter", id="replaced"), Remove("removed"), Add("parcel", id="new"))
    assert sorted(found(reader, "parcel")) == ["kept", "new"]
    assert sorted(found(reader, "x", embed=embed)) == ["kept", "new", "replaced"]
    with pytest.raises(Unavailable, match="read-only"):
        reader.update_search_index()

    monkeypatch.setattr(index, "_LONGEST_BACKLOG", 2)
    with pytest.raises(Unavailable, match="update_search_index"):
        reader.search("parcel")
    assert reader.search("parcel", prefix="elsewhere/") == []
    store.update_search_index()
    assert sorted(found(reader, "parcel")) == ["kept", "new"]


def test_a_rebuild_mends_a_damaged_index(store, sql):
    remember(store, a="parcel")
    store.update_search_index()
    sql("DELETE FROM eventstore.search_entries WHERE tenant = %s", store.tenant)
    assert found(store, "parcel") == []
    store.update_search_index(rebuild=True)
    assert found(store, "parcel") == ["a"]


def test_a_rebuild_holds_no_row_while_it_waits_for_an_erasure(store, sql):
    for stream in "ab":
        remember(store, stream, note="parcel")
    store.update_search_index()
    with ThreadPoolExecutor(1) as pool, held(store) as eraser:
        eraser.erase("b")
        rebuilt = pool.submit(store.update_search_index, rebuild=True)
        wait_until_blocked(sql, eraser, rebuilt)
        lock = "SELECT 1 FROM eventstore.search_entries WHERE tenant = %s AND stream = 'a'"
        assert sql(f"{lock} FOR UPDATE NOWAIT", store.tenant)  # Or the next line would deadlock.
        eraser.erase("a")
    rebuilt.result()
    assert found(store, "parcel") == []


@pytest.mark.parametrize("by", ["words", "meaning"])
def test_a_search_that_a_rebuild_overtakes_misses_nothing(store, monkeypatch, by):
    rank = queries.search.rank

    def clear_first(*arguments, **options):
        monkeypatch.undo()
        run(store._scope.db.execute(queries.search.clear(store.tenant)))
        return rank(*arguments, **options)

    remember(store, a="parcel")
    monkeypatch.setattr(queries.search, "rank", clear_first)
    assert found(store, "parcel", by=by, embed=embed) == ["a"]


@pytest.mark.slow
def test_a_long_text_is_searched_within_a_short_timeout(store, options):
    characters = random.Random(0).choices(range(0x4E00, 0x5E00), k=500_000)
    remember(store, long="".join(map(chr, characters)) + " last")
    with Store(**options, timeout=0.5) as impatient:
        with held(impatient) as unable_to_index:
            assert found(unable_to_index, "last") == ["long"]
        assert found(impatient, "last") == ["long"]


def test_the_planners_statistics_keep_no_word_or_vector(store, schema, sql, on_citus):
    remember(store, a="xylophone", b="xylophone")
    assert found(store, "xylophone", embed=embed)
    sql("ANALYZE eventstore.search_entries, eventstore.search_vectors")
    analyzed = "SELECT attname FROM pg_stats WHERE schemaname = %s AND tablename ~ '^search_'"
    columns = {name for (name,) in sql(analyzed, schema)}
    assert "stream" in columns or on_citus  # There, the workers have them.
    assert not columns & {"words", "embedding"}


def test_a_search_reads_only_its_matches_with_or_without_statistics(store, url, schema, sql):
    store.append("many/1", *(Add(f"common w{n}") for n in range(1_000)))
    store.append("few/1", Add("common rare"))
    store.update_search_index()
    rank = f"SELECT * FROM \"{schema}\".rank_by_words_v1(%s, %s, NULL, %s, 0, '[]', 10)"
    fetched = """
        SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
        WHERE schemaname = %s AND relname = 'search_entries'
    """
    by_key = "SELECT pg_stat_get_xact_tuples_returned(%s::regclass)"
    for _ in range(2):
        with psycopg.connect(url) as connection:
            for prefix, term in (("", "rare"), ("few/", "common")):
                assert connection.execute(rank, (store.tenant, prefix, [term])).rowcount == 1
            assert connection.execute(fetched, (schema,)).fetchone()[0] <= 2
            assert connection.execute(by_key, (f'"{schema}".search_entries_pkey',)).fetchone() == (
                0,
            )
        sql("ANALYZE eventstore.search_entries")


def test_an_import_is_searched_like_any_other_commit(store):
    remember(store, kept="parcel", gone="parcel")
    store.redact("memory", "gone")
    copy = store.for_tenant(f"{store.tenant}-copy")
    assert found(copy, "parcel") == []
    imported(copy, exported(store))
    assert found(copy, "parcel") == ["kept"]
    assert copy.verify().ok
