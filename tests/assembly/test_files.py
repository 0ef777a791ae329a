"""Files: stored once, shown by reference, and destroyed with their owner."""

import base64
import io
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy

from eventstore import Add, Assembler, Erased, InvalidInput, NotFound, Prefix, Store
from eventstore._cli import main
from eventstore._log import files
from tests.assembly import mocks
from tests.assembly.histories import SHAPES, assistant, calls, results, system, user


def png(seed=0, size=30_000):
    return b"\x89PNG\r\n\x1a\n" + random.Random(seed).randbytes(size)


def encoded(data):
    return base64.b64encode(data).decode()


def ask(store, stream, *messages, **options):
    with store.turn(stream, **options) as turn:
        turn.extend(messages)
        return turn.id, turn.assemble()


def test_a_file_is_stored_once_for_its_stream(store, tmp_path):
    (path := tmp_path / "shoe.bin").write_bytes(data := png())
    first = store.files.put("chat", data)
    with path.open("rb") as opened:
        again = store.files.put("chat", opened)
    other = store.files.put("other", memoryview(data), media_type="Image/X; q=1", name="a")
    assert (first.size, first.media_type, first.name) == (len(data), "image/png", None)
    assert (again.id, again.name) == (first.id, "shoe.bin")
    assert (other.id != first.id, other.media_type) == (True, "image/x")
    assert store.files.put("chat", png(1)).id != first.id
    assert store.files.put("chat", b"a,b", name="a.csv").media_type == "text/csv"
    assert store.files.get("chat", first.id) == data
    assert store.files.get("chat", store.files.put("chat", b"").id) == b""
    assert store.verify().ok
    for elsewhere, stream in (store, "other"), (store.for_tenant("stranger"), "chat"):
        with pytest.raises(NotFound):
            elsewhere.files.get(stream, first.id)


def test_puts_of_the_same_bytes_at_once_store_one_file(store, monkeypatch):
    """Without their lock, both would have found nothing when they meet here."""
    met, submit = threading.Barrier(2), files.submit

    def meeting(*arguments):
        with pytest.raises(threading.BrokenBarrierError):
            met.wait(0.3)
        return submit(*arguments)

    monkeypatch.setattr(files, "submit", meeting)
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: store.files.put("chat", png()), range(2))
    assert first == second


@pytest.mark.parametrize(
    ("data", "about", "cause"),
    [
        ("text", {}, "not str"),
        (io.StringIO("text"), {}, "'rb'"),
        (b"x", {"media_type": "png"}, "media_type"),
        (b"x", {"name": 7}, "name"),
        (b"x" * 101, {}, "more than 100 bytes"),
        (io.BytesIO(b"x" * 101), {}, "more than 100 bytes"),
    ],
)
def test_bad_input_is_refused(store, monkeypatch, data, about, cause):
    monkeypatch.setattr(files, "MOST_BYTES", 100)
    with pytest.raises(InvalidInput, match=cause):
        store.files.put("chat", data, **about)


