"""What `import` makes of conversations."""

import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from threading import Barrier

import pytest

from eventstore import Add, Clear, Put
from eventstore._transfer.decoding import decoded
from eventstore._transfer.transcripts import Layout, import_transcripts, importing

HI = {"role": "user", "content": "Hi"}
HELLO = {"role": "assistant", "content": "Hello"}
BYE = {"role": "user", "content": "Bye"}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def chat(name, *messages, **fields):
    return {"id": name, "messages": list(messages), **fields}


def histories(store):
    names = [stream.name for stream in store.streams()]
    return {name: state.messages() for name, state in store.snapshot(*names).items()}


@pytest.fixture
def load(cli):
    def run(data, *options):
        return cli("import", "-", *options, stdin=data.encode() if isinstance(data, str) else data)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (chat("a", HI, HELLO), {"p/a": [HI, HELLO]}),
        ([chat(7, HI), {"messages": [HELLO]}], {"p/7": [HI], "p/2": [HELLO]}),
        ([HI, HELLO], {"p/1": [HI, HELLO]}),
        ([[HI, HI], [HELLO]], {"p/1": [HI, HI], "p/2": [HELLO]}),
        (chat(None, HI), {"p/1": [HI]}),
        (chat("", HI), {"p/1": [HI]}),
        (chat(0, HI, type="chat"), {"p/0": [HI]}),
    ],
)
def test_json_documents(load, store, document, expected, indent):
    assert load(json.dumps(document, indent=indent), "--prefix", "p/").status == 0
    assert histories(store) == expected


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (lines(chat("a", HI)) + b"\n \n" + lines({"messages": [BYE]}), {"a": [HI], "2": [BYE]}),
        (lines([HI], [HELLO, BYE]), {"1": [HI], "2": [HELLO, BYE]}),
        (lines(HI, HELLO, HI), {"1": [HI, HELLO, HI]}),
        (lines(chat("a", HI), chat("b", BYE)).replace(b"\n", b",\n"), {"a": [HI], "b": [BYE]}),
    ],
)
def test_json_lines(load, store, data, expected):
    assert load(data).status == 0
    assert histories(store) == expected


def test_anthropic_system_prompt_leads_and_other_fields_become_values(load, store):
    system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    load(lines(chat("a", HI, system=system, model="m", tools=[{"name": "t"}])))
    with store.turn("a") as turn:
        assert turn.state.messages() == [{"role": "system", "content": system}, HI]
        assert turn.state.values == {"model": "m", "tools": [{"name": "t"}]}
        assert turn.assemble().anthropic()["system"] == system


def test_sharegpt_becomes_messages_that_a_provider_takes(load, store):
    said = [
        {"from": "human", "value": "Hi"},
        {"weight": 0, "from": "gpt", "value": "Hello"},
        {"from": "observation", "value": "42"},
    ]
    load(lines({"id": "a", "conversations": said}))
    assert json.dumps(histories(store)["a"]) == json.dumps(
        [HI, {"weight": 0, **HELLO}, {"role": "observation", "content": "42"}]
    )


def test_fields_can_be_named_and_nested(load, store):
    record = {"task": {"n": 4}, "body": {"system": "Be brief.", "traj": [HI], "model": "m"}}
    assert "--messages-field" in load(lines(record)).err
    options = "--messages-field", "body.traj", "--id-field", "task.n", "--actor", "backfill"
    assert load(lines(record), *options).status == 0
    state = store.snapshot("4")["4"]
    assert state.messages() == [{"role": "system", "content": "Be brief."}, HI]
    assert state.values == {"task": {"n": 4}, "body": {"model": "m"}}
    assert {event.actor for event in store.read("4")} == {"backfill"}
    assert "has no 'uuid'" in load(lines(chat("a", HI)), "--id-field", "uuid").err


