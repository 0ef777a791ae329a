"""Output files, which appear whole or not at all."""

import errno
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from eventstore._transfer.files import replacing


def check_writable(name: str) -> None:
    """Fail before long work rather than after it."""
    path = Path(os.path.realpath(name))
    if os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)):
        return  # Such as /dev/null or a named pipe, which is written to and not replaced.
    if path.is_dir() or name.endswith(os.sep):
        raise OSError(errno.EISDIR, "is a folder; name a file", name)
    if not path.parent.is_dir():
        raise OSError(errno.ENOENT, "its folder does not exist", name)
    if not all(os.access(each, os.W_OK) for each in (path.parent, path) if each.exists()):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), name)


def atomic_file(name: str) -> AbstractContextManager[BinaryIO]:
    """A file that takes the name once it is complete. A new one is private to its owner."""
    check_writable(name)
    return replacing(name, private=True)
