"""What the apps' exports share: a conversation is a tree, since it can be edited or regenerated."""

import reprlib
from collections.abc import Mapping
from typing import Any

from eventstore._model.errors import InvalidInput

# The apps keep some tools' results to themselves. A repair would say that the call was cut short.
NO_RESULT = "The export does not have this result."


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
