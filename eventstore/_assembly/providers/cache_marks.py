"""Keeps a request's `cache_control` marks within Anthropic's rules, also behind a gateway."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eventstore._assembly.shapes import listed, type_of

_MOST = 4
Block = dict[str, Any]


def limit(
    request: Mapping[str, Any], system: list[Block], blocks: list[Block], new: Sequence[Block] = ()
) -> None:
    """Mark the `new` blocks, and unmark the least useful until at most four marks are left.

    The marks in `request` stay as given. Then come `new`, the system prompt's last, and the newest.
    """
    tools = [tool for tool in listed(request.get("tools")) if _is_marked(tool)]
    automatic = request.get("cache_control")
    everything = [*_nested(system), *_nested(blocks)]
    stored = [block for block in everything if _is_marked(block)]
    wanted = [*new, *[block for block in system if _is_marked(block)][-1:], *reversed(stored)]
    if automatic and everything:  # It lands on the last block, and must not meet another there.
        wanted = [block for block in wanted if block is not everything[-1]]
    room = max(_MOST - len(tools) - bool(automatic), 0)
    chosen = list(dict.fromkeys(map(id, wanted)))[:room]
    # A mark must last at least as long as any after it, and a tool's cannot be changed.
    may_last = all(_lasts(tool["cache_control"]) for tool in tools)
    lasting = _lasts(automatic)
    for block in reversed(everything):
        if id(block) in chosen:
            lasting = may_last and (lasting or _lasts(block.get("cache_control")))
            if not _is_marked(block) or _lasts(block["cache_control"]) != lasting:
                block["cache_control"] = {"type": "ephemeral", **({"ttl": "1h"} if lasting else {})}
        else:
            block.pop("cache_control", None)


def _nested(blocks: list[Any]) -> Iterator[Block]:
    for block in blocks:
        if type(block) is dict:
            if type_of(block) in ("tool_result", "search_result"):
                yield from _nested(listed(block.get("content")))
            yield block


def _is_marked(block: Any) -> bool:
    return type(block) is dict and bool(block.get("cache_control"))


def _lasts(mark: Any) -> bool:
    return type(mark) is dict and mark.get("ttl") == "1h"
