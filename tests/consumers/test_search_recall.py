"""What a search finds: identifiers, languages, compacted messages, neighbours and the newest."""

import pytest

from eventstore import Add, Compact, InvalidInput, Remove, Store
from tests.audit.scenes import held, user
from tests.consumers.test_search import found, remember
from tests.consumers.test_search_by_meaning import Scripted
from tests.support.either import done
from tests.support.stores import for_each_kind


def found_either_way(store, query, **options):
    """The hits, which are the same from the log as from the index."""
    with held(store) as unable_to_index:
        from_log = found(unable_to_index, query, **options)
    assert found(store, query, **options) == from_log
    return from_log


@pytest.mark.parametrize(
    "spellings",
    [
        ["getUserById", "get_user_by_id", "GET_USER_BY_ID", "get-user-by-id", "GetUserByID"],
        ["ORD-1042", "ORD1042", "ord_1042", "ORD 1042"],
        ["v2.13.1", "2.13.1"],
        ["HTTPServer", "http_server"],
        ["base64ToUtf8", "base64_to_utf8"],
        ["userIDs", "user_ids"],
    ],
    ids=lambda spellings: spellings[0],
)
def test_an_identifier_is_found_however_it_is_written(store, spellings):
    remember(store, **{text: f"See api.{text}()." for text in spellings})
    remember(store, others="setUserName ORD-1043x v2.14.1 ftp_server")
    for query in spellings:
        assert set(found(store, query)) - {"others"} == set(spellings), query
        assert " " in query or "others" not in found(store, query)


def test_pieces_match_only_side_by_side_and_not_in_a_hash(store):
    remember(store, apart="I lost my phone", hash="9f3ab27c", chinese="订单ORD1042已发货")
    assert found(store, "iPhone") == found(store, "27") == []
    assert found(store, "9f3ab27c") == ["hash"]
    assert found(store, "ORD-1042") == ["chinese"]


def test_a_word_of_one_character_is_found_in_a_sentence(store):
    remember(
        store,
        dog="我的狗对鸡肉过敏",
        what="你的是什么",
        japanese="犬が好きです",
        korean="개는 커요",
    )
    assert found(store, "狗吃什么", limit=2) == ["what", "dog"]
    assert found(store, "我的狗呢") == ["dog"]
    assert found(store, "犬の餌") == ["japanese"]
    assert found(store, "개가") == ["korean"]


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("german", "Die Häuser sind alt", "des Hauses"),
        ("russian", "Я купил красивый дом", "красивая"),
        ("russian", "Где мои посылки", "посылкой"),
        ("french", "Ils étudièrent", "etudier"),
        ("portuguese", "duas informações", "informação"),
    ],
)
def test_a_language_matches_its_inflections(store, options, language, text, query):
    remember(store, before=text, english="two refunds", filler="des le")
    assert "before" not in found(store, query)
    with Store(**options, language=language) as speaker:
        assert found_either_way(speaker, query) == ["before"]
        remember(store, after=text)
        assert found(store, "refunded") == ["english"]  # It indexes for the other store too.
        assert found(speaker, query) == ["after", "before"]
        assert found(speaker, "refunded") == ["english"]


def test_stores_of_several_languages_share_one_index(store, options, sql):
    def token():
        return sql("SELECT token FROM eventstore.search_positions WHERE tenant = %s", store.tenant)

    remember(store, de="Häusern", ru="посылки")
    with Store(**options, language="german") as de, Store(**options, language="russian") as ru:
        tokens = []
        for _ in range(2):
            assert found(de, "Haus") + found(ru, "посылкой") == ["de", "ru"]
            assert found(store, "Häusern") == ["de"]
            tokens.append(token())
    assert tokens[0] == tokens[1]


def test_an_unknown_language_is_named(options):
    refused = pytest.raises(InvalidInput, match=r"klingon.*german, greek")
    with Store(**options, language="klingon") as store, refused:
        store.search("a")
    with pytest.raises(InvalidInput, match="language"):
        Store(**options, language="de'; --")


