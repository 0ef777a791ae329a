"""A provider's own summary, which its API takes in place of the messages that it summarises."""

from collections.abc import Collection, Mapping

from eventstore._assembly.providers.neutral import Native
from eventstore._assembly.shapes import listed, type_of
from eventstore._assembly.shapes.traits import native_traits


def for_anthropic(messages: Native, background: Collection[int]) -> Native:
    """The API wants a signed compaction block first. Without a signature, it skips by itself."""
    for at, (position, message) in reversed(list(enumerate(messages))):
        blocks = listed(message.get("content")) if type(message) is dict else []
        for first, block in reversed(list(enumerate(blocks))):
            if type_of(block) == "compaction" and block.get("signature"):
                summary = position, message | {"content": blocks[first:]}
                return _in_place_of(messages[:at], [summary], messages[at + 1 :], background)
    return messages


def for_responses(
    messages: Native, replies: Mapping[int, str], background: Collection[int]
) -> Native:
    """`replies` names, for each position that has an item of one, its `CompactedResponse`."""
    if not replies:
        return messages
    newest = replies[max(replies)]
    own = [at for at, (position, _) in enumerate(messages) if replies.get(position) == newest]
    start, stop = own[0], own[-1] + 1
    return _in_place_of(messages[:start], messages[start:stop], messages[stop:], background)


def for_others(messages: Native, replies: Mapping[int, str]) -> Native:
    """No other API can read such a summary, and the items beside it repeat earlier messages."""
    first = next((at for at, message in messages if native_traits(message).kind != "system"), 0)
    leading = replies.get(first)  # What that one repeats is no longer in the context.
    return [(at, message) for at, message in messages if replies.get(at, leading) == leading]


def _in_place_of(
    earlier: Native, summary: Native, later: Native, background: Collection[int]
) -> Native:
    """The system prompt and the background are not history, so they stay."""
    said = [message for _, message in summary]
    prompt = [
        (position, message)
        for position, message in earlier
        if (traits := native_traits(message)).kind == "system" and not traits.in_place
        if message not in said
    ]
    shown = [(summary[-1][0], message) for position, message in earlier if position in background]
    return prompt + summary + shown + later
