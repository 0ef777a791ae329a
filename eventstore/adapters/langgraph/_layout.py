"""How a thread lies in its stream. This is a permanent format: change it only under a new FORMAT.

Everything is a fragment. Two sections hold *pieces*, which are referred to by their versions:

    messages     A LangChain message's fields. Those that JSON cannot hold are under "@serde".
    values       Any other large node, or {"@part": [nodes]}: a stretch of a list.

Two hold *records*, which carry "format", "ns", "checkpoint" (an id) and "run" (see `_fence`):

    checkpoints  With "parent", "metadata", "header" (the checkpoint but for its id and values)
                 and "values", [[channel, node]].
    writes       With "task", "path" and "writes", [[index, channel, node]].

Two additions let a reader stop early. Without them, as in the first release, it reads all records.

    "since"      On a record: the version before which no record bears on its checkpoint.
    namespaces   A section with {"since": version} for each subgraph, under `namespace_id`. It is
                 complete if the newest record has "since".

A *node* is JSON that stands for itself, except for an object with one key that starts with "@":

    {"@": version}                    A piece. In a list, a part stands for its elements.
    {"@dict": [[key, node]]}          A dict that would read as one of these.
    {"@serde": [type, base64]}        What LangGraph's serializer made of an object.
    {"@send": [name, node]}, {"@overwrite": [node]}, {"@snapshot": [node]}
                                      LangGraph's wrappers, which often hold a whole history.
    {"@transcript": [id, head, [nodes]]}, {"@entry": [message id, node]}

Under an `EncryptedSerializer`, each whole fragment is {"@cipher": [name, base64]}.
"""

import json
import marshal
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Any, NamedTuple, Self, TypeAlias

from langgraph.checkpoint.serde.base import CipherProtocol, SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from eventstore import InvalidInput

FORMAT = 1

MESSAGES = "messages"
VALUES = "values"
CHECKPOINTS = "checkpoints"
WRITES = "writes"
NAMESPACES = "namespaces"

Node: TypeAlias = Any
Key: TypeAlias = tuple[str, str]  # A namespace, and the id of a checkpoint or a transcript.


class Piece(NamedTuple):
    section: str
    frozen: bytes


class Record(NamedTuple):
    """A checkpoint, or one task's writes. The fields that are searched are kept unfrozen."""

    section: str
    version: int
    ns: str
    checkpoint_id: str
    parent_id: str | None
    run: str | None
    since: int
    channels: tuple[str, ...]
    frozen: bytes

    @classmethod
    def parse(cls, section: str, version: int, fields: Node) -> Self:
        return cls(
            section,
            version,
            fields["ns"],
            fields["checkpoint"],
            fields.get("parent"),
            fields["run"],
            fields.get("since", 1),
            tuple(channel for channel, _ in fields.get("values", ())),
            freeze(fields),
        )

    @property
    def key(self) -> Key:
        return self.ns, self.checkpoint_id

    def fields(self) -> dict[str, Node]:
        return thaw(self.frozen)  # type: ignore[no-any-return]


def namespace_id(ns: str) -> str:
    return "namespace:" + sha256(ns.encode(errors="surrogatepass")).hexdigest()[:32]


def tag_of(node: Node) -> str | None:
    if type(node) is dict and len(node) == 1:
        (key,) = node
        if key.startswith("@"):
            return key  # type: ignore[no-any-return]
    return None


def references(*nodes: Node) -> set[int]:
    """The versions of the pieces that nodes or records name themselves."""
    found, pending = set(), list(nodes)
    for node in pending:
        if type(node) is list:
            pending += node
        elif type(node) is dict:
            if "@" in node:
                found.add(node["@"])
            else:
                pending += node.values()
    return found


def freeze(node: Node) -> bytes:
    """A node's form in memory: compact, quick to copy, and equal only for equal nodes."""
    try:
        return marshal.dumps(node, 2)
    except ValueError:  # A subclass of `str`, such as a name that is a member of an enum.
        return marshal.dumps(json.loads(json.dumps(node)), 2)


thaw = marshal.loads


class Serde:
    """A saver's serializer, taken apart.

    Encrypting each value would make equal messages differ, and storage quadratic; so the
    cipher is applied to whole fragments instead.
    """

    def __init__(self, serde: SerializerProtocol) -> None:
        self.given = serde
        self.cipher: CipherProtocol | None = None
        if type(serde) is EncryptedSerializer:
            self.cipher, serde = serde.cipher, serde.serde
        self._serde = serde
        # Another serializer may hide or rewrite content, so nothing must go around it.
        self.is_standard = type(serde) is JsonPlusSerializer

    def dump(self, value: object) -> Node:
        kind, data = self._serde.dumps_typed(value)
        return {"@serde": [kind, b64encode(data).decode()]}

    def load(self, kind: str, text: str) -> Any:
        return self._serde.loads_typed((kind, b64decode(text)))

    def seal(self, content: Node) -> Node:
        if self.cipher is None:
            return content
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        name, data = self.cipher.encrypt(text.encode(errors="surrogatepass"))
        return {"@cipher": [name, b64encode(data).decode()]}

    def unseal(self, content: Node) -> Node:
        if tag_of(content) != "@cipher":
            return content
        if self.cipher is None:
            raise InvalidInput("the thread is encrypted; give the saver its EncryptedSerializer")
        name, text = content["@cipher"]
        return json.loads(self.cipher.decrypt(name, b64decode(text)))
