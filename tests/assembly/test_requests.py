"""Whole requests and their replies: what is recorded, what it costs, and what erasure leaves."""

import contextlib
import json

import pytest

from eventstore import Add, Assembler, AssemblyError, Erased, InvalidInput, Put, Source, Store
from eventstore._turn import record
from tests.assembly.folds import assemble, one_each
from tests.assembly.histories import SHAPES, assistant, calls, results, system, user
from tests.assembly.mocks import Providers, check_context

TOOLS = [{"name": "look", "description": "Finds things. " * 20, "input_schema": {"type": "object"}}]
REQUEST = {"model": "m", "temperature": 0.1, "tools": TOOLS, "stop": ["x"]}


def stored(sql, store):
    """All the text that a tenant's turn records hold."""
    rows = sql(
        "SELECT body FROM eventstore.texts WHERE tenant = %s "
        "UNION ALL SELECT body FROM eventstore.turns WHERE tenant = %s",
        *[store.tenant] * 2,
    )
    return "".join(body or "" for (body,) in rows)


async def test_the_request_comes_as_given_and_replays(astore):
    async with astore.turn("chat") as turn:
        turn.add(user("q"))
        context = await turn.assemble(**REQUEST)
    context.request["stop"].clear()
    replayed = await astore.replay(turn.id)
    assert replayed == context
    assert json.dumps(replayed.request) == json.dumps(REQUEST)
    assert replayed.openai() == replayed.anthropic() == {**REQUEST, "messages": [user("q")]}


def test_the_request_counts_against_the_budget():
    history = [user("old"), user("q")]
    context = assemble(history, REQUEST, budget=2, count_tokens=one_each)
    assert (context.messages(), context.tokens) == ([user("q")], 2)
    assert [part.kind for part in context.parts] == ["history", "request"]
    with pytest.raises(AssemblyError, match="request"):
        assemble(history, REQUEST, budget=100)


def test_a_given_system_prompt_comes_first():
    assert assemble([user("q")], {"system": "a"}).anthropic()["system"] == "a"
    assert assemble([system("b"), user("q")], {"system": "a"}).anthropic()["system"] == "a\n\nb"


def test_bad_requests(store):
    with store.turn("other") as turn:
        foreign = turn.record([])
    with store.turn("chat") as turn:
        for call, problem in [
            (lambda: turn.assemble(messages=[]), "cannot have 'messages'"),
            (lambda: turn.assemble(tools=[len]), r"tools\[0\] is of type"),
            (lambda: turn.record(user("q")), "must be a list"),
            (lambda: turn.record([user({1})]), r"messages\[0\]\['content'\]"),
            (lambda: turn.record(slice(0, 9, 2)), "no step"),
            (lambda: turn.record_reply(to=foreign), "this turn"),
            (lambda: turn.record_reply(input_tokens=-1), "input_tokens"),
        ]:
            with pytest.raises(InvalidInput, match=problem):
                call()
    assert store.turns("chat")[0].steps == 0


@pytest.mark.parametrize("api", SHAPES)
@pytest.mark.parametrize("as_json", [False, True])
def test_a_reply_and_its_usage_are_recorded(store, api, as_json):
    providers = Providers()
    with store.turn("chat") as turn:
        for _ in range(2):
            turn.add(user("q"))
            before = len(turn.state.messages())
            reply = providers.ask(api, turn.assemble(model="m"))
            turn.add(reply.model_dump(mode="json") if as_json else reply)
    usage = store.turns("chat")[0].usage
    assert (usage.input_tokens, usage.output_tokens) == (20, 4)
    assert store.replay(turn.id).reply == turn.state.messages()[before:]
    assert "answer 1" in str(store.replay(turn.id, 0).reply)


def test_a_recorded_request_replays_exactly(store, sql):
    history = [user("in the log"), {"n": 1, "m": 2}, user("same"), user("same")]
    store.append("chat", *map(Add, history))
    messages = [system("s"), *history, {"m": 2, "n": 1}, {"n": True, "m": 2}, "\ud83d", 1.0]
    with contextlib.suppress(KeyError), store.turn("chat") as turn:
        turn.add(user("never committed"))
        first = turn.record(messages := [*messages, user("never committed")], **REQUEST)
        turn.record([])
        turn.record_reply([assistant("a")], to=first)
        raise KeyError
    replayed = store.replay(turn.id, 0)
    assert json.dumps(replayed.messages()) == json.dumps(messages)
    assert (replayed, replayed.reply) == (first, [assistant("a")])
    assert (store.replay(turn.id).messages(), store.replay(turn.id).reply) == ([], None)
    assert "in the log" not in stored(sql, store)


