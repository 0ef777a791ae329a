import math
import tempfile
from functools import partial
from pathlib import Path

import psycopg
import pytest

from eventstore import Add, AsyncStore, InvalidInput, Store
from eventstore._embedded.account import Account
from eventstore._embedded.binaries import copy_packaged, packaged_folders
from eventstore._embedded.folder import short_temporary_folder
from tests.consumers.test_search import found, remember
from tests.support.servers import Cluster

TOPICS = ("dog puppy terrier", "car sedan engine", "tea coffee")


class Scripted:
    """An embedder with a dimension for each topic."""

    def __init__(self, topics=TOPICS):
        self.topics, self.texts = topics, []

    def __call__(self, texts):
        self.texts += texts
        return [
            [sum(word in topic.split() for word in text.split()) for topic in self.topics]
            for text in texts
        ]


def check_meaning(store):
    remember(store, pet="my terrier", both="puppy in a sedan", car="engine X17", blank="hello")
    hits = store.search("dog", by="meaning")
    assert [hit.id for hit in hits[:2]] == ["pet", "both"]
    assert [hit.score for hit in hits] == pytest.approx([1, math.sqrt(0.5), 0, 0], abs=1e-6)
    assert found(store, "dog", by="words") == []
    assert found(store, "dog", limit=1) == ["pet"]
    assert found(store, "dog X17", limit=2) == ["car", "pet"]  # One by its word, one by meaning.
    remember(store, pet="my coffee")
    assert found(store, "dog", limit=1) == ["both"]
    assert found(store, "tea", limit=1) == ["pet"]


def test_it_finds_by_meaning_on_any_server(options):
    with Store(**options, embed=Scripted()) as store:
        check_meaning(store)


@pytest.mark.slow
def test_pgvector_gives_the_same_results():
    account = Account.choose()
    with tempfile.TemporaryDirectory(dir=short_temporary_folder()) as scratch:
        bindir = packaged_folders()[0]
        if account.run("test", "-x", bindir / "postgres").returncode:
            account.make_folder(Path(scratch))
            bindir = copy_packaged(bindir, Path(scratch))
        with Cluster({"track_functions": "all"}, bindir=bindir) as cluster:
            with Store(cluster.url, embed=Scripted()) as store:
                store.migrate()
                with psycopg.connect(cluster.url) as connection:
                    connection.execute('CREATE SCHEMA "Ext"; CREATE EXTENSION vector SCHEMA "Ext"')
                check_meaning(store)
            with psycopg.connect(cluster.url) as connection:
                rank = "rank_by_meaning_v1('default', '', NULL, NULL, '{1,0,0}', 0, '[]', 1)"
                connection.execute(f"SELECT eventstore.{rank}")
                calls = connection.execute(
                    "SELECT funcname, calls FROM pg_stat_xact_user_functions"
                )
                assert dict(calls.fetchall())["inner_product"] == 4


def test_each_fragment_is_embedded_once_and_only_when_it_is_searched(options):
    embed = Scripted()
    with Store(**options, embed=embed) as store:
        store.append("user/1/a", *(Add(f"note {n}") for n in range(150)), Add({"@search": None}))
        store.append("user/1/a", Add("aside", "other"))
        store.append("user/2/a", Add("elsewhere"))
        for _ in range(2):
            assert len(store.search("q", prefix="user/1/", section="history", limit=999)) == 150
        assert sorted(embed.texts) == sorted(["q", "q", *(f"note {n}" for n in range(150))])
        store.update_search_index()
        assert embed.texts[-2:] == ["aside", "elsewhere"]


def test_a_model_of_another_size_embeds_anew(store):
    remember(store, pet="terrier", drink="tea")
    assert found(store, "dog", embed=Scripted(), limit=1) == ["pet"]
    assert found(store, "dog", embed=Scripted(("dog tea", "terrier")), limit=1) == ["drink"]


async def test_an_async_store_takes_either_kind_of_embedder(options):
    async def embed(texts):
        return Scripted()(texts)

    async with AsyncStore(**options, embed=embed) as store:
        await store.append("memory", Add("terrier", id="pet"), Add("tea \ud800" * 9_000))
        for chosen in (None, Scripted()):
            assert (await store.search("dog", embed=chosen))[0].id == "pet"


@pytest.mark.parametrize(
    ("embed", "cause"),
    [
        (lambda texts: [], "0 vectors for 1"),
        (lambda texts: [1.0], "list of numbers"),
        (lambda texts: None, "list of numbers"),
        (lambda texts: [[math.nan]], "finite"),
        (lambda texts: [[]], "1 to 16,000"),
        (lambda texts: [[1.0] * len(text) for text in texts], "of 3 and of 7"),
    ],
)
def test_a_bad_embedder_is_named_and_does_no_harm(store, embed, cause):
    remember(store, pet="terrier")
    with pytest.raises(InvalidInput, match=cause):
        store.search("dog", embed=embed)
    assert found(store, "dog", embed=Scripted()) == ["pet"]


def strict(texts, text_bytes=8_192):
    """With OpenAI's limits, where each byte may be a token."""
    sizes = [len(text.encode()) for text in texts]
    if max(sizes) > text_bytes or sum(sizes) > 300_000 or any("poison" in text for text in texts):
        raise ValueError("400 Bad Request")
    return [[math.nan] * 3 if text == "odd" else Scripted()([text])[0] for text in texts]


def test_texts_and_batches_are_cut_by_bytes(store):
    def counted(texts):
        calls.append(len(texts))
        return strict(texts)

    calls = []
    remember(store, **{str(n): "puppy " + "🐕" * 2_100 for n in range(40)})
    assert len(found(store, "dog " + "狗" * 8_000, embed=counted, by="meaning", limit=50)) == 40
    assert calls == [1, 31, 9]


def test_one_bad_text_spoils_no_search(store, caplog):
    remember(store, pet="terrier", bad="poison", odd="odd", long="sedan " * 500, drink="tea")
    embed = partial(strict, text_bytes=1_000)
    assert found(store, "dog car", embed=embed, by="meaning") == ["long", "pet", "drink"]
    assert "version 2 of stream 'memory' (ValueError)" in caplog.text
    assert found(store, "odd!", embed=embed, limit=1) == ["odd"]  # By its word.
    assert len(found(store, "dog", embed=Scripted(), by="meaning")) == 5


def test_an_embedder_that_goes_down_fails_the_search_at_once(store):
    def failing(texts):
        calls.append(texts)
        if len(calls) > 1:
            raise ConnectionError
        return Scripted()(texts)

    calls = []
    remember(store, a="tea", b="coffee", c="sedan")
    with pytest.raises(ConnectionError):
        store.search("dog", embed=failing)
    assert len(calls) == 3