@for_each_kind
async def test_originals_are_found_until_they_are_erased(kind, options):
    embed = Scripted()
    async with kind.open(options) as store:

        async def ids(query, **options):
            return [hit.id for hit in await done(store.search(query, **options))]

        await done(store.append("chat", Add(user("my terrier"), id="fact"), Add(user("tea"))))
        await done(store.append("chat", Compact(user("small talk"), through=2)))
        assert await ids("terrier") == []
        assert "fact" not in await ids("dog", embed=embed)
        assert "my terrier" not in embed.texts
        assert await ids("terrier", originals=True) == ["fact"]
        assert await ids("dog", embed=embed, originals=True, limit=1) == ["fact"]
        assert "fact" not in await ids("dog", embed=embed)
        assert len(await ids("talk", originals=True)) == 1
        await done(store.redact("chat", "fact"))
        assert "fact" not in await ids("terrier", embed=embed, originals=True)
        assert (await done(store.verify())).ok


def test_rewriting_a_summary_leaves_the_original_in_its_place(store):
    remember(store, fact="parcel")
    store.append("memory", Compact("first parcel", through=1))
    (summary,) = found(store, "parcel")
    store.append("memory", Add("second parcel", id=summary))
    assert sorted(found_either_way(store, "parcel", originals=True)) == sorted(["fact", summary])
    store.append("memory", Compact("nothing", through=1, seen=3))
    assert found_either_way(store, "parcel", originals=True) == ["fact"]


def test_an_answer_gains_from_its_question(store):
    remember(store, "chat/1", a="hm", b="well", c="so", question="Which breed?", answer="Beagle")
    remember(store, "chat/1", d="oh", e="ok")
    store.append("chat/1", Add("aside", "notes"))
    remember(store, "chat/2", other="hello")
    assert found_either_way(store, "breed", neighbours=True) == [
        "question",
        "answer",
        "c",
        "d",
        "b",
    ]
    assert found(store, "breed") == ["question"]
    store.append("chat/1", Remove("answer"), Compact("talk", through=3))
    summary = store.snapshot("chat/1")["chat/1"].fragments()[0].id
    assert found_either_way(store, "breed", neighbours=True) == ["question", "d", summary, "e"]
    assert "c" in found(store, "breed", neighbours=True, originals=True)


def test_neighbours_work_by_meaning_and_among_many_equal_matches(store):
    remember(store, "a", question="which puppy", answer="yes")
    remember(store, "b", **{f"filler {n}": "hello" for n in range(70)})
    for by in ("meaning", "both"):
        hits = found(store, "dog", embed=Scripted(), by=by, neighbours=True, limit=2)
        assert hits == ["question", "answer"]
    assert all(hit.score > 0 for hit in store.search("hello", neighbours=True))


def test_a_ranking_that_singles_nothing_out_does_not_spoil_the_other(store):
    remember(store, **{f"filler {n}": "chat " + "o" * n for n in range(60)})
    remember(store, rare="the X17 part")
    assert found(store, "chat X17", embed=Scripted(), limit=1) == ["rare"]
    remember(store, pet="chat about a terrier")
    assert found(store, "chat dog", embed=Scripted(), limit=1) == ["pet"]


@pytest.mark.parametrize(
    ("fragments", "other_words"),
    [(600, 49), pytest.param(6_000, 0, marks=pytest.mark.slow)],
)
def test_the_newest_matches_of_a_common_word_are_ranked(store, fragments, other_words):
    for number in reversed(range(fragments // 200)):  # A build meets the newest first.
        store.append(f"chat/{number:03}", *(Add(text) for text in ["parcel", "letter"] * 200))
    query = " ".join(
        ["parcel", *(f"x{chr(97 + n // 9)}{chr(97 + n % 9)}" for n in range(other_words))]
    )
    assert {hit.stream for hit in store.search(query)} == {"chat/000"}
    remember(store, "chat/new", newest="parcel")
    assert found(store, query, limit=1) == ["newest"]