HOLDERS = {
    "chat": lambda part: [user([{"type": "text", "text": "See."}, part])],
    "bare": lambda part: [part],
    "whole content": lambda part: [user(part)],
    "Responses": lambda part: [user([{"type": "input_text", "text": "See."}, part])],
    "Gemini": lambda part: [{"role": "user", "parts": [{"text": "See."}, part]}],
    "Vercel": lambda part: [{"role": "user", "parts": [{"type": "text", "text": "See."}, part]}],
    "LangChain": lambda part: [{"type": "human", "content": ["See.", part]}],
    "Pydantic AI": lambda part: [{"parts": [{"part_kind": "user-prompt", "content": [part]}]}],
    **{
        f"{shape} result": lambda part, shape=shape: [
            user("q"),
            *calls(shape, "a"),
            *results(shape, "a", text=[part]),
        ]
        for shape in SHAPES
    },
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_messages_keep_the_reference_and_provider_forms_have_the_bytes(store, holder):
    messages = HOLDERS[holder](store.files.put("user/7/files", png()).part)
    turn_id, context = ask(store, "chat", *messages)
    replayed = store.replay(turn_id)
    assert context.messages() == messages
    assert replayed == context
    assert 1_600 < context.tokens < 1_900
    mocks.check_context(context)
    for form in (
        lambda c: c.openai("chat"),
        lambda c: c.openai("responses"),
        type(context).anthropic,
    ):
        assert json.dumps(form(context)).count(encoded(png())) == 1
        assert form(replayed) == form(context)


CALLS = {
    **{shape: calls(shape, "a")[0] for shape in SHAPES},
    "Gemini": {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {}}}]},
    "LangChain": {"type": "ai", "tool_calls": [{"id": "a", "name": "look", "args": {}}]},
    "Pydantic AI": {
        "parts": [{"part_kind": "tool-call", "tool_call_id": "a", "tool_name": "look"}]
    },
    "Vercel": assistant([{"type": "tool-call", "toolCallId": "a", "toolName": "look"}]),
}


@pytest.mark.parametrize("wrap", [lambda part: part, lambda part: ["The sole.", part]])
@pytest.mark.parametrize("shape", CALLS)
def test_a_tool_may_return_a_file(store, shape, wrap):
    with store.turn("chat", key="k") as turn:
        turn.extend([user("q"), CALLS[shape]])
        (call,) = turn.unanswered_calls()
        turn.run_tool(call, lambda _: wrap(store.files.put("chat", png()).part))
        mocks.check_context(context := turn.assemble())
    (result,) = context.anthropic()["messages"][2]["content"]
    assert result["content"][-1]["source"]["data"] == encoded(png())


def test_a_put_is_part_of_the_callers_transaction(store, url):
    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.connect() as connection:
        connection.begin()
        files = store.using(connection).files
        file = files.put("chat", png())
        assert (files.put("chat", png()), files.get("chat", file.id)) == (file, png())
        connection.rollback()
    engine.dispose()
    with pytest.raises(NotFound):
        store.files.get("chat", file.id)


def test_each_kind_of_file_takes_its_form(store):
    pdf = b"%PDF-1.7 " + b"/Type /Page " * 3
    kinds = (pdf, "plan.pdf"), ("Größe 44".encode(), "notes.txt"), (b"\0\1", "clip.mp4")
    parts = [store.files.put("chat", data, name=name).part for data, name in kinds]
    _, context = ask(store, "chat", user(parts))
    document, words, note = context.anthropic()["messages"][0]["content"]
    assert (document["source"]["data"], words["text"]) == (encoded(pdf), "Größe 44")
    assert note["text"].startswith("[clip.mp4 (video/mp4) is left out")
    assert context.openai()["messages"][0]["content"][0]["file"]["filename"] == "plan.pdf"
    assert parts[0]["tokens"] == 9_000


def test_a_screenshot_may_be_a_file(store):
    call = {"type": "computer_call", "call_id": "a", "id": "cu_1"}
    file = store.files.put("chat", png())
    result = {"type": "computer_call_output", "call_id": "a", "output": file.part}
    shown = ask(store, "chat", user("q"), call, result)[1].openai()["input"][2]["output"]
    assert shown["image_url"].endswith(encoded(png()))
    store.redact("chat", file.id)
    assert ask(store, "chat")[1].openai()["input"][2]["output"]["type"] == "computer_screenshot"


@pytest.mark.parametrize("limit", [{"budget": 2_000}, {"max_bytes": 60_000}])
@pytest.mark.parametrize("window", [False, True])
def test_only_the_files_that_fit_are_loaded(store, monkeypatch, limit, window):
    for seed in range(3):
        store.append("chat", Add(user([store.files.put("chat", png(seed)).part])))
    loaded, data_in = [], files._data_in
    monkeypatch.setattr(files, "_data_in", lambda body: loaded.append(len(body)) or data_in(body))
    with store.turn("chat", assembler=Assembler(**limit), window=window) as turn:
        turn.assemble()
        sent = str(turn.assemble().anthropic())
    assert [encoded(png(seed)) in sent for seed in range(3)] == [False, False, True]
    assert len(loaded) == 1
    assert str(store.replay(turn.id).anthropic()) == sent
    assert len(loaded) == 2


