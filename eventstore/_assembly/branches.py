"""A history that holds all the branches of a conversation, as an adapter may store it.

The section `chains` has lists [parent, id, id, ...] of messages that follow one another, and the
value `record` names the current branch's last message in `head_id`.
"""

from itertools import pairwise
from typing import Any

from eventstore._model.fold import Fold

CHAINS = "chains"


def is_branched(fold: Fold) -> bool:
    record = fold.values.get("record")
    if record is None or CHAINS not in fold.sections:
        return False
    return type(record.data) is dict and "head_id" in record.data


def tree(fold: Fold) -> tuple[dict[Any, Any], str | None]:
    """The id of each message's parent, and that of the current branch's last message."""
    links = (link for chain in fold.section(CHAINS).contents() for link in pairwise(chain))
    return {child: parent for parent, child in links}, fold.values["record"].data["head_id"]
