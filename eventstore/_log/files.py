"""Files, stored once for the stream that owns them.

Each is one fragment, with its bytes in base64, so hashes, erasure, export and import cover it like
any other. It lies in a stream of its own beside the owner. So a put conflicts with no turn, and no
read or fork of the owner pays for it.
"""

import base64
import inspect
import mimetypes
import os
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from hashlib import sha256
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from eventstore._assembly import media
from eventstore._assembly.media import FileKey
from eventstore._assembly.providers.files import TEXT_TYPES
from eventstore._assembly.tokens import estimate
from eventstore._log.listing import Streams, collect
from eventstore._log.scope import Scope
from eventstore._log.writing import Commit, submit
from eventstore._model import codec
from eventstore._model.drafts import Draft
from eventstore._model.errors import Erased, InvalidInput, NotFound
from eventstore._model.limits import MIB
from eventstore._model.names import FILES, check_optional_name, is_storable
from eventstore._postgres import commits, files, reads
from eventstore._postgres.commits import Claim
from eventstore._postgres.link import Statement
from eventstore._runtime.effects import Call, Op, Shielded, arun, run

FileData: TypeAlias = bytes | bytearray | memoryview | BinaryIO
Execute: TypeAlias = Callable[[Statement[Any]], Op[list[Any]]]

MOST_BYTES = 100 * MIB
_SECTION = "eventstore.files"
_ID = re.compile(r"file_[0-9a-f]{32}")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class File:
    """A stored file of `size` bytes, which `stream` owns."""

    stream: str
    id: str
    size: int
    media_type: str
    name: str | None
    _tokens: int = field(repr=False)

    @property
    def part(self) -> dict[str, Any]:
        """A content part that stands for the file, in a message of any stream of the tenant."""
        about = {"media_type": self.media_type, "name": self.name, "size": self.size}
        reference = {"type": media.STORED, "stream": self.stream, "id": self.id}
        return reference | about | {"tokens": self._tokens}


class _Upload(NamedTuple):
    start: bytes  # Of the body: all up to the data, with the hash by which a repeat finds it.
    body: bytes
    size: int
    media_type: str
    tokens: int


def is_file_id(fragment_id: str) -> bool:
    return _ID.fullmatch(fragment_id) is not None


def holders(scope: Scope, owners: Collection[str]) -> Op[list[str]]:
    """The streams that hold the files of those owners that have any."""
    names = [FILES + owner for owner in owners]
    names = [name for name in names if len(name.encode()) <= scope.limits.name_bytes]
    return [each.name for each in (yield from collect(Streams(scope, FILES, names=names)))]


def put(scope: Scope, stream: str, data: FileData, media_type: object, name: object) -> Op[File]:
    stream = scope.stream_name(stream)
    if stream.startswith(FILES):
        raise InvalidInput(f"stream {stream!r} holds another's files, and can own none")
    holder = scope.limits.check_name(FILES + stream, "with its prefix, the name of a file's stream")
    if name is None and isinstance(path := getattr(data, "name", None), str):
        name = os.path.basename(path) or None
    name = check_optional_name(name, "a file's name", scope.limits)
    declared = None if media_type is None else _checked_type(media_type)
    upload: _Upload = yield Call(_encode, data, declared, name)
    file_id = yield from _store(scope, holder, upload)
    return File(stream, file_id, upload.size, upload.media_type, name, upload.tokens)


def _checked_type(media_type: object) -> str:
    """A media type without its parameters, as a Content-Type header may have them."""
    kind = media_type.partition(";")[0].strip().lower() if isinstance(media_type, str) else ""
    if not _MEDIA_TYPE.fullmatch(kind):
        raise InvalidInput(f"media_type must be like 'image/png', not {media_type!r:.60}")
    return kind


def _encode(data: object, declared: str | None, name: str | None) -> _Upload:
    content = _read(data)
    encoded = base64.b64encode(content)
    start = b'{"sha256":"%b","data":"' % sha256(content).hexdigest().encode()
    seen = media.type_by_content(encoded[:64].decode())
    kind = declared or seen or mimetypes.guess_type(name or "")[0] or "application/octet-stream"
    if seen is None and TEXT_TYPES.match(kind):  # The model gets it as text.
        tokens = estimate({"role": "user", "content": content.decode(errors="replace")})
    else:
        tokens = media.tokens_of(content, seen)
    return _Upload(start, b"".join([start, encoded, b'"}']), len(content), kind, tokens)