def test_a_slice_of_the_history_can_be_recorded(store):
    with store.turn("chat") as turn:
        turn.extend(map(user, "abc"))
        turn.record(slice(-2, None))
    replayed = store.replay(turn.id)
    assert replayed.messages() == [user("b"), user("c")]
    assert [fragment.content for fragment in replayed.dropped] == [user("a")]


@pytest.mark.slow
@pytest.mark.parametrize("keep", [None, 60], ids=["all", "trimmed"])
def test_a_conversation_is_neither_stored_nor_sent_again(options, sql, monkeypatch, keep):
    sent, next_content = [], record.next_content

    def measured(*arguments):
        content = next_content(*arguments)
        sent.append(len(content.body) + sum(map(len, content.texts.values())))
        return content

    monkeypatch.setattr(record, "next_content", measured)
    conversation, requests = [], {}
    with Store(**options, cache_bytes=0) as store:
        for n in range(100):
            conversation += [user(f"question {n}. " + "x" * 500), assistant("the same again")]
            with store.turn("chat") as turn:
                requests[turn.id] = [system(f"Turn {n}"), *conversation[-(keep or 0) :]]
                turn.record(requests[turn.id], **REQUEST)
        for turn_id in list(requests)[::11]:
            assert store.replay(turn_id).messages() == requests[turn_id]
        everything = stored(sql, store)
        assert store.verify().ok
    assert [everything.count(s) for s in ("question 7.", "same again", "input_schema")] == [1] * 3
    assert max(sent) < 5_000  # The last request has 55,000 bytes.


def test_erasing_what_one_turn_read_spares_the_turns_that_did_not(store, sql):
    store.append("user/7", Put("size", 44))
    conversation, ids = [user(f"message {n}") for n in range(40)], []
    for length, reads in (10, []), (20, ["user/7"]), (30, []), (40, ["user/7"]):
        with store.turn("chat", reads=reads) as turn:
            turn.record(conversation[:length])
        ids.append(turn.id)
    store.erase("user/7")
    assert store.replay(ids[2]).messages() == conversation[:30]
    assert "message 35" not in stored(sql, store)
    with pytest.raises(Erased):
        store.replay(ids[1])
    with store.turn("chat", reads=["user/7"]) as turn:
        turn.record(conversation)
    assert store.replay(turn.id).messages() == conversation
    store.erase("chat")
    assert stored(sql, store) == ""


@pytest.mark.parametrize("shape", SHAPES)
def test_a_call_that_awaits_approval(store, options, shape):
    with store.turn("chat") as turn:
        turn.extend([user("q"), *calls(shape, "a", "b", "c"), *results(shape, "c")])
        turn.mark_pending("b")
        with pytest.raises(InvalidInput, match="no unanswered tool call"):
            turn.mark_pending("c")
    with Store(**options) as cold, cold.turn("chat") as turn:
        turn.add(user("Is it done?"))
        first, second = turn.unanswered_calls()
        context = turn.assemble()
        turn.extend([*results(shape, "b"), *calls(shape, "b")])
        assert "approval" not in str(turn.assemble().messages())
    assert [(call.id, call.pending) for call in (first, second)] == [("a", False), ("b", True)]
    assert (second.name, json.loads(second.arguments)) == ("look", {"zeta": 1, "alpha": 2})
    check_context(context)
    told = {m.get("tool_call_id"): m["content"] for m in context.openai("chat")["messages"]}
    assert "interrupted" in told["a"]
    assert "awaits approval" in told["b"]
    assert "<section" not in str(told)
    assert store.replay(turn.id, 0) == context


def test_marks_and_kept_background_survive_a_write_that_lands_first(store, options):
    assembler = Assembler(sources=[Source("s", lambda turn: turn.id)], background="kept")
    with store.turn("chat", check="used", assembler=assembler) as turn, Store(**options) as other:
        turn.extend([user("q"), *calls("chat", "a")])
        turn.mark_pending("a")
        first = turn.assemble()
        other.append("chat", Put("title", "Refund"))
    assert store.replay(turn.id).messages() == first.messages()
    with store.turn("chat", assembler=assembler) as turn:
        turn.add(user("Is it done?"))
        assert turn.assemble().messages()[:4] == first.messages()


def test_what_turns_share_survives_export_and_import(store, options, tmp_path):
    assembler = Assembler(sources=[Source("s", lambda turn: turn.id)], background="kept")
    for n in range(1, 5):
        with store.turn("chat", assembler=assembler) as turn:
            turn.add(user("q"))
            contexts = [turn.assemble(**REQUEST), turn.record([user(m) for m in range(20 * n)])]
    store.export(tmp_path / "export", "chat")
    with Store(**options | {"tenant": f"{store.tenant}-copy"}) as copy:
        copy.import_(tmp_path / "export")
        assert [copy.replay(turn.id, step) for step in (0, 1)] == contexts
        assert copy.verify().ok
