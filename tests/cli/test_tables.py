"""Tables with a message on each row, and files of a kind that `import` does not read."""

import csv
import gzip
import io
import json
import zipfile

import pytest

from eventstore import Add
from tests.audit.scenes import exported
from tests.cli.test_transcripts import BYE, HELLO, HI, histories, lines

ODD = {"role": "assistant", "content": ' Café; "12,5"\tcm\n\n=SUM(A1) | x '}
ROWS = [
    ["007", "user", "Hi"],
    ["b", "user", "Bye"],
    ["007", "assistant", ODD["content"]],
    ["b", "assistant", "Hello"],
]
GROUPED = {"007": [HI, ODD], "b": [BYE, HELLO]}


def table(rows=ROWS, header=("session", "role", "text"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


SAVED = {
    "plain": table().encode(),
    "excel utf-8": table().encode("utf-8-sig"),
    "semicolons": table(delimiter=";").encode(),
    "unicode text": table(delimiter="\t").encode("utf-16"),
    "a hint for excel": ("sep=|\r\n" + table(delimiter="|")).encode(),
    "all quoted": table(quoting=csv.QUOTE_ALL).encode(),
    "cr": table(lineterminator="\r", quoting=csv.QUOTE_ALL).encode(),
    "gzip": gzip.compress(table().encode()),
    "title and footer": ("[May] chats,,\r\n,,\r\n" + table() + ",,\r\nPage 1,,\r\n").encode(),
    "two files joined": (table(ROWS[:2]) + "\ufeff" + table(ROWS[2:])).encode(),
    "spare columns": table([["", *r, ""] for r in ROWS], ["", "chat", "role", "text", ""]).encode(),
    "other names": table([r[::-1] for r in ROWS], ["Message ", "SPEAKER", "Session ID"]).encode(),
    "other roles": table().replace(",user,", ", Customer,").replace("assistant", "Agent").encode(),
    "padded": table(quoting=csv.QUOTE_ALL).replace('","', '", "').encode(),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", SAVED)
def test_a_saved_table_reads_like_a_clean_one(cli, store, form):
    assert cli("import", "-", stdin=SAVED[form])[::2] == (0, "")
    assert histories(store) == GROUPED
    assert "2 unchanged" in cli("import", "-", stdin=SAVED["plain"]).out


@pytest.mark.parametrize("names", [("case", "role", "text"), ("case", "sender", "content")])
@pytest.mark.parametrize("form", ["csv", "lines", "array"])
def test_rows_are_grouped_by_the_id_field(cli, store, form, names):
    rows = [dict(zip(names, row, strict=True)) for row in ROWS]
    data = {"csv": table(header=names).encode(), "lines": lines(*rows), "array": lines(rows)}[form]
    ran = cli("import", "-", "--id-field", "Case", stdin=data)
    assert ran.out == "2 conversations: 2 imported. Added 4 messages.\n"
    assert histories(store) == GROUPED


def test_the_advice_on_rows_of_json_can_be_followed(cli, store):
    data = lines(*({"session": n % 2, "role": "user", "text": "Hi"} for n in range(3)))
    assert "differ in 'session'; name that with --id-field" in cli("import", "-", stdin=data).err
    assert cli("import", "-", "--id-field", "session", stdin=data).status == 0
    assert histories(store) == {"0": [HI, HI], "1": [HI]}


@pytest.mark.parametrize("record", [HI, {"messages": [HI]}])
def test_an_id_that_pandas_wrote_with_a_point_is_the_whole_number(cli, store, record):
    assert cli("import", "-", "--id-field", "s", stdin=lines({"s": 12.0, **record})).status == 0
    assert histories(store) == {"12": [HI]}


def test_other_columns_are_kept_and_calls_are_read(cli, store):
    calls = [{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}]
    rows = [
        ["user", "x" * 200_000, "", "", "9:00"],
        ["assistant", "", json.dumps(calls), "", "9:01"],
        ["tool", "42", "", "c", "9:02"],
    ]
    data = table(rows, ["role", "text", "tool_calls", "tool_call_id", "sent at"]).encode()
    assert cli("import", "-", stdin=data).status == 0
    assert [message["sent at"] for message in histories(store)["1"]] == ["9:00", "9:01", "9:02"]
    with store.turn("1") as turn:
        asked, called, answered = turn.assemble().openai("chat")["messages"]
    assert asked == {"role": "user", "content": "x" * 200_000}
    assert (called["tool_calls"], answered["content"]) == (calls, "42")


def test_a_grown_table_extends_and_an_unknown_role_rejects_one_conversation(cli, store):
    cli("import", "-", stdin=table(ROWS[:2]).encode())
    ran = cli("import", "-", stdin=table([*ROWS, ["c", "Maria", "Hi"]]).encode())
    assert "line 8: rejected 'c': message 1 has the unknown role 'maria'" in ran.err
    assert (ran.status, histories(store)) == (1, GROUPED)


def test_a_table_in_a_windows_encoding_needs_its_name(cli, store):
    data = table().encode("cp1252")
    assert "line 4: bytes that cannot be decoded" in cli("import", "-", stdin=data).err
    assert cli("import", "-", "--encoding", "base64", stdin=data).status == 2
    assert cli("import", "-", "--encoding", "cp1252", stdin=data).status == 0
    assert histories(store) == GROUPED


@pytest.mark.parametrize(
    ("data", "given", "reason"),
    [
        (table() + "b,user,one, two\n", [], "line 8: more cells than columns"),
        (table() + 'b,user,"one\nb,user,two\n', [], "line 8: a quotation mark is unpaired"),
        (table() + ",user,merged cell\n", [], "line 8: the row has no 'session'"),
        (table() + "1.23457E+15,user,a\n", [], "line 8: the id '1.23457E+15' looks rounded"),
        (table() + "#REF!,user,a\n", [], "line 8: the row has '#REF!' in place of its 'session'"),
        (table() + "NULL,user,a\n", [], "line 8: the row has 'NULL' in place of"),
        ('{"s":1e16,"role":"user","text":"a"}', ["--id-field", "s"], "an exact whole number"),
        ('```\n{"role":"user","text":"a"}\n```', [], "line 1: expected a record, not '```'"),
        (table(), ["--id-field", "case"], "no 'case', only ['session', 'role', 'text']"),
        (table([], ["chat", "session", "role", "text"]), [], "name one of them with --id-field"),
        (table([], ["text", "role", "text"]), [], "two columns are named 'text'"),
        (table([]), [], "no rows"),
        ('{"s":1,"role":"user","content":"a"}\n{"s":\n', ["--id-field", "s"], "line 2"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_row_that_cannot_be_placed_stops_all(cli, store, data, given, reason):
    ran = cli("import", "-", *given, stdin=data.encode())
    assert (ran.status, histories(store)) == (2, {})
    assert reason in ran.err


def workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (b"\n<!DOCTYPE html>\n<p>Hi</p>\n" * 99, "HTML or XML"),
        (b"%PDF-1.7\n1 0 obj\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary data"),
        (b"Dear Sam, here are all of the chats\nthat you wanted\n", "text that starts with 'Dear"),
        (b"question;answer\na;b\n", "a table with the columns ['question', 'answer']"),
        (workbook(), "a workbook"),
        (lines(*[{"sku": 1, "price": 2}] * 300), "['sku', 'price']; no field holds"),
        (lines([{"run": {"traj": [HI]}}] * 3), "'run.traj': name that with --messages-field"),
        (b"[1, 2, 3]", "starts with a number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_of_another_kind_gets_one_message(cli, data, found):
    ran = cli("import", "-", stdin=data)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert found in ran.err


@pytest.mark.parametrize("indent", [None, 2])
def test_an_export_that_was_saved_as_an_array_is_named(cli, store, indent):
    store.append("a", *map(Add, range(120)))
    array = json.dumps([json.loads(line) for line in exported(store) if line], indent=indent)
    ran = cli("import", "-", stdin=array.encode())
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "an export that was saved again as a JSON array" in ran.err


def test_lines_before_the_first_conversation_are_still_reported(cli, store):
    ran = cli("import", "-", stdin=b"Chats\n" + lines({"total": 1}, {"messages": [HI]}))
    assert (ran.status, ran.err.count("rejected"), histories(store)) == (1, 2, {"2": [HI]})
