"""How a thread lies in its stream. This is a permanent format: change it only under a new FORMAT.

All is a fragment, in one of four sections. Two hold *pieces*, each stored once and referred to
by its version:

    messages     A LangChain message's fields. Those that JSON cannot hold are under "@serde".
    values       Any other large node, or {"@part": [nodes]}: a stretch of a list.

Two hold *records*, which carry "format", "ns", "checkpoint" (an id) and "run" (see `_fence`):

    checkpoints  With "parent", "metadata", "header" (the checkpoint but for its id and values)
                 and "values", [[channel, node]].
    writes       With "task", "path" and "writes", [[index, channel, node]].

A *node* is JSON that stands for itself, except for an object with one key that starts with "@":

    {"@": version}                    A piece. In a list, a part stands for its elements.
    {"@dict": [[key, node]]}          A dict that would read as one of these.
    {"@serde": [type, base64]}        What LangGraph's serializer made of an object.
    {"@send": [name, node]}, {"@overwrite": [node]}, {"@snapshot": [node]}
                                      LangGraph's wrappers, which often hold a whole history.
    {"@transcript": [id, head, [nodes]]}, {"@entry": [message id, node]}

Under an `EncryptedSerializer`, each whole fragment is {"@cipher": [name, base64]}.
"""

import hashlib
import marshal
from base64 import b64decode, b64encode
from typing import Any, TypeAlias

from langgraph.checkpoint.serde.base import CipherProtocol, SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.section import Item

FORMAT = 1

MESSAGES = "messages"
VALUES = "values"
CHECKPOINTS = "checkpoints"
WRITES = "writes"

Node: TypeAlias = Any


def tag_of(node: Node) -> str | None:
    if type(node) is dict and len(node) == 1:
        (key,) = node
        if key.startswith("@"):
            return key  # type: ignore[no-any-return]
    return None


def freeze(data: Any) -> bytes:
    """Equal only for data of equal types, values and order. Quick, and never stored."""
    return marshal.dumps(data, 2)


def digest(frozen: bytes) -> bytes:
    return hashlib.sha256(frozen).digest()


class Serde:
    """A saver's serializer, taken apart.

    Encrypting each value would make equal messages differ, and storage quadratic; so the
    cipher is applied to whole fragments instead.
    """

    def __init__(self, serde: SerializerProtocol) -> None:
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

    def seal(self, content: Node, limits: Limits) -> Node:
        if self.cipher is None:
            return content
        name, data = self.cipher.encrypt(codec.encode(content, limits))
        return {"@cipher": [name, b64encode(data).decode()]}

    def unseal(self, item: Item) -> Item:
        if tag_of(item.data) != "@cipher":
            return item
        if self.cipher is None:
            raise InvalidInput("the thread is encrypted; give the saver its EncryptedSerializer")
        name, text = item.data["@cipher"]
        return Item(item.origin, item.written, None, self.cipher.decrypt(name, b64decode(text)))
