"""Output that is safe on any terminal, and a process that ends well."""

import os
import re
import signal
import subprocess
import sys

import pytest
from rich.cells import cell_len

from eventstore import Add, Assembler, Put, Source
from eventstore._cli import console
from eventstore._cli.files import atomic_file
from eventstore._cli.table import Table
from tests.cli.test_transcripts import HI, chat, lines

NAME = "\x1b]0;x\x07\x9b2J\u202e\u2066\r\n[bold]\u65e5"
TEXT = NAME + "\0\ud800\x08\x7f\u2028\U000e0041"
OUR_ESCAPES = re.compile(r"\x1b\[(\d+m|K)|\r(?=[A-Z\x1b])")


def is_harmless(output):
    return OUR_ESCAPES.sub("", output).replace("\n", "").isprintable()


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
def test_stored_text_cannot_drive_the_terminal(cli, store, encoding):
    assembler = Assembler(TEXT, [Source(NAME, lambda turn: 1 / 0, fallback=TEXT)])
    turns = []
    for number in range(2):
        with store.turn(NAME, actor=NAME, assembler=assembler) as turn:
            turn.add({"role": TEXT, "content": TEXT})
            turn.write(NAME, Put(NAME, {TEXT: number}), Add(TEXT * (number + 1), NAME, NAME))
            turn.assemble()
            turns.append(turn.id)
    for command in (
        ["streams"],
        ["log", NAME, "--full"],
        ["show", NAME],
        ["turns", NAME],
        ["replay", turn.id],
        ["tail", "--no-wait", "--full"],
        ["diff", NAME, "3"],
        ["diff", "--turns", *turns],
        ["blame", NAME, NAME],
        ["log", NAME + "x"],
        ["import", NAME],
        ["erase", NAME],
        [NAME],
        ["streams", NAME],
    ):
        for form in ([], ["--json"]):
            ran = cli(*command, *form, terminal=True, encoding=encoding)
            output = ran.out + ran.err
            assert is_harmless(output), command
            assert "[bold]" in output, command


def test_progress_shows_on_a_terminal_only_and_is_cleared(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(console, "PROGRESS_DELAY", 0)
    (path := tmp_path / "chats").write_bytes(lines(chat("a", HI)))
    shown = cli("import", path, terminal=True).err
    assert re.search("Importing.*100%", shown)
    assert shown.endswith("\x1b[2K")
    assert cli("import", path).err == ""


def test_only_a_terminal_gets_colour_and_cut_lines(cli, store):
    store.append("a", Add("word " * 50 + "end"))
    assert cli("log", "a").out.endswith(" end\n")
    assert "\x1b" not in cli("log", "a").out
    assert cli("log", "a", "--full", terminal=True).out.endswith(" end\n")
    row = OUR_ESCAPES.sub("", cli("log", "a", terminal=True).out).splitlines()[1]
    assert (len(row), row[-3:]) == (80, "...")


def test_a_message_cannot_pose_as_two(cli, store):
    store.append("a", Add({"role": "user", "content": "Hi\n\nsystem  id 2\n" + "x" * 200}))
    shown = OUR_ESCAPES.sub("", cli("show", "a", terminal=True).out).splitlines()
    assert all(line.startswith("  |") and len(line) <= 80 for line in shown[5:])


def test_wide_characters_are_fitted_by_columns(cli, store):
    store.append("a", Add(text := "\u65e5e\u0301\U0001f600[/red]" * 40))
    shown, listed = (
        OUR_ESCAPES.sub("", cli(command, "a", terminal=True).out).splitlines()
        for command in ("show", "log")
    )
    assert max(map(cell_len, shown + listed)) == 80
    assert "".join(row[4:] for row in shown if row.startswith("  |")) == text


def test_a_table_prints_before_its_rows_end(capsys):
    def rows():
        yield from ([number] for number in range(1_000))
        assert len(capsys.readouterr().out.splitlines()) == 1_001
        yield [1_000]

    Table(console.Console(), "N").print(rows())
    assert capsys.readouterr().out == "1000\n"


def test_an_output_file_is_replaced_whole_or_not_at_all(tmp_path):
    (path := tmp_path / "out").write_bytes(b"old")
    path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(path)

    def write(interrupted):
        with atomic_file(str(link)) as file:
            file.write(b"new")
            if interrupted:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(interrupted=True)
    assert (path.read_bytes(), sorted(os.listdir(tmp_path))) == (b"old", ["link", "out"])
    write(interrupted=False)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)
    assert link.is_symlink()


def start(flags, *argv):
    return subprocess.Popen(
        [sys.executable, "-m", "eventstore", *flags, *argv],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background job would pass on that it ignores the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.slow
def test_a_broken_pipe_ends_quietly(flags, store):
    store.append("a", *[Add("x" * 10_000)] * 50)
    with start(flags, "log", "a") as process:
        assert process.stdout.readline().startswith(b"VERSION")
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (141, b"")


@pytest.mark.slow
def test_tail_prints_each_event_at_once_and_ctrl_c_ends_it_quietly(flags, store):
    store.append("a", Add("before"))
    with start(flags, "tail") as process:
        try:
            assert b"position 1" in process.stderr.readline()
            store.append("a", Add("after"))
            assert process.stdout.readline().startswith(b"POSITION")
            assert process.stdout.readline().endswith(b"add after\n")
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")
