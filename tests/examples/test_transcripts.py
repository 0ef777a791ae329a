import json
import os
import subprocess
import sys
import uuid

import psycopg
import pytest

from examples import transcripts

CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": '{ "a" :1}'}}
EXCHANGE = [
    {"role": "user", "content": "yes \u2028 é"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": ""},
    {"role": "assistant", "content": "done"},
]


@pytest.fixture(scope="module")
def example(url):
    """Runs the program on a database of its own, as it uses the default schema."""
    name = f"test_{uuid.uuid4().hex[:12]}"
    environment = os.environ | {"EVENTSTORE_URL": psycopg.conninfo.make_conninfo(url, dbname=name)}

    def run(path):
        command = [sys.executable, transcripts.__file__, path]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield run
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def saved_on_windows(path, *histories):
    lines = [json.dumps({"id": "same", "messages": h}, ensure_ascii=False) for h in histories]
    path.write_bytes("\r\n\r\n".join([*lines, ""]).encode("utf-8-sig"))
    return path


@pytest.mark.slow
def test_every_context_is_replayed_and_a_difference_fails_the_run(example, tmp_path):
    sound = example(saved_on_windows(tmp_path / "t", EXCHANGE * 2, EXCHANGE[:3], []))
    assert sound.returncode == 0, sound.stderr
    assert "3 conversations in 5 turns" in sound.stdout
    assert "all 5 contexts byte for byte" in sound.stdout

    unanswered_call = [*EXCHANGE[:2], EXCHANGE[0], EXCHANGE[3]]
    repaired = example(saved_on_windows(tmp_path / "t", unanswered_call))
    assert repaired.returncode == 1
    assert "before message 4: the context differs from the transcript" in repaired.stderr
    assert "byte for byte" not in repaired.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "a", ', "not JSON"),
        (b'{"id": "a"}', "expected"),
        (b'{"id": "a", "messages": ["hi"]}', "every message"),
        (b"\xff", "'utf-8' codec"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (path := tmp_path / "t").write_bytes(b'{"id": 1, "messages": []}\n\n' + line)
    with pytest.raises(SystemExit, match=f"line 3: {cause}"):
        transcripts.load(path)
