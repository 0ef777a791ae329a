"""The current branch of a conversation that was edited or regenerated."""

import reprlib
from collections.abc import Mapping
from typing import Any

from eventstore._model.errors import InvalidInput


def branch(parents: Mapping[Any, Any], leaf: Any) -> list[Any]:
    """The nodes from the root to `leaf`. A root is a node whose parent is not a node."""
    if leaf not in parents:
        raise InvalidInput(f"the current message, {reprlib.repr(leaf)}, is not in the record")
    nodes = []
    while leaf in parents:
        nodes.append(leaf)
        leaf = parents[leaf]
        if len(nodes) > len(parents):
            raise InvalidInput("the messages' parents form a circle")
    return nodes[::-1]
