import base64
import json
import random

import pytest

from eventstore import (
    Add,
    Assembler,
    Clear,
    Compact,
    InvalidInput,
    Prefix,
    Put,
    Remove,
    Source,
    Store,
)
from eventstore._log.search import index
from tests.audit.scenes import held, user
from tests.support.either import done
from tests.support.stores import for_each_kind

BLOB = base64.b64encode(random.Random(1).randbytes(3_000)).decode()
ARGUMENTS = json.dumps({"note": "line\nzébra"})  # Both are escaped.

SHAPES = {
    "text": "zebra",
    "data": {"animals": [{"id": "zebra"}]},
    "chat": {"role": "user", "content": [{"type": "text", "text": "zebra"}]},
    "chat call": {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {"id": "c", "type": "function", "function": {"name": "f", "arguments": ARGUMENTS}}
        ],
    },
    "responses": {"type": "function_call_output", "call_id": "c", "output": "zebra"},
    "anthropic": {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c", "name": "f", "input": {"type": "zebra"}}],
    },
    "anthropic document": {
        "role": "user",
        "content": [{"type": "document", "source": {"type": "text", "data": "zebra"}}],
    },
    "gemini": {
        "role": "model",
        "parts": [{"functionResponse": {"name": "f", "response": {"status": "zebra"}}}],
    },
    "vercel": {"role": "user", "parts": [{"type": "text", "text": "zebra", "state": "done"}]},
    "vercel data": {"role": "assistant", "parts": [{"type": "data-note", "data": "zebra"}]},
    "vercel data object": {
        "role": "assistant",
        "parts": [{"type": "data-order", "data": {"status": "zebra"}}],
    },
    "langchain": {"type": "ai", "data": {"content": "zebra", "type": "ai"}},
    "pydantic ai": {
        "kind": "request",
        "parts": [{"part_kind": "tool-return", "tool_name": "f", "content": {"id": "zebra"}}],
    },
    "sharegpt": {"from": "human", "value": "zebra"},
    "chosen": {"@search": ["zebra"], "other": "user"},
}


def found(store, query, **options):
    return [hit.id for hit in store.search(query, **options)]


def remember(store, stream="memory", **texts):
    store.append(stream, *(Add(user(text), id=name) for name, text in texts.items()))


@for_each_kind
async def test_it_finds_what_was_just_committed(kind, options):
    async with kind.open(options) as store:
        assert await done(store.search("parcel")) == []
        await done(store.append("chat/1", Add(user("Where is my parcel?")), Put("a", "parcel")))
        (hit,) = await done(store.search("parcel"))
        (fragment,) = (await done(store.snapshot("chat/1")))["chat/1"].fragments()
        assert (hit.stream, hit.section, hit.id) == ("chat/1", "history", fragment.id)
        assert hit.content == fragment.content
        assert hit.score > 0
        assert await done(store.for_tenant("other").search("parcel")) == []


async def test_indexing_does_not_block_the_event_loop(astore):
    await astore.append("chat", Add("parcel"))
    assert len(await astore.search("parcel")) == 1


def test_a_slow_commit_is_found_once_it_lands(store):
    with held(store) as slow:
        remember(slow, "a", slow="parcel")
        remember(store, "b", quick="parcel")
        assert found(store, "parcel") == ["quick"]
        assert sorted(found(slow, "parcel")) == ["quick", "slow"]
    assert sorted(found(store, "parcel")) == ["quick", "slow"]


def test_writers_do_no_indexing(store, sql):
    remember(store, a="parcel")
    assert sql("SELECT 1 FROM eventstore.search_entries WHERE tenant = %s", store.tenant) == []
    assert found(store, "parcel") == ["a"]


def test_it_finds_the_text_of_every_shape_and_not_its_labels(store):
    store.append("all", *(Add(content, "notes", name) for name, content in SHAPES.items()))
    assert sorted(found(store, "zebra", limit=50)) == sorted(SHAPES)
    labels = "user assistant model human ai text role content function request done tool_use c"
    assert found(store, labels) == []


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{BLOB}"}},
        {"type": "image", "source": {"type": "base64", "data": BLOB[:40]}},
        {"inlineData": {"mimeType": "image/png", "data": BLOB}},
        {"type": "thinking", "signature": BLOB[:40]},
        {"type": "text", "text": base64.encodebytes(base64.b64decode(BLOB)[:570]).decode()},
    ],
)
def test_base64_is_not_indexed(store, sql, part):
    store.append("chat", Add({"role": "user", "content": [part, {"text": "zebra"}]}))
    assert len(found(store, "zebra")) == 1
    ((words,),) = sql(
        "SELECT tsvector_to_array(words) FROM eventstore.search_entries WHERE tenant = %s",
        store.tenant,
    )
    assert [word for word in words if not word.startswith("/")] == ["zebra"]


