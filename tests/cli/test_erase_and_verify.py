import json
from contextlib import suppress

import pytest

from eventstore import Add
from tests.cli.conftest import run_main
from tests.cli.test_transcripts import HELLO, HI, histories

WHOLE = {"a": [HI, HELLO], "b/1": [HI]}


@pytest.fixture(autouse=True)
def _streams(store):
    store.commit({"a": [Add(HI, id="x"), Add(HELLO)], "b/1": [Add(HI)]})


ERASURES = [
    (["a"], {"a": [], "b/1": [HI]}),
    (["a", "--fragment", "x"], {"a": [HELLO], "b/1": [HI]}),
    (["--idle", "0s", "--prefix", "b/"], {"a": [HI, HELLO], "b/1": []}),
    (["--under", "b/"], {"a": [HI, HELLO], "b/1": []}),
    (["--idle", "1h"], WHOLE),
    (["--whole-tenant"], {}),
]


@pytest.mark.slow
@pytest.mark.parametrize(("what", "left"), ERASURES)
def test_erase_asks_first(cli, store, what, left):
    answer = store.tenant if "--whole-tenant" in what else "y"
    piped = cli("erase", *what, stdin=answer.encode())
    assert (piped.status, "--yes" in piped.err) == (2, True)
    for refusal in (b"", b"\n", b"n\n", b"y\n" if answer != "y" else b"yy\n"):
        assert cli("erase", *what, stdin=refusal, terminal=True).status == 1
    assert histories(store) == WHOLE
    confirmed = cli("erase", *what, stdin=answer.encode(), terminal=True)
    assert (confirmed.status, "for good" in confirmed.err) == (0, True)
    assert histories(store) == left
    assert cli("verify").status == 0


@pytest.mark.parametrize(("what", "left"), ERASURES)
def test_yes_erases_without_a_terminal(cli, store, what, left):
    ran = cli("erase", *what, "--yes", "--json")
    assert (ran.status, ran.err, len(ran.records)) == (0, "", 1)
    assert histories(store) == left


def test_a_stream_with_only_a_failed_turn_can_be_erased(cli, store):
    def fail(turn):
        turn.add(HI)
        turn.assemble()
        raise RuntimeError

    with pytest.raises(RuntimeError):
        store.run("failed", fail)
    (turn,) = cli("turns", "failed", "--json").records
    assert cli("replay", turn["id"]).status == 0
    assert cli("erase", "failed", "--yes").status == 0
    assert cli("replay", turn["id"]).status == 3


def test_a_path_takes_the_streams_of_failed_turns_too(cli, store):
    with suppress(RuntimeError), store.turn("b/2") as turn:
        turn.add(HI)
        turn.assemble()
        raise RuntimeError
    ran = cli("erase", "--under", "b/", "--actor", "dpo", "--json", stdin=b"y", terminal=True)
    assert "  b/1\n  b/2\n" in ran.err
    assert ran.records == [{"streams": ["b/1", "b/2"]}]
    assert cli("replay", turn.id).status == 3
    assert next(store.read("b/1", backwards=True)).actor == "dpo"


def test_the_log_says_who_erased(cli, store):
    cli("erase", "a", "--yes", "--actor", "privacy")
    assert next(store.read("a", backwards=True)).actor == "privacy"


@pytest.mark.parametrize(
    ("what", "status"),
    [
        ([], 2),
        (["a", "--whole-tenant"], 2),
        (["a", "--prefix", "b/"], 2),
        (["a", "--fragment", ""], 2),
        (["--whole-tenant", "--prefix", "b/"], 2),
        (["--idle", "0s", "--fragment", "x"], 2),
        (["--idle", "0s", "--prefix", ""], 2),
        (["--idle", "30"], 2),
        (["--idle", "6m"], 2),
        (["--prefix", "b/"], 2),
        (["--under", "b"], 2),
        (["--under", ""], 2),
        (["--under", "absent/"], 3),
        (["absent"], 3),
        (["a", "--fragment", "absent"], 3),
    ],
)
def test_an_unclear_erasure_erases_nothing(cli, store, what, status):
    assert cli("erase", *what, "--yes").status == status
    assert histories(store) == WHOLE


def test_a_whole_tenant_must_be_named(flags):
    ran = run_main(*flags[:4], "erase", "--whole-tenant", "--yes")
    assert (ran.status, "needs --tenant" in ran.err) == (2, True)


def test_verify_names_the_place(cli, store, sql):
    assert cli("verify") == (0, "No problems in 2 streams, 3 events, 0 turns.\n", "")
    sql("UPDATE eventstore.events SET body = '1' WHERE tenant = %s AND version = 2", store.tenant)
    ran = cli("verify")
    assert (ran.status, ran.out.startswith("stream 'a', version 2: ")) == (1, True)
    (problem,) = cli("verify", "--json").records[0]["problems"]
    assert (problem["stream"], problem["version"]) == ("a", 2)
    assert cli("verify", "b/1").status == 0


def test_saved_heads_catch_a_rewritten_log(cli, store, tmp_path):
    heads = tmp_path / "heads.json"
    both = "--heads", heads, "--save-heads", heads
    assert cli("verify", "--save-heads", heads).status == 0
    store.append("a", Add(HI))
    assert cli("verify", "a", *both).status == 0
    saved = heads.read_text()
    assert json.loads(saved) == store.verify().heads  # Also that of the stream not named.

    store.erase_tenant()
    store.commit({"a": [Add(HI)] * 3, "b/1": [Add(HI)]})
    assert (cli("verify").status, cli("verify", *both).status) == (0, 1)
    assert heads.read_text() == saved


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"a": 1}'])
def test_a_wrong_heads_file_is_refused(cli, tmp_path, content):
    (path := tmp_path / "heads").write_bytes(content)
    assert cli("verify", "--heads", path).status == 2