def test_content_comes_back_exactly(load, cli):
    message = (
        r'{"zeta":1e+22,"role":"user","content":"\u0000 \ud800 \ud83d\ude00 \u2028",'
        r'"alpha":[18446744073709551616000,-0.0,1.0,null],"arguments":"{ \"a\" :1}"}'
    )
    for outcome in ("imported", "unchanged"):
        assert f"1 {outcome}" in load(f'{{"id":"a","messages":[{message}]}}').out
    assert f'"content":{message},' in cli("log", "a", "--json").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ('{"id":"b","messages":[{"role":"user"},{"role":"tool","n":NaN}]}', "2['n'] is nan"),
        ('{"id":"b","messages":[{"role":"user","n":1e999}]}', "is inf"),
        ('{"id":"b","messages":[{"role":"user"}],"score":NaN}', "'score' is nan"),
        ('{"id":"b","messages":[{"role":"user","n":' + "9" * 5000 + "}]}", "5,000 digits"),
        ('{"id":"b","messages":[{"role":"user","content":"a","content":"b"}]}', "'content' twice"),
        ('{"id":"b","messages":[{"role":"user"},"text"]}', "message 2 is a string"),
        ('{"id":"b","messages":[{"role":"user"},{"text":""}]}', "without 'role'"),
        ('{"id":"b","messages":"[]"}', "is a string, not an array"),
        ('{"id":"b","messages":[{"role":"user"},', "cut short"),
        ('{"id":"b","messages":[{"role":"us', "ends inside a string"),
        ('{"id":"b" "messages":[]}', "column 11"),
        ('{"id":"b","messages":[],}', "a comma before '}'"),
        ('{"id":"b","messages":' + "[" * 100_000, "nested too deeply"),
        ('[{"role":"user"},', "cut short"),
        ('[{"role":"user"},{"role"]', "invalid JSON"),
        (json.dumps(chat(1.5, HI)), "not a name"),
        (json.dumps(chat(True, HI)), "not a name"),
        (json.dumps(chat("b\0", HI)), "NUL"),
        (json.dumps(chat("\ud800", HI)), "surrogate"),
        (json.dumps(chat("b" * 600, HI)), "name_bytes"),
        (json.dumps(chat("a", HI, HELLO)), "line 1 has the same id"),
    ],
    ids=lambda value: value[:40],
)
def test_a_broken_record_is_reported_with_its_line_and_spares_the_rest(load, store, record, reason):
    ran = load(lines(chat("a", HI)) + b"\n" + record.encode() + b"\n" + lines([BYE]), "--json")
    problem, summary = ran.records
    assert (ran.status, problem["line"], problem["outcome"]) == (1, 3, "rejected")
    assert reason in problem["reason"]
    assert (summary["imported"], summary["rejected"], summary["messages"]) == (2, 1, 2)
    assert histories(store) == {"a": [HI], "3": [BYE]}  # Its number stays free for the repair.


def test_a_broken_indented_record_is_one_problem(load, store):
    first, second = (json.dumps(chat(name, HI, HELLO), indent=2) for name in "ab")
    ran = load(first.replace('"Hi"', "Hi") + "\n" + second)
    assert ran.err == "line 1: rejected: invalid JSON at line 6, column 18: expecting value\n"
    assert list(histories(store)) == ["b"]


def test_a_broken_array_keeps_the_whole_records_before_the_break(load, store):
    ran = load(json.dumps([chat("a", HI), chat("b", HI, HELLO)], indent=1)[:-30])
    assert ran.status == 2
    assert "line 11: the record is cut short; the rest of the file was not read" in ran.err
    assert "1 imported" in ran.out
    assert histories(store) == {"a": [HI]}


@pytest.mark.parametrize("broken", [0, 1, 2])
def test_one_message_a_line_is_imported_whole_or_not_at_all(load, store, broken):
    rows = lines(HI, HELLO, BYE).splitlines()
    rows[broken] = rows[broken][:-3]
    ran = load(b"\n".join(rows))
    assert ran.status != 0
    assert f"line {broken + 1}:" in ran.err
    assert histories(store) == {}


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (lines({**HI, "session_id": 1}, {**HI, "session_id": 2}), "differ in 'session_id'"),
        (lines({"role": "doctor", "dialog": [HI]}), "--messages-field"),
    ],
)
def test_what_only_looks_like_one_conversation_is_not_guessed_at(load, store, data, reason):
    assert reason in load(data).err
    assert histories(store) == {}


