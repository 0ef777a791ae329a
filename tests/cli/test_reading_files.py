"""Files as people save them, and files that are not what they claim."""

import codecs
import gzip
import io
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventstore import InvalidInput, Limits
from eventstore._transfer import decoding
from eventstore._transfer.decoding import decoded
from eventstore._transfer.transcripts import Layout, scanning
from eventstore._transfer.transcripts.records import records
from eventstore._transfer.transcripts.scanning import Scanner
from tests.cli.test_transcripts import HI, chat, histories, lines

CHUNK_BYTES = 2**18
CAFE = {"role": "user", "content": "caf\xe9 \U0001f600 \u2028 \x85 \r\n"}
CLEAN = "".join(json.dumps(chat(name, CAFE), ensure_ascii=False) + "\n" for name in "ab")
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "blank lines": ("\n\n" + CLEAN.replace("\n", "\n \t\n")).encode(),
    "no last newline": CLEAN.rstrip("\n").encode(),
    "joined, each with a bom": b"".join(codecs.BOM_UTF8 + x for x in CLEAN.encode().splitlines(1)),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip members": b"".join(gzip.compress(bytes([byte])) for byte in CLEAN.encode()),
    "gzip utf-16 crlf": gzip.compress(CLEAN.replace("\n", "\r\n").encode("utf-16")),
    **{
        f"{name}{' bom' * len(bom)}": (bom + CLEAN).encode(name)
        for name in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
        for bom in ("", "\ufeff")
    },
}


def scan(file, limit=2**20):
    return records(Scanner(decoded(file), limit), Layout(), Limits(commit_bytes=limit))


class Endless(io.RawIOBase):
    def __init__(self, start, filler):
        self.pending, self.filler, self.served = start, filler, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        assert self.served < 2**25, "the reader should have stopped long ago"
        size = len(buffer)
        self.pending += self.filler * ((size - len(self.pending)) // len(self.filler) + 1)
        buffer[:], self.pending = self.pending[:size], self.pending[size:]
        self.served += size
        return size


@pytest.mark.slow
@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_reads_like_a_clean_one(cli, store, tmp_path, form):
    (path := tmp_path / "chats").write_bytes(SAVED[form])
    assert cli("import", path).status == 0
    assert histories(store) == {"a": [CAFE], "b": [CAFE]}


def test_another_encoding_is_not_guessed_at(cli, store):
    data = lines(chat("a", HI)) + '{"messages":[{"role":"caf\xe9"}]}\n'.encode("cp1252")
    ran = cli("import", "-", stdin=data + lines(chat("c", HI)))
    assert ran.status == 1
    assert "line 2: rejected: invalid JSON at column 26: bytes that are not UTF-8" in ran.err
    assert list(histories(store)) == ["a", "c"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "is empty"),
        (codecs.BOM_UTF8 + b"\r\n", "is empty"),
        (b"PK\x03\x04....", "zip archive"),
        (b"\x1f\x8b", "gzip data is cut short"),
        (gzip.compress(gzip.compress(b"{}"), mtime=0), "compressed twice"),
        (b"id,text\n" * 10_000, "100 records in a row"),
        (b"{}" * 10_000, "100 records in a row"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_of_another_kind_is_refused(cli, data, reason):
    ran = cli("import", "-", stdin=data)
    assert ran.status == 2
    assert reason in ran.err


def test_a_cut_gzip_file_keeps_its_whole_records_and_fails(cli, store):
    data = gzip.compress(lines(chat("a", HI), chat("b", HI, HI)), compresslevel=0)
    ran = cli("import", "-", stdin=data[:-30])
    assert (ran.status, "cut short" in ran.err) == (2, True)
    assert histories(store) == {"a": [HI]}


@pytest.mark.slow
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("start", "filler"),
    [
        (b"", b"\n"),
        (b"", b"\0"),
        (b"[", b" "),
        (b"[", b"1"),
        (b'{"messages":"', b"a"),
        (b'{"messages":[', b"[],"),
        (b"[", b'{"role":"user"},'),
        (b"", b'{"role":"user"}\n'),
    ],
)
def test_endless_input_ends_in_an_error(start, filler, zipped):
    if zipped:
        start, filler = gzip.compress(start), gzip.compress(filler * 2**16)
    file = Endless(start, filler)
    with pytest.raises(InvalidInput, match=r"line \d+"):
        list(scan(file, limit=2**17))
    assert file.served < 2**22


def test_a_record_of_countless_containers_is_not_built(monkeypatch):
    monkeypatch.setattr(scanning, "_MOST_COMMAS", 1_000)
    assert "1,000 commas" in next(scan(io.BytesIO(b'{"a":[' + b"{}," * 200_000))).flaw


@pytest.mark.parametrize(("start", "between"), [(b"[", b","), (b"", b"\n")])
def test_records_are_read_as_they_are_needed(start, between):
    record = json.dumps(chat("a", {"role": "user", "content": "x" * 1_000})).encode() + between
    scanner = Scanner(decoded(file := Endless(start, record)), 2**26)
    found = records(scanner, Layout(), Limits())
    assert not any(each.flaw for each in itertools.islice(found, 3_000))
    assert len(scanner._window) < 2 * CHUNK_BYTES
    assert file.served < 3_000 * len(record) + 2 * CHUNK_BYTES


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
DATA = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4
)
MESSAGES = st.lists(st.builds(lambda data: {"role": "user", "content": data}, DATA), max_size=3)


