"""`export`, and `import` of what it wrote."""

import gzip
import json
import os

import pytest

from eventstore import Add, Store
from tests.cli.test_transcripts import HELLO, HI, chat, histories, lines
from tests.conftest import AIRLINE


def transcripts():
    """The recorded conversations if they are there, and else ones with the same quirks."""
    if AIRLINE.exists():
        return AIRLINE.read_bytes()
    call = {"id": "call_1", "type": "function", "function": {"name": "f", "arguments": '{"a" :1}'}}
    exchange = [
        {"role": "user", "content": "yes"},
        {"content": None, "role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "name": "f", "content": ""},
    ]
    policy = {"role": "system", "content": "Follow the policy \u2014 always.\n" * 200}
    return lines(*(chat(f"trip-{n}", policy, *exchange * (1 + n % 9)) for n in range(100)))


@pytest.fixture(scope="module")
def other_schema(url, new_schema):
    with Store(url, schema=new_schema()) as store:
        store.migrate()
        return store.schema


@pytest.fixture
def copy(options, other_schema):
    """The same tenant, in a schema where it is empty."""
    with Store(**{**options, "schema": other_schema}) as store:
        yield store


@pytest.mark.slow
def test_transcripts_import_verify_export_and_reimport_unchanged(cli, store, copy, tmp_path):
    data, archive, heads = transcripts(), tmp_path / "export.jsonl.gz", tmp_path / "heads.json"
    expected = {
        f"air/{each['id']}": each["messages"] for each in map(json.loads, data.splitlines())
    }
    there = "--schema", copy.schema

    assert "100 imported" in cli("import", "-", "--prefix", "air/", stdin=data).out
    assert cli("verify", "--save-heads", heads).status == 0
    assert cli("export", "-o", archive).status == 0
    assert cli("import", archive, *there).status == 0

    assert cli("verify", "--heads", heads, *there).status == 0
    for each in (store, copy):
        assert json.dumps(histories(each)) == json.dumps(dict(sorted(expected.items())))
    assert "100 unchanged" in cli("import", "-", "--prefix", "air/", *there, stdin=data).out
    assert cli("import", archive, *there).status == 0
    assert list(copy.streams()) == list(store.streams())


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: ("\n" + text.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
    ids=["clean", "bom crlf blanks", "gzip utf-16"],
)
def test_an_export_keeps_keys_and_replays_however_it_was_saved(cli, store, copy, save):
    odd = Add({"role": "user", "content": "\0 \ud800 \u2028 \x85 \x1a \xe9"})
    store.append("a", odd, key="once")
    with store.turn("a") as turn:
        context = turn.assemble()
        turn.add(HELLO)
    ran = cli("import", "-", "--schema", copy.schema, stdin=save(cli("export").out))
    assert ran.status == 0
    assert copy.append("a", odd, key="once").duplicate
    assert copy.replay(turn.id) == context
    assert copy.verify().heads == store.verify().heads


def test_named_streams_are_exported_alone_to_a_private_file(cli, store, copy, tmp_path):
    for name in "ab":
        store.append(name, Add(HI))
    assert cli("export", "b", "-o", tmp_path / "b", "--json").records[0]["streams"] == 1
    assert (os.listdir(tmp_path), (tmp_path / "b").stat().st_mode & 0o77) == (["b"], 0)
    cli("import", tmp_path / "b", "--schema", copy.schema)
    assert histories(copy) == {"b": [HI]}


def test_an_export_is_not_printed_on_a_terminal(cli, store):
    store.append("a", Add(HI))
    ran = cli("export", terminal=True)
    assert (ran.status, ran.out) == (2, "")


def test_a_cut_export_and_options_for_transcripts_are_refused(cli, store, copy):
    store.append("a", Add(HI), Add(HELLO))
    whole = cli("export").out.encode()
    there = "--schema", copy.schema
    assert cli("import", "-", *there, stdin=whole[: whole.rindex(b"\n", 0, -1)]).status == 2
    assert "--prefix" in cli("import", "-", "--prefix", "p/", *there, stdin=whole).err
    assert histories(copy) == {}