def test_an_empty_conversation_is_noted_and_is_no_failure(load):
    ran = load(lines(chat("a"), chat("b", HI)))
    assert (ran.status, ran.err) == (0, "line 1: skipped 'a': it has no messages\n")


def test_importing_twice_adds_nothing(load, store):
    data = lines(chat("a", HI, HI, model="m"), [HELLO])
    assert load(data).out == "2 conversations: 2 imported. Added 3 messages.\n"
    store.append("a", Put("model", "n"), Clear(), Add(BYE))
    before = list(store.streams())
    assert load(data) == (0, "2 conversations: 2 unchanged. Added 0 messages.\n", "")
    assert list(store.streams()) == before


def test_a_grown_conversation_gets_only_what_is_new(load, store):
    old, new = lines(chat("a", HI, cost=1, model="m")), lines(chat("a", HI, BYE, cost=2, model="m"))
    load(old)
    assert "1 extended. Added 1 message." in load(new).out
    assert next(store.read("a", after=3)).change == Put("cost", 2)
    for data in (old, new):
        assert "1 unchanged" in load(data).out
    state = store.snapshot("a")["a"]
    assert (state.version, state.messages()) == (5, [HI, BYE])


@pytest.mark.parametrize(
    ("stored", "record", "reason"),
    [
        ([Add(HI), Add(HELLO)], chat("a", HI, BYE, BYE), "message 2 differs"),
        ([Add({**HI, "n": 1})], chat("a", {**HI, "n": 1.0}), "message 1 differs"),
        ([Put("score", 0), Add(HI)], chat("a", HI, score=1), "not this 'score'"),
        ([Add(HI), Clear()], chat("a", HI, HELLO), "another way at version 2"),
        ([Put("owner", "x")], chat("a", HI), "holds something else"),
    ],
)
def test_a_changed_conversation_is_rejected(load, store, stored, record, reason):
    version = store.append("a", *stored).version
    ran = load(lines(record))
    assert ran.status == 1
    assert reason in ran.err
    assert store.snapshot("a")["a"].version == version


def test_erased_content_does_not_come_back(load, store):
    load(lines(chat("a", HI), chat("b", HI, HELLO)))
    store.erase("a")
    store.redact("b", store.snapshot("b")["b"].fragments()[1].id)
    ran = load(lines(chat("a", HI, BYE), chat("b", HI, HELLO)))
    assert (ran.status, ran.out) == (0, "2 conversations: 2 erased. Added 0 messages.\n")
    assert "line 1: skipped 'a': content was erased" in ran.err
    assert histories(store) == {"a": [], "b": [HI]}


def test_two_imports_at_once_store_a_conversation_once(store, monkeypatch):
    both_have_looked, compare = Barrier(2), importing._compare

    def compare_together(*arguments):
        stored = compare(*arguments)
        if stored.version == 0:
            both_have_looked.wait(10)
        return stored

    def outcome(_):
        text = decoded(BytesIO(lines(chat("a", HI))))
        return next(import_transcripts(store._scope, text, Layout(), "import")).outcome

    monkeypatch.setattr(importing, "_compare", compare_together)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(outcome, range(2))) == ["imported", "unchanged"]
    assert histories(store) == {"a": [HI]}


def test_a_conversation_longer_than_an_ordinary_commit_is_still_one_commit(load, store):
    assert load(lines(chat("a", *[HI] * 10_001))).status == 0
    first, last = (next(store.read("a", limit=1, backwards=end)) for end in (False, True))
    assert (last.version, last.commit_id) == (10_001, first.commit_id)


@pytest.mark.parametrize("record", [chat("a", *[HI] * 6), [HI] * 6])
def test_a_conversation_beyond_the_limit_leaves_nothing(load, store, monkeypatch, record):
    monkeypatch.setattr(importing, "MOST_MESSAGES", 5)
    ran = load(lines(record))
    assert ran.status != 0
    assert "more than 5 messages" in ran.err
    assert histories(store) == {}
