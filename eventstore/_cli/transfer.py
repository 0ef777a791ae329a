"""`export` and `import`."""

import io
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, repeat
from typing import BinaryIO, get_args

from eventstore._cli import datasets
from eventstore._cli.console import Styled, counted
from eventstore._cli.files import check_writable
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._model.errors import InvalidInput
from eventstore._transfer import archive
from eventstore._transfer.decoding import decoded, whole_lines
from eventstore._transfer.files import export_file
from eventstore._transfer.transcripts import Layout, Outcome, Result, import_transcripts

_IMPORT = "eventstore import"
_MOST_BLANK_LINES = 10_000  # Before an export's first line.


def export(call: Invocation) -> Status:
    name, console = call.arguments.output, call.console
    datasets.filters_given(call)
    if call.arguments.form:
        return _export_dataset(call)
    for option in ("requests", "prefix", "metadata"):
        if getattr(call.arguments, option) not in (None, False):
            raise UsageError(f"--{option} goes with --as", "eventstore export")
    with _output(name) as file:
        if file.isatty() or (name == "-" and console.out.is_terminal):
            raise UsageError("an export is not for a terminal; give -o FILE", "eventstore export")
        with console.progress("Exporting") as show:
            counts = call.store.export(file, *call.arguments.streams, progress=show)
    if call.arguments.json and name != "-":
        console.json({"file": name, **counts._asdict()})
    else:
        console.note(f"Exported {_in_words(counts)}.")
    return Status.OK


def _export_dataset(call: Invocation) -> Status:
    arguments, console = call.arguments, call.console
    written = refused = 0
    with _output(arguments.output) as file, console.progress("Exporting") as show:
        for example in datasets.examples(call, show):
            if example.line is None:
                refused += 1
                place = " ".join(str(example.origin.get(key, "")) for key in ("stream", "turn"))
                console.note(Styled("left out", "red"), f" {place.strip()}: {example.problem}")
            else:
                written += 1
                line = example.line | ({"metadata": example.origin} if arguments.metadata else {})
                file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
    if arguments.json and arguments.output != "-":
        console.json({"file": arguments.output, "examples": written, "left_out": refused})
    else:
        noun = "request" if arguments.requests else "conversation"
        hint = "" if written or arguments.requests else " For a framework's runs, add --requests."
        console.note(f"Exported {counted(written, noun)}.{hint}")
    return Status.PROBLEMS if refused else Status.OK


def _output(name: str) -> AbstractContextManager[BinaryIO]:
    if name == "-":
        return nullcontext(sys.stdout.buffer)
    check_writable(name)
    return export_file(name)


def _in_words(counts: archive.Counts) -> str:
    return ", ".join(map(counted, counts, ("stream", "event", "turn")))


def import_file(call: Invocation) -> Status:
    name = call.arguments.file
    stdin = sys.stdin.buffer if sys.stdin else io.BytesIO()
    with nullcontext(stdin) if name == "-" else open(name, "rb") as file:
        text, blanks = decoded(file, call.arguments.encoding), 0
        while (first := next(text, "")).isspace() and blanks < _MOST_BLANK_LINES:
            blanks += 1
        if not first:
            raise InvalidInput(f"{'standard input' if name == '-' else name} is empty")
        text = chain(repeat("\n", blanks), [first], text)  # Errors have the file's line numbers.
        if archive.is_archive(first):
            return _restore(call, text)
        return _import_transcripts(call, text, file)


def _restore(call: Invocation, text: Iterator[str]) -> Status:
    for option in ("prefix", "messages_field", "id_field", "actor"):
        if getattr(call.arguments, option) is not None:
            flag = "--" + option.replace("_", "-")
            raise UsageError(f"{flag} is for transcripts; an export keeps its names", _IMPORT)
    with call.console.progress("Importing") as show:
        counts = call.store.import_(whole_lines(text), progress=show)
    call.result(counts._asdict(), f"Added {_in_words(counts)}.")
    return Status.OK


def _import_transcripts(call: Invocation, text: Iterator[str], file: BinaryIO) -> Status:
    arguments, console = call.arguments, call.console
    layout = Layout(arguments.prefix or "", arguments.messages_field, arguments.id_field)
    actor = "import" if arguments.actor is None else arguments.actor
    outcomes: Counter[str] = Counter()
    messages = 0
    size = os.path.getsize(arguments.file) if arguments.file != "-" and file.seekable() else None
    try:
        with console.progress("Importing") as show:
            for result in import_transcripts(call.store._scope, text, layout, actor):
                outcomes[result.outcome] += 1
                messages += result.messages
                if result.reason:
                    _note_record(call, result)
                show(file.tell() if size else 0, size)
    finally:
        # However it ends, say what is now in the log.
        if outcomes:
            totals = {name: outcomes[name] for name in get_args(Outcome)}
            tally = ", ".join(f"{number:,} {name}" for name, number in totals.items() if number)
            records, added = counted(outcomes.total(), "conversation"), counted(messages, "message")
            call.result(totals | {"messages": messages}, f"{records}: {tally}. Added {added}.")
    return Status.PROBLEMS if outcomes["rejected"] else Status.OK


def _note_record(call: Invocation, result: Result) -> None:
    if call.arguments.json:
        fields = ("line", "stream", "outcome", "reason")
        return call.console.json({name: getattr(result, name) for name in fields})
    verdict = (
        Styled("rejected", "red") if result.outcome == "rejected" else Styled("skipped", "yellow")
    )
    stream = f" {result.stream!r}" if result.stream else ""
    call.console.note(f"line {result.line}: ", verdict, f"{stream}: {result.reason}")