TEXTS = {
    "en": ("I asked for two refunds.", "REFUNDED?"),
    "fr": ("Un CAFÉ crème, s'il vous plaît", "cafe"),
    "de": ("Die Straße ist gesperrt", "STRASSE"),
    "tr": ("İSTANBUL'da", "istanbul"),
    "ru": ("Где моя ПОСЫЛКА", "посылка"),
    "el": ("Η ΟΔΟΣ", "οδός"),  # noqa: RUF001
    "ar": ("أريد كِتَاب", "كتاب"),
    "ar digits": ("رقم \u0667\u0668\u0669", "789"),
    "fa": ("\u06a9\u06cc\u0641", "\u0643\u064a\u0641"),
    "pl": ("Łódź", "lodz"),
    "da": ("København", "kobenhavn"),
    "ligature": ("ma sœur", "soeur"),
    "quotes": ("a walnut desk", "«walnut»“birch”\uff08elm\uff09"),
    "hi": ("मुझे किताब चाहिए", "किताब"),
    "hi 2": ("कातिब", "कातिब"),
    "zh": ("我想申请退款谢谢", "怎么退款"),
    "zh 1": ("这只猫很可爱", "猫"),
    "ja": ("昨日東京タワーでiPhoneを買った", "ﾀﾜｰ"),
    "ko": ("환불을 원합니다", "환불"),
    "th": ("ฉันต้องการคืนเงินค่าตั๋ว", "คืนเงิน"),
    "th 2": ("ไปกินข้าว", "ข้าว"),
    "emoji": ("great🎉job", "🎉"),
    "trade mark": ("new Acme™ boots", "acme"),
    "wide commas": ("a teal lamp", "teal\uff0cmauve\u3001puce"),
    "sentences": ("my umbrella broke", "Lost it!Umbrella?Gone"),
    "elision": ("une école fermée", "l\u2019école"),
    "order": ("about ORD-1042.", "ord-1042"),
    "order 2": ("about ORD-1043.", "1043"),
    "mail": ("write to ann@example.org", "ann@example.org"),
    "stop words": ("to be or not", "to be"),
    "odd": ("nul\0byte \ud800", "byte\0\ud800"),
    "url": ("https://x.test/" + "help/how-one-cancels/" * 9 + "voucher", "voucher"),
}


def test_any_script_is_found_as_people_type_it(store):
    remember(store, **{name: text for name, (text, _) in TEXTS.items()})
    results = {name: found(store, query) for name, (_, query) in TEXTS.items()}
    assert results == {name: [name] for name in TEXTS} | {"stop words": ["stop words", "mail"]}
    assert found(store, "iphone") == ["ja"]


@pytest.mark.parametrize(
    "query",
    ["", " ", "?!", "'", "a & !(b | c):*", '"', "\\", "%", "'; DROP TABLE x; --", "x" * 9_999],
)
def test_no_query_is_syntax(store, query):
    remember(store, parcel="parcel")
    assert found(store, query) == []
    assert found(store, f"{query} parcel") == ["parcel"]


def test_rare_words_and_more_words_rank_higher(store):
    remember(store, **{f"filler {n}": f"my order number {n}" for n in range(20)})
    remember(store, both="an order of teal paint" + " and so on" * 30, rare="teal", no="what is it")
    hits = store.search("What is my teal order?", limit=30)
    assert [hit.id for hit in hits[:2]] == ["both", "rare"]
    assert len(hits) == 22
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    remember(store, once="ink pen cap", thrice="ink ink ink", later="ink pen cap")
    assert found(store, "ink") == ["thrice", "later", "once"]