@pytest.mark.slow
@settings(max_examples=100)
@given(
    st.lists(MESSAGES, min_size=1, max_size=3),
    st.sampled_from(["utf-8", "utf-16", "utf-32-be"]),
    st.sampled_from([None, 1]),
    st.booleans(),
    st.booleans(),
    st.integers(1, 9),
)
def test_where_a_chunk_ends_changes_nothing(chats, encoding, indent, in_array, escaped, size):
    written = [{"messages": messages} for messages in chats]
    documents = [written] if in_array else written
    text = "\r\n".join(json.dumps(d, indent=indent, ensure_ascii=escaped) for d in documents)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "PIECE", size)
        patch.setattr(scanning, "PIECE", size)
        found = list(scan(io.BytesIO(text.encode(encoding))))
    assert repr([record.data for record in found]) == repr(written)
    assert all('"messages"' in "".join(text.split("\n")[r.line - 1 : r.line + 1]) for r in found)


TOKENS = st.sampled_from(
    b'{ } [ ] , : " \n \\ "id": "messages": "conversations": "system": "role": "from": "value": '
    b'"a" 1 1e9 null NaN {"role":"user"} {"messages":[ ]} \xff \0 \xef\xbb\xbf'.split(b" ")
)
NOISE = st.lists(TOKENS | st.binary(max_size=3), max_size=12).map(b"".join)
KEYS = st.sampled_from(["id", "messages", "conversations", "system", "role", "from", "value", ""])
SHAPES = st.recursive(
    SCALARS | st.just(HI),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
).map(lines)
DAMAGED = st.builds(
    lambda data, at, cut, noise: data[:at] + noise + data[at + cut :],
    st.sampled_from([*SAVED.values(), json.dumps([chat("a", HI, HI)] * 2, indent=1).encode()]),
    st.integers(0, 250),
    st.integers(0, 40),
    NOISE,
)
ANY_FILE = st.binary() | NOISE | SHAPES | DAMAGED


@pytest.mark.slow
def test_any_bytes_give_a_result_or_a_clear_error(cli):
    numbers = itertools.count()

    @settings(max_examples=150)
    @given(ANY_FILE)
    def check(data):
        ran = cli("import", "-", "--prefix", f"{next(numbers)}/", stdin=data)
        assert ran.status in (0, 1, 2)
        assert ran.err if ran.status else ran.out
        assert "\x1b" not in ran.out + ran.err

    check()