def test_a_window_shows_a_file_in_its_system_prompt(store, options):
    policy = store.files.put("shop", b"No refunds.", name="policy.txt")
    store.append("chat", Add(system([policy.part])), *(Add(user(f"{n}")) for n in range(900)))
    with Store(**options) as cold:
        _, context = ask(cold, "chat", assembler=Assembler(budget=200), window=True)
    assert context.anthropic()["system"] == "No refunds."


def test_a_file_weighs_on_no_read_of_its_owner(store):
    store.append("user/7/chat", Add(user("Hello")))
    with store.turn("user/7/chat", reads=[Prefix("user/7/")]) as turn:  # It must not conflict.
        turn.add(user([store.files.put("user/7/chat", b"trail " * 999, name="a.txt").part]))
    snapshot = store.snapshot(Prefix("user/7/"))
    assert [(name, state.version) for name, state in snapshot.items()] == [("user/7/chat", 2)]
    assert [stream.name for stream in store.streams()] == ["user/7/chat"]
    assert [event.version for event in store.follow(wait=False)] == [1, 2]
    assert store.search("trail") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "destroy",
    [
        lambda store, file: store.redact(file.stream, file.id),
        lambda store, file: store.erase(file.stream),
        lambda store, file: store.erase(Prefix("user/7/")),
        lambda store, file: store.erase(Prefix("user/7/"), close=True),
        lambda store, file: store.erase_idle(timedelta(0), prefix="user/"),
    ],
)
@pytest.mark.parametrize("has_events", [False, True])
def test_a_destroyed_file_is_a_note_and_its_turns_are_erased(store, destroy, has_events):
    if has_events:
        store.append("user/7/files", Add("An album."))
    file = store.files.put("user/7/files", png(), name="shoe.png")
    spared, _ = ask(store, "chat", user("Hello"))
    showed, _ = ask(store, "chat", user([file.part]))
    store.fork("chat", "fork")
    assert encoded(png()) in str(ask(store, "fork")[1].anthropic())

    destroy(store, file)

    with pytest.raises(Erased):
        store.files.get(file.stream, file.id)
    with pytest.raises(Erased):
        store.replay(showed)
    assert store.replay(spared).messages() == [user("Hello")]
    assert [turn.erased for turn in store.turns("fork")] == [True]
    later, context = ask(store, "chat")
    assert "[shoe.png (image/png) is left out: it is no longer stored.]" in str(context.openai())
    assert store.replay(later).openai() == context.openai()
    assert store.verify().ok
    store.export(archive := io.BytesIO())
    assert b"sha256\\" not in archive.getvalue()
    assert encoded(png())[:99].encode() not in archive.getvalue()


def test_a_file_that_is_destroyed_during_a_turn_leaves_no_record(store):
    file = store.files.put("album", png())
    with store.turn("chat") as turn:
        turn.add(user([file.part]))
        turn.assemble()
        store.redact("album", file.id)
    assert [record.erased for record in store.turns("chat")] == [True]
    assert store.files.put("album", png()).id != file.id


def test_a_closed_prefix_takes_no_file(store):
    store.erase(Prefix("user/7/"), close=True)
    with pytest.raises(Erased):
        store.files.put("user/7/chat", png())


def test_the_files_of_a_chat_in_use_are_not_idle(store):
    file = store.files.put("chat", png())
    store.append("chat", Add(user([file.part])))
    with store.turn("chat"):
        assert store.erase_idle(timedelta(0)) == []
    assert store.files.get("chat", file.id) == png()
    assert store.erase_idle(timedelta(0)) == ["chat"]
    with pytest.raises(Erased):
        store.files.get("chat", file.id)


