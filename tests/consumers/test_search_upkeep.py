"""The index over time: rewritten fragments, pruned commits, other servers and clients of 0.2.0."""

import json
from datetime import timedelta

import pytest

from eventstore import Add, Compact, Remove, Store, Unavailable
from eventstore._log.search import changes, index
from tests.audit.scenes import held
from tests.consumers.test_search import found, remember
from tests.consumers.test_search_index import before_storing, embed
from tests.consumers.test_search_recall import found_either_way


@pytest.fixture
def downloaded(monkeypatch):
    """The versions of the events whose content the indexer reads."""
    versions, read_contents = [], changes.read_contents

    def spy(scope, page):
        versions.extend(event.version for event in page)
        return read_contents(scope, page)

    monkeypatch.setattr(changes, "read_contents", spy)
    return versions


@pytest.mark.parametrize("built", [False, True])
def test_only_the_live_revision_is_indexed(store, downloaded, built):
    remember(store, draft="start")
    if built:
        store.update_search_index()
        downloaded.clear()
    store.append("memory", *(Add(f"parcel {n}", id="draft") for n in range(400)))
    store.append("memory", Add("parcel", id="gone"), Remove("gone"), Add("parcel", "eventstore.x"))
    assert [hit.content for hit in store.search("parcel start")] == ["parcel 399"]
    assert downloaded == [401]


def test_a_fragment_that_is_rewritten_during_a_search_is_found(store, monkeypatch):
    def rewrite_first(scope, stretches):
        remember(store, note="third parcel")
        return read_events(scope, stretches)

    remember(store, note="first parcel")
    store.update_search_index()
    remember(store, note="second parcel")
    read_events = changes.read_events
    with monkeypatch.context() as patch:
        patch.setattr(changes, "read_events", rewrite_first)
        assert [hit.content["content"] for hit in store.search("parcel")] == ["third parcel"]
    remember(store, note="fourth parcel")
    before_storing(monkeypatch, lambda: remember(store, note="fifth parcel"))
    assert found(store, "parcel") == ["note"]
    assert found(store, "fifth") == ["note"]
    assert found(store, "fourth") == []


def test_a_page_that_is_too_large_is_stored_in_steps(store, monkeypatch):
    monkeypatch.setattr(changes, "PAGE_BYTES", 1)
    for word in ("parcel", "letter"):
        remember(store, a=word, b=word, c=word)
        assert found_either_way(store, "parcel letter") == found(store, word) == ["c", "b", "a"]


@pytest.mark.parametrize("built", [False, True])
def test_what_pruned_commits_wrote_is_found(store, sql, built):
    remember(store, "a", removed="parcel")
    if built:
        store.update_search_index()
    remember(store, "b", first="parcel")
    remember(store, "c", pruned="parcel")
    store.append("a", Remove("removed"))
    remember(store, "b", last="parcel")
    list(store.follow(wait=False))
    sql("DELETE FROM eventstore.commits WHERE tenant = %s AND position IN (3, 4)", store.tenant)
    assert found_either_way(store, "parcel") == ["last", "pruned", "first"]


@pytest.mark.parametrize("built", [False, True])
@pytest.mark.parametrize("originals", [False, True])
def test_a_pruned_log_is_searched(store, built, originals):
    remember(store, fact="parcel", note="parcel", gone="parcel")
    if built:
        store.update_search_index()
    store.append("memory", Compact("talk", through=1), Add("parcels", id="note"), Remove("gone"))
    store.files.put("memory", b"parcel", media_type="text/plain", name="parcel")
    store.prune(timedelta(0), originals=originals)
    assert store.verify().ok
    assert found_either_way(store, "parcel") == ["note"]
    assert ("fact" in found(store, "parcel", originals=True)) is not originals


def test_an_index_from_another_server_is_built_again_and_keeps_its_vectors(store, sql):
    def only_the_query(texts):
        assert texts == ["added"]
        return embed(texts)

    remember(store, a="I added it")
    assert found(store, "added", embed=embed) == ["a"]
    sql("UPDATE eventstore.search_entries SET words = 'stale' WHERE tenant = %s", store.tenant)
    assert found(store, "added") == []
    other = "UPDATE eventstore.search_positions SET built_with = 'format 2, PostgreSQL 13'"
    sql(f"{other} WHERE tenant = %s", store.tenant)
    assert found_either_way(store, "added") == ["a"]
    assert found(store, "added", embed=only_the_query, by="meaning") == ["a"]