def test_prefix_section_and_limit(store):
    deep = "a/" * 12
    for stream in ("user/7/chat", "user/70/chat", "user/7", "us%r/", deep + "b", deep + "c"):
        store.append(stream, Add("parcel", "notes"), Add("parcel"))

    def streams(prefix):
        return sorted(hit.stream for hit in store.search("parcel", prefix=prefix, section="notes"))

    assert streams(Prefix("user/7/")) == ["user/7/chat"]
    assert streams("user/7") == ["user/7", "user/7/chat", "user/70/chat"]
    assert streams("us%") == ["us%r/"]
    assert streams(deep + "b") == [deep + "b"]
    assert [len(store.search("parcel", limit=n)) for n in (0, 3, 2**62)] == [0, 3, 12]


@pytest.mark.slow
def test_the_last_word_of_a_huge_text_is_found_once(store):
    remember(store, huge="first " + " ".join(f"w{n:030}" for n in range(40_000)) + " first last")
    assert found(store, "last") == found(store, "first") == ["huge"]


@pytest.mark.slow
@pytest.mark.parametrize("page_rows", [1_000, 3])
def test_hits_are_the_live_fragments_after_any_changes(store, monkeypatch, page_rows):
    def hits(searcher, **options):
        found = searcher.search("word", limit=999, **options)
        return sorted((hit.stream, hit.section, hit.id, hit.content) for hit in found)

    monkeypatch.setattr(index, "PAGE_ROWS", page_rows)
    choose = random.Random(page_rows)
    streams = ["a", "b"]
    for step in range(120):
        stream, name = choose.choice(streams), choose.choice("uvwxyz")
        section, text = choose.choice(["history", "notes"]), f"word {step}"
        state = store.snapshot(stream)[stream]
        live = state.fragments(section)
        match choose.randrange(14):
            case 0:
                store.append(stream, Clear(section))
            case 1 if live:
                through = choose.choice(live).version
                store.append(stream, Compact(text, through, section, state.version))
            case 2 if live:
                store.redact(stream, choose.choice(live).id)
            case 3 if live and step % 3 == 0:
                store.erase(stream)
            case 4 if live:
                streams.append(f"fork/{step}")
                store.fork(stream, streams[-1], at=choose.randint(1, state.version))
            case 5 | 6:
                store.append(stream, Remove(name))
            case 7 if live:
                store.append(stream, Add(text, id=choose.choice(live).id))
            case _:
                store.append(stream, Add(text, section, name), Add(text, section))
        if step % 7 == 0:
            expected = sorted(
                (state.stream, section, fragment.id, fragment.content)
                for state in store.snapshot(*streams).values()
                for section in state.sections
                for fragment in state.fragments(section)
            )
            originals = {
                (stream, section, fragment.id, fragment.content)
                for stream in streams
                for section in ("history", "notes")
                for fragment in store.tail(stream, 999, section=section, originals=True)
            }
            if step % 5 == 0:
                store.update_search_index(rebuild=True)
            with held(store) as unable_to_index:
                for searcher in (unable_to_index, store):
                    assert hits(searcher) == expected
                    assert hits(searcher, originals=True) == sorted(originals.union(expected))


@pytest.mark.parametrize("mode", ["queue", "lock"])
def test_what_a_source_recalled_replays(store, mode):
    remember(store, "user/7/facts", size="My shoe size is 42. \ud83d\0")
    remember(store, "user/7/chat", question="Which shoes fit?")
    recall = Source("memory", lambda _: store.search("shoe size", prefix="user/7/"))
    with store.turn("user/7/chat", assembler=Assembler(sources=[recall]), mode=mode) as turn:
        context = turn.assemble()
    store.append("user/7/facts", Remove("size"))
    assert "size is 42" in json.dumps(context.messages())
    assert store.replay(turn.id).messages() == context.messages()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": None}, "query"),
        ({"limit": -1}, "limit"),
        ({"section": ""}, "section"),
        ({"prefix": 7}, "prefix"),
        ({"by": "luck"}, "by must"),
        ({"by": "meaning"}, "embed"),
        ({"embed": "model"}, "embed"),
        ({"originals": "yes"}, "originals"),
        ({"neighbours": 2}, "neighbours"),
    ],
)
def test_bad_arguments_are_named(options, arguments, cause):
    with Store(**options) as store, pytest.raises(InvalidInput, match=cause):
        store.search(**{"query": "a"} | arguments)
