"""How much one write may hold."""

from typing import Annotated

from pydantic import Field

from eventstore._model.options import Options

KIB = 1024
MIB = 1024 * KIB
INT64 = range(-(2**63), 2**63)


class Limits(Options):
    """Sizes are bytes of UTF-8; content is measured as compact JSON."""

    # The ceilings are PostgreSQL's 1 GB a message, Python's recursion limit, and the 2,704
    # bytes of a B-tree entry, which must hold a tenant, a stream and a name.
    fragment_bytes: Annotated[int, Field(gt=0, le=256 * MIB)] = 16 * MIB
    commit_bytes: Annotated[int, Field(gt=0, le=512 * MIB)] = 64 * MIB
    commit_changes: Annotated[int, Field(gt=0)] = 10_000
    depth: Annotated[int, Field(gt=0, le=400)] = 128
    name_bytes: Annotated[int, Field(gt=0, le=850)] = 512
