"""How much one write may hold."""

import reprlib
from typing import Annotated

from pydantic import Field

from eventstore._model.errors import InvalidInput
from eventstore._model.options import Options

KIB = 1024
MIB = 1024 * KIB
INT64 = range(-(2**63), 2**63)


class Limits(Options):
    """How much one write may hold. Sizes are bytes of UTF-8, and content is compact JSON."""

    # The ceilings are PostgreSQL's 1 GB a message, Python's recursion limit, and the 2,704
    # bytes of a B-tree entry, which must hold a tenant, a stream and a name.
    fragment_bytes: Annotated[int, Field(gt=0, le=256 * MIB)] = 16 * MIB
    commit_bytes: Annotated[int, Field(gt=0, le=512 * MIB)] = 64 * MIB
    commit_changes: Annotated[int, Field(gt=0)] = 10_000
    depth: Annotated[int, Field(gt=0, le=400)] = 128
    name_bytes: Annotated[int, Field(gt=0, le=850)] = 512
    chunk_bytes: Annotated[int, Field(gt=0, le=256 * MIB)] = 1 * MIB
    output_bytes: Annotated[int, Field(gt=0)] = 16 * MIB  # What a turn emits between two saves.

    def check_name(self, name: object, what: str) -> str:
        """Return `name` if the store can hold it, or raise `InvalidInput` that calls it `what`."""
        if not isinstance(name, str):
            raise InvalidInput(f"{what} must be a str, not {type(name).__name__}")
        if not name:
            raise InvalidInput(f"{what} must not be empty")
        try:
            size = len(name) if name.isascii() else len(name.encode())
        except UnicodeEncodeError:
            raise InvalidInput(f"{what} {reprlib.repr(name)} holds a lone surrogate") from None
        if size > self.name_bytes:
            raise InvalidInput(f"{what} has {size:,} bytes; Limits.name_bytes is {self.name_bytes}")
        if "\0" in name:
            raise InvalidInput(f"{what} {reprlib.repr(name)} holds a NUL character")
        return name if type(name) is str else str.__str__(name)