def test_a_forged_reference_shows_nothing(store):
    part = store.files.put("user/8/files", png()).part
    forged = [{"id": "file_" + "0" * 32}, {"id": "1@x"}, {"stream": "a\0"}, {"stream": 7}]
    _, context = ask(store, "chat", user([part | each | {"size": "big"} for each in forged]))
    assert str(context.anthropic()).count("is left out") == 4
    assert "is left out" in str(ask(store.for_tenant("stranger"), "chat", user([part]))[1].openai())


def test_thinking_that_followed_a_destroyed_file_is_left_out(store):
    file, providers = store.files.put("album", png()), mocks.Providers(bound=True)
    for number, message in enumerate([user([file.part]), user("And?"), user("So?"), user("Bye")]):
        if number == 2:
            store.redact("album", file.id)
        with store.turn("chat") as turn:
            turn.add(message)
            turn.add(providers.ask("anthropic", turn.assemble()))
    assert [str(body).count("'signature'") for body in providers.requests] == [0, 1, 0, 1]


def test_an_export_of_a_stream_has_its_files(store):
    own, shared = store.files.put("chat", png()), store.files.put("album", png(1))
    turn_id, context = ask(store, "chat", user([own.part, shared.part]))
    copy = store.for_tenant(f"{store.tenant}-copy")
    for stream in "chat", "album":
        with pytest.raises(Erased if stream == "album" else NotFound):
            copy.replay(turn_id)  # It would not be the request that was sent.
        store.export(archive := io.BytesIO(), stream)
        copy.import_(io.BytesIO(archive.getvalue()))
    assert copy.replay(turn_id).anthropic() == context.anthropic()
    assert copy.files.put("chat", png()).id == own.id
    assert copy.verify().ok


def test_verify_finds_an_edited_file(store, sql):
    store.files.put("chat", b"pay 10")
    assert store.verify("chat").events == 1
    edit = "UPDATE eventstore.events SET body = replace(body, %s, %s) WHERE tenant = %s"
    sql(edit, encoded(b"pay 10"), encoded(b"pay 99"), store.tenant)
    assert not store.verify().ok
    assert not store.verify("chat").ok


def test_the_command_line_exports_and_erases_files(store, capsys):
    file = store.files.put("user/7/files", png())
    store.append("chat", Add(user([file.part])), Add(assistant("A shoe.")))
    command = ["--url", store.url, "--schema", store.schema, "--tenant", store.tenant]
    assert main([*command, "export", "--as", "openai"]) == 0
    assert encoded(png()) in capsys.readouterr().out
    for what in ["user/7/files", "--fragment", file.id], ["user/7/files"], ["--under", "user/7/"]:
        assert main([*command, "erase", "--yes", *what]) == 0
        with pytest.raises(Erased):
            store.files.get(file.stream, file.id)
        file = store.files.put("user/7/files", png())


@pytest.mark.parametrize("mode", ["queue", "lock"])
async def test_async(astore, mode):
    file = await astore.files.put("chat", io.BytesIO(png()))
    async with astore.turn("chat", mode=mode) as turn:
        turn.add(user([file.part]))
        context = await turn.assemble()
    assert encoded(await astore.files.get("chat", file.id)) in str(context.anthropic())
    await astore.erase("chat")
    with pytest.raises(Erased):
        await astore.files.get("chat", file.id)


def test_a_prune_keeps_live_files_and_what_remaining_turns_showed(store):
    kept, gone = (store.files.put("user/7/chat", png(seed)) for seed in range(2))
    store.redact("user/7/chat", gone.id)
    ask(store, "user/7/chat", user([kept.part, gone.part]))
    assert store.prune(timedelta(0)).events == 1
    turn_id, context = ask(store, "user/7/chat", user("word " * 2_000), check="used")
    assert store.replay(turn_id).anthropic() == context.anthropic()
    assert (encoded(png(0)) in str(context.openai()), store.verify().ok) == (True, True)
    assert store.files.put("user/7/chat", png(0)).id == kept.id
