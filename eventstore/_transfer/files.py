"""Files that appear whole or not at all."""

import gzip
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO


@contextmanager
def replacing(name: str | os.PathLike[str], *, private: bool) -> Iterator[BinaryIO]:
    """A file that takes the name once it is complete. One that was there keeps its permissions."""
    if os.path.exists(name) and not os.path.isfile(name):  # A pipe or device cannot be replaced.
        with open(name, "wb") as file:
            yield file
        return
    path = Path(os.path.realpath(name))
    partial = path.with_name(f".eventstore-{uuid.uuid4().hex}.part")
    mode = 0o600 if private else 0o666
    try:
        with open(partial, "xb", opener=lambda new, flags: os.open(new, flags, mode)) as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def export_file(name: str | os.PathLike[str]) -> Iterator[Any]:
    """The same for an export: private if it is new, and compressed if its name ends in .gz."""
    with replacing(name, private=True) as file:
        is_zipped = os.fspath(name).endswith(".gz")
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if is_zipped else nullcontext(file) as out:
            yield out
