"""Export and import of a tenant's log, exactly, as files. docs/formats.md defines them."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, BinaryIO, TypeAlias, cast

from eventstore._audit.verifying import Progress, check_progress
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput
from eventstore._runtime.effects import Call, Op
from eventstore._transfer import archive_export, archive_restore
from eventstore._transfer.archive_format import Counts, is_archive
from eventstore._transfer.decoding import decoded, whole_lines
from eventstore._transfer.files import export_file

__all__ = ["Counts", "ExportSource", "ExportTarget", "export_to", "import_from", "is_archive"]

ExportTarget: TypeAlias = str | os.PathLike[str] | BinaryIO
ExportSource: TypeAlias = ExportTarget | Iterable[str]


def export_to(
    scope: Scope, file: ExportTarget, streams: Iterable[str] = (), progress: Progress | None = None
) -> Op[Counts]:
    """Write these streams, or the whole tenant, to a path or an open binary file."""
    names = sorted({scope.stream_name(stream) for stream in streams}) or None
    check_progress(progress)
    opened: AbstractContextManager[Any]
    if isinstance(file, str | os.PathLike):
        opened = export_file(file)
    elif hasattr(file, "write") and not isinstance(file, io.TextIOBase):
        opened = nullcontext(file)
    else:
        raise InvalidInput(f"export needs a path or a binary file, not {type(file).__name__}")
    return _using(opened, lambda out: archive_export.export(scope, out, names, progress))


def import_from(scope: Scope, file: ExportSource, progress: Progress | None = None) -> Op[Counts]:
    """Add what the tenant lacks of an export: a path, an open file, or lines of text."""
    scope.refuse_in_callers_transaction("import")
    check_progress(progress)
    return _using(_lines(file), lambda lines: archive_restore.restore(scope, lines, progress))


@contextmanager
def _lines(file: Any) -> Iterator[Iterable[str]]:
    source: Any
    with open(file, "rb") if isinstance(file, str | os.PathLike) else nullcontext(file) as source:
        if isinstance(source, bytes | bytearray) or not isinstance(source, Iterable):
            raise InvalidInput(f"import needs a path, a file or lines, not {type(file).__name__}")
        is_binary = hasattr(source, "read") and isinstance(source.read(0), bytes)
        yield whole_lines(decoded(cast(BinaryIO, source))) if is_binary else source


def _using(file: AbstractContextManager[Any], work: Callable[[Any], Op[Counts]]) -> Op[Counts]:
    """A `with` block that opens and closes its file off the event loop."""
    opened = yield Call(file.__enter__)
    try:
        counts = yield from work(opened)
    except BaseException as error:
        yield Call(file.__exit__, type(error), error, error.__traceback__)
        raise
    yield Call(file.__exit__, None, None, None)
    return counts
