"""`export --as openai`."""

import asyncio
import gzip
import json

import pytest
from pydantic_ai import Agent
from pydantic_ai.conversation import Conversation
from pydantic_ai.models.test import TestModel

from eventstore import Add, Assembler, Put
from eventstore.adapters.pydantic_ai import EventStoreConversations
from tests.cli.exchanges import EXCHANGE, said
from tests.cli.test_formats import FILES
from tests.cli.test_transcripts import BYE, HELLO, HI, chat, lines
from tests.cli.test_transfer import transcripts

SCHEMA = {"type": "object", "properties": {}}
TOOL = {"type": "function", "function": {"name": "stock", "parameters": SCHEMA}}
CALL = {"id": "c", "type": "function", "function": {"name": "stock", "arguments": "{}"}}
CALLING = {"role": "assistant", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "4"}


@pytest.fixture
def dataset(cli):
    def export(*options):
        ran = cli("export", "--as", "openai", *options)
        assert ran.status == 0, ran.err
        return ran.records

    return export


def test_imported_conversations_come_back_saying_the_same(cli, dataset):
    records = [json.loads(line) for line in transcripts().splitlines()[:5]]
    cli("import", "-", stdin=lines(*records))
    found = {line["metadata"]["stream"]: line["messages"] for line in dataset("--metadata")}
    assert found.keys() == {record["id"] for record in records}
    for record in records:
        assert said(found[record["id"]]) == said(record["messages"])


def test_every_shape_becomes_the_chat_format(cli, dataset):
    for name in ("gemini", "vercel", "langchain", "sharegpt"):
        cli("import", "-", "--prefix", name, stdin=lines(FILES[name]))
    assert [said(line["messages"]) for line in dataset()] == [EXCHANGE] * 4


@pytest.mark.parametrize(
    "tools",
    [
        [TOOL],
        [{"type": "function", **TOOL["function"]}, {"type": "web_search"}],
        [{"name": "stock", "input_schema": SCHEMA}, {"type": "bash_20250124", "name": "bash"}],
        [{"functionDeclarations": [TOOL["function"]]}],
        json.dumps([TOOL["function"]]),
    ],
    ids=["chat", "responses", "anthropic", "gemini", "sharegpt"],
)
def test_tools_are_in_the_chat_form_and_a_last_call_stays_open(cli, dataset, tools):
    cli("import", "-", stdin=lines(chat("a", HI, CALLING, tools=tools, model="m")))
    (line,) = dataset()
    assert (list(line), line["tools"]) == (["messages", "tools"], [TOOL])
    assert said(line["messages"]) == [("user", "Hi"), ("call", "stock", {})]


def test_requests_end_in_their_replies(store, dataset):
    with store.turn("a", assembler=Assembler("Sell."), actor="shop") as turn:
        turn.add(HI)
        turn.assemble(model="m", tools=[TOOL])
        turn.extend([CALLING, RESULT])
        turn.assemble(model="m")
        turn.add(HELLO)
        turn.add(BYE)
        turn.assemble()  # It has no reply.
    first, second = dataset("--requests", "--metadata")
    opening = [("system", "Sell."), ("user", "Hi"), ("call", "stock", {})]
    assert (said(first["messages"]), first["tools"]) == (opening, [TOOL])
    assert said(second["messages"]) == [*opening, ("result", "stock", "4"), ("assistant", "Hello")]
    origin = {"stream": "a", "turn": turn.id, "step": 1, "actor": "shop", "request": {"model": "m"}}
    assert second["metadata"] == origin


def test_a_frameworks_request_is_exported_unless_its_turn_failed_or_was_erased(store, dataset):
    def ask(turn):
        turn.record([HI], system="Sell.")
        turn.record_reply([HELLO])
        turn.write(turn.stream, Put("done", True))
        if turn.stream == "failed":
            raise RuntimeError

    store.append("failed", Put("done", False))
    with pytest.raises(RuntimeError):
        store.run("failed", ask)
    for name in ("kept", "erased"):
        store.run(name, ask)
    store.erase("erased")
    system = {"role": "system", "content": "Sell."}
    assert dataset("--requests") == [{"messages": [system, HI, HELLO]}]
    assert dataset() == []


def test_a_pydantic_ai_conversation_gives_its_current_branch(store, dataset):
    agent, chats = Agent(TestModel(custom_output_text="Yes.")), EventStoreConversations(store)

    async def reply(prompt, *, edits):
        conversation = Conversation(conversation_id="c")
        if edits:
            revision = (await chats.load("c")).revision
            conversation = await chats.branch("c", at=0, expected_revision=revision)
        await chats.save(await agent.run(prompt, conversation=conversation))

    asyncio.run(reply("In stock?", edits=False))
    with store.turn(chats.stream("c")) as turn:
        request = turn.assemble().openai("chat")
    assert said(request["messages"]) == [("user", "In stock?"), ("assistant", "Yes.")]

    asyncio.run(reply("In red?", edits=True))
    (line,) = dataset()
    assert said(line["messages"]) == [("user", "In red?"), ("assistant", "Yes.")]


def test_a_request_is_exported_though_its_stream_has_no_event(store, dataset):
    with store.turn("runs/1") as turn:
        turn.record([HI])
        turn.record_reply([HELLO])
    for choice in ([], ["runs/1"], ["--prefix", "run"]):
        assert dataset("--requests", *choice) == [{"messages": [HI, HELLO]}]


def test_streams_are_chosen_and_an_unreadable_one_is_named(cli, store, tmp_path):
    store.commit({name: [Add(HI)] for name in ("a", "b/1", "c")})
    store.append("b/2", Add({"role": "narrator", "content": "Hi"}))
    path = tmp_path / "set.jsonl.gz"
    ran = cli("export", "a", "--prefix", "b/", "--as", "openai", "-o", path, "--json")
    assert (ran.status, ran.records) == (1, [{"file": str(path), "examples": 2, "left_out": 1}])
    assert ran.err.startswith("left out b/2: ")
    assert "narrator" in ran.err
    assert gzip.decompress(path.read_bytes()).count(b"\n") == 2
    assert cli("export", "absent", "--as", "openai").status == 3
    assert cli("export", "--prefix", "absent/", "--as", "openai").status == 3
    assert cli("export", "--requests").status == 2


def test_tools_are_found_and_put_in_json_schema(cli, dataset):
    sizes = {"type": "ARRAY", "items": {"type": "INTEGER", "enum": None}, "max_items": 2}
    declared = {"name": "stock", "parameters": {"type": "OBJECT", "properties": {"a_b": sizes}}}
    config = {"tools": [{"function_declarations": [declared]}]}
    records = chat("a", HI, config=config), chat("b", HI, functions=[TOOL["function"]])
    cli("import", "-", stdin=lines(*records))
    (gemini,), (legacy,) = (line["tools"] for line in dataset())
    sizes = {"type": "array", "items": {"type": "integer"}, "maxItems": 2}
    assert gemini["function"]["parameters"] == {"type": "object", "properties": {"a_b": sizes}}
    assert legacy == TOOL
