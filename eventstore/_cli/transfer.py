"""`export` and `import`."""

import gzip
import io
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from typing import BinaryIO, cast, get_args

from eventstore._cli.console import RED, YELLOW, Styled
from eventstore._cli.files import atomic_file
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._cli.text import counted, share
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import MIB
from eventstore._transfer import archive
from eventstore._transfer.transcripts import (
    Layout,
    Outcome,
    Result,
    Text,
    decoded,
    import_transcripts,
)

_IMPORT = "eventstore import"
_LONGEST_LINE = 256 * MIB
_OUTCOMES = get_args(Outcome)


def export(call: Invocation) -> None:
    name, console = call.arguments.output, call.console
    with _output(name) as file:
        if file.isatty() or (name == "-" and console.out.is_terminal):
            raise UsageError("an export is not for a terminal; give -o FILE", "eventstore export")
        with console.progress() as show:
            counts = archive.export(
                call.store._scope,
                file,
                call.arguments.streams,
                lambda done, total: show(f"Exporting  {share(done, total, 'event')}"),
            )
    if call.arguments.json and name != "-":
        console.json({"file": name, **counts._asdict()})
    else:
        console.note(f"Exported {_in_words(counts)}.")


@contextmanager
def _output(name: str) -> Iterator[BinaryIO]:
    if name == "-":
        yield sys.stdout.buffer
    elif name.endswith(".gz"):
        with atomic_file(name) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
            yield cast(BinaryIO, zipped)
    else:
        with atomic_file(name) as file:
            yield file


def _in_words(counts: archive.Counts) -> str:
    return ", ".join(map(counted, counts, ("stream", "event", "turn")))


def import_file(call: Invocation) -> Status:
    name = call.arguments.file
    with _opened(name) as file:
        text = decoded(file)
        if not (first_line := text.first_line()):
            raise InvalidInput(f"{'standard input' if name == '-' else name} is empty")
        if archive.is_archive(first_line):
            return _restore(call, text)
        return _import_transcripts(call, text, _share_read(file))


@contextmanager
def _opened(name: str) -> Iterator[BinaryIO]:
    if name == "-":
        yield sys.stdin.buffer if sys.stdin else io.BytesIO()
    else:
        with open(name, "rb") as file:
            yield file


def _restore(call: Invocation, text: Text) -> Status:
    for option in ("prefix", "messages_field", "id_field", "actor"):
        if getattr(call.arguments, option) is not None:
            flag = "--" + option.replace("_", "-")
            raise UsageError(f"{flag} is for transcripts; an export keeps its names", _IMPORT)
    skipped = repeat("", text.line - 1)  # So that errors have the file's line numbers.
    with call.console.progress() as show:
        counts = archive.restore(
            call.store._scope,
            chain(skipped, text.lines(_LONGEST_LINE)),
            lambda done, total: show(f"Importing  {share(done, total, 'event')}"),
        )
    if call.arguments.json:
        call.console.json(counts._asdict())
    else:
        call.console.line(f"Added {_in_words(counts)}.")
    return Status.OK


def _share_read(file: BinaryIO) -> Callable[[], str]:
    with suppress(OSError):
        if file.seekable() and (size := os.fstat(file.fileno()).st_size):
            return lambda: f"{file.tell() / size:.0%}  "
    return lambda: ""


def _import_transcripts(call: Invocation, text: Text, share_read: Callable[[], str]) -> Status:
    arguments, console = call.arguments, call.console
    layout = Layout(arguments.prefix or "", arguments.messages_field, arguments.id_field)
    actor = "import" if arguments.actor is None else arguments.actor
    outcomes: Counter[str] = Counter()
    messages = 0
    try:
        with console.progress() as show:
            for result in import_transcripts(call.store._scope, text, layout, actor):
                outcomes[result.outcome] += 1
                messages += result.messages
                if result.reason:
                    _note_record(call, result)
                show(f"Importing  {share_read()}{counted(outcomes.total(), 'record')}")
    finally:
        # However it ends, say what is now in the log.
        if outcomes and arguments.json:
            console.json({**{name: outcomes[name] for name in _OUTCOMES}, "messages": messages})
        elif outcomes:
            tally = ", ".join(f"{outcomes[name]:,} {name}" for name in _OUTCOMES if outcomes[name])
            records = counted(outcomes.total(), "conversation")
            console.line(f"{records}: {tally}. Added {counted(messages, 'message')}.")
    return Status.PROBLEMS if outcomes["rejected"] else Status.OK


def _note_record(call: Invocation, result: Result) -> None:
    if call.arguments.json:
        fields = ("line", "stream", "outcome", "reason")
        return call.console.json({name: getattr(result, name) for name in fields})
    verdict = Styled("rejected", RED) if result.outcome == "rejected" else Styled("skipped", YELLOW)
    stream = f" {result.stream!r}" if result.stream else ""
    call.console.note(f"line {result.line}: ", verdict, f"{stream}: {result.reason}")