def _read(data: object) -> bytes:
    if isinstance(data, bytes | bytearray | memoryview):
        data = BytesIO(bytes(data))
    read = getattr(data, "read", None)
    if read is None or inspect.iscoroutinefunction(read) or not isinstance(read(0), bytes):
        raise InvalidInput(
            f"a file is bytes, or a blocking file opened with 'rb', not {type(data).__name__}"
        )
    chunks, size = [], 0
    while chunk := read(MOST_BYTES + 1 - size):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MOST_BYTES:
            raise InvalidInput(f"the file has more than {MOST_BYTES:,} bytes")
    return b"".join(chunks)


def _store(scope: Scope, holder: str, upload: _Upload) -> Op[str]:
    """The id of the fragment that has these bytes, which is added if there is none."""
    db, start = scope.db, upload.start.decode()
    idleness = () if db.in_callers_transaction else (commits.limit_idleness(db.timeout),)
    transaction, found = yield from db.begin(
        *idleness,
        files.lock(scope.tenant, holder, start),
        files.find(scope.tenant, holder, start, len(upload.body)),
    )
    try:
        if found:
            return str(found[0][0])
        draft = Draft("add", _SECTION, f"file_{secrets.token_hex(16)}", upload.body)
        commit = Commit([Claim(holder, changes=1)], [draft], actor=scope.actor)
        yield from submit(scope, commit, transaction)
        return str(draft.name)
    finally:
        yield Shielded(transaction.rollback())


def get(scope: Scope, stream: str, id: str) -> Op[bytes]:
    stream, id = scope.stream_name(stream), scope.limits.check_name(id, "a file's id")
    _, *rows = yield from scope.db.execute(_excerpt(scope.tenant, stream, [id]))
    if rows:
        content: bytes = yield Call(lambda: base64.b64decode(_data_in(rows[0].body)))
        return content
    if (yield from scope.db.execute(files.erasure(scope.tenant, FILES + stream, id))):
        raise Erased(f"file {id!r} of stream {stream!r} was destroyed, or never stored")
    raise NotFound(f"stream {stream!r} has no file {id!r}")


def _excerpt(tenant: str, owner: str, ids: list[str]) -> Statement[reads.ExcerptRow]:
    return reads.excerpt(tenant, FILES + owner, None, ids=ids)


def _data_in(body: bytes) -> str:
    return str(codec.decode(body)["data"])


class Loader:
    """Loads the files of one context after another, and keeps those of the last.

    `shown` gets the name, version and head of each stream that a file came from.
    """

    def __init__(
        self,
        execute: Execute,
        tenant: str,
        shown: Callable[[str, int, bytes | None], None] | None = None,
    ) -> None:
        self._execute = execute
        self._tenant = tenant
        self._shown = shown
        self._last: dict[FileKey, str] = {}

    def __call__(self, keys: Collection[FileKey]) -> Op[dict[FileKey, str]]:
        loaded = {key: self._last[key] for key in keys if key in self._last}
        wanted = defaultdict(list)
        for owner, id in sorted(keys):
            if (owner, id) not in loaded and is_file_id(id) and is_storable(owner):
                wanted[owner].append(id)
        for owner, ids in wanted.items():
            holder, *rows = yield from self._execute(_excerpt(self._tenant, owner, ids))
            if rows and self._shown:
                self._shown(FILES + owner, holder.stream_version, holder.head)
            loaded |= {(owner, row.name): _data_in(row.body) for row in rows}
        self._last = loaded
        return loaded


class _BaseFiles:
    __slots__ = ("_scope",)

    def __init__(self, scope: Scope) -> None:
        self._scope = scope


class Files(_BaseFiles):
    """A tenant's files. `store.redact(stream, id)` destroys one, and `erase` all of a stream's."""

    __slots__ = ()

    def put(
        self, stream: str, data: FileData, *, media_type: str | None = None, name: str | None = None
    ) -> File:
        """Store bytes or an open binary file of up to 100 MB, once for that stream.

        Without `media_type`, the content or else the name decides it.
        """
        return run(put(self._scope, stream, data, media_type, name))

    def get(self, stream: str, id: str) -> bytes:
        """A file's bytes. `Erased` if they were destroyed, and `NotFound` if there is none."""
        return run(get(self._scope, stream, id))


class AsyncFiles(_BaseFiles):
    """A tenant's files. `store.redact(stream, id)` destroys one, and `erase` all of a stream's."""

    __slots__ = ()

    async def put(
        self, stream: str, data: FileData, *, media_type: str | None = None, name: str | None = None
    ) -> File:
        """Store bytes or an open binary file of up to 100 MB, once for that stream.

        Without `media_type`, the content or else the name decides it.
        """
        return await arun(put(self._scope, stream, data, media_type, name))

    async def get(self, stream: str, id: str) -> bytes:
        """A file's bytes. `Erased` if they were destroyed, and `NotFound` if there is none."""
        return await arun(get(self._scope, stream, id))