class EarlierClient:
    """The calls of 0.2.0, which indexes every event of the feed, and whose words are plainer."""

    def __init__(self, store, sql):
        self.store, self.sql = store, sql

    def read(self):
        ((start,),) = self.sql("SELECT eventstore.indexed_position(%s)", self.store.tenant)
        end = max(event.position for event in self.store.follow(wait=False))
        rows = self.sql(
            "SELECT version, coalesce(origin, version), recorded_at::text, kind, body "
            "FROM eventstore.events WHERE tenant = %s AND version > %s",
            *(self.store.tenant, start),  # There is one stream, so its versions are positions.
        )
        backlog = []
        for version, place, at, kind, body in rows:
            key = {"stream": "s", "section": "history", "place": place, "version": version}
            key["recorded_at"] = at
            if kind != "add":
                backlog.append(key | {"cuts_from": 0 if kind == "compact" else place})
            if body:
                backlog.append(key | {"part": 0, "words": json.loads(body).lower()})
        return start, end, json.dumps(backlog)

    def index(self, read=None):
        index_words = "SELECT eventstore.index_words_v1(%s, %s, %s, %s)"
        self.sql(index_words, self.store.tenant, *(read or self.read()))

    def versions(self, word, backlog="[]"):
        rank = "SELECT o_version FROM eventstore.rank_by_words_v1(%s, '', NULL, %s, 0, %s, 10)"
        return sorted(version for (version,) in self.sql(rank, self.store.tenant, [word], backlog))


def test_both_releases_share_the_index(store, sql, options):
    earlier = EarlierClient(store, sql)
    store.append("s", Add("parcel getUser", id="fact"), Add("parcel", id="b"))
    earlier.index()
    assert found_either_way(store, "get_user user") == found(store, "user") == ["fact"]
    store.append("s", Compact("parcels", through=1), Add("parcel Häusern", id="b"))
    assert earlier.versions("parcel", backlog=earlier.read()[2]) == [3, 4]
    earlier.index()
    assert earlier.versions("parcel") == [3, 4]
    with Store(**options, language="german") as german:
        assert found(german, "user Haus", originals=True, embed=embed, limit=2) == ["b", "fact"]
    assert earlier.versions("parcels") == [3, 4]
    rank = "eventstore.rank_by_meaning_v1(%s, '', NULL, NULL, '{1,0}', 0, '[]', 9)"
    assert sorted(sql(f"SELECT o_version FROM {rank}", store.tenant)) == [(3,), (4,)]


def test_an_earlier_client_that_overtakes_the_indexer_gets_nothing_dead(store, sql, monkeypatch):
    def overtake():
        store.append("s", Remove("old"))
        earlier.index()

    earlier = EarlierClient(store, sql)
    store.append("s", Add("parcel", id="old"))
    before_storing(monkeypatch, overtake)
    store.update_search_index()
    assert earlier.versions("parcel") == []


def test_an_earlier_client_spoils_nothing_that_a_build_has_passed(store, sql, monkeypatch):
    def interrupted(scope, progress):
        if progress.next_version > 3:
            earlier.index(read)
        return walk(scope, progress)

    earlier = EarlierClient(store, sql)
    store.append("s", Add("getUser", id="kept"), Add("parcel", id="old"))
    read = earlier.read()
    store.append("s", Remove("old"))
    walk = index._walk
    monkeypatch.setattr(index, "PAGE_ROWS", 3)
    monkeypatch.setattr(index, "_walk", interrupted)
    assert found(store, "user parcel") == ["kept"]


def test_a_reader_makes_do_with_a_large_index_of_the_earlier_release(store, sql, monkeypatch):
    monkeypatch.setattr(index, "_LONGEST_BACKLOG", 2)
    store.append("s", *(Add("parcel", id=name) for name in "abc"))
    with held(store) as reader, pytest.raises(Unavailable, match="update_search_index"):
        reader.search("parcel")
    EarlierClient(store, sql).index()
    store.append("s", Remove("a"), Add("parcel", id="d"))
    assert found_either_way(store, "parcel") == ["d", "c", "b"]
