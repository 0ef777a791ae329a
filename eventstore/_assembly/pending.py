"""Tool calls that have no result yet, and the marks on those that await approval."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from eventstore._assembly.providers import neutral
from eventstore._assembly.repairs import Gap, Survey
from eventstore._assembly.shapes.traits import Link, traits_of
from eventstore._model import codec
from eventstore._model.changes import HISTORY, Add, Change, Remove
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.section import Item, NotLoaded, Section

PENDING = "eventstore.pending"  # The section of the marks. No context shows it.


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A tool call in the history that has no result.

    `arguments` is text, as the model wrote it: JSON, unless the tool takes free text.
    `fragment_id` names the message with the call, and `pending` says that it awaits approval.
    """

    id: str
    name: str
    arguments: str
    fragment_id: str
    pending: bool


class OpenCall(NamedTuple):
    """An unanswered call, with the message that has it."""

    call: ToolCall
    item: Item
    link: Link


def unanswered_calls(fold: Fold) -> list[ToolCall]:
    """The history's calls that have no result, oldest first."""
    return [each.call for each in open_calls(fold)]


def open_calls(fold: Fold, since: int = 0) -> list[OpenCall]:
    """Those in the messages from the origin `since` on. A window need not have the earlier ones."""
    history = fold.section(HISTORY)
    if history.unloaded is not None:
        if since < history.unloaded.before:
            raise NotLoaded
        history = _surveyable(history, history.rank(since) + len(history.gap))
    gaps, marks = Survey.of(history).unanswered(), {item.name for item in fold.section(PENDING)}
    found = []
    for at, gap in enumerate(gaps):
        item, link = history[gap.call], gap.link
        if item.origin >= since:
            # Of a message's calls with one id, results answer the first.
            arguments = neutral.arguments_of(item.data, link)[-gaps[at:].count(gap)]
            pending = bool(marks) and _mark_of(item, link) in marks
            call = ToolCall(link.id, link.name, arguments, item.id(fold.stream), pending)
            found.append(OpenCall(call, item, link))
    return found


def _surveyable(window: Section, start: int) -> Section:
    """A window's survey begins at a user's message. If that is past `start`, take a slice."""
    with suppress(NotLoaded):
        if Survey.of(window).floor <= start:
            return window
    part = Section()
    if items := window.items(start):
        part.extend(items)
    return part


def calls_in(item: Item) -> list[tuple[str, str]]:
    """The name and the arguments of each tool call in a message."""
    message = item.data
    links = dict.fromkeys(traits_of(message).calls)
    return [(link.name, text) for link in links for text in neutral.arguments_of(message, link)]


def calls_before(found: OpenCall, waiting: list[OpenCall]) -> list[tuple[str, str]]:
    """Those of `calls_in` its message that come before the first unanswered one like `found`."""
    message, links = found.item.data, list(dict.fromkeys(traits_of(found.item.data).calls))
    links = links[: links.index(found.link) + 1]
    calls = [(link.name, text) for link in links for text in neutral.arguments_of(message, link)]
    alike = sum(each.item is found.item and each.link == found.link for each in waiting)
    return calls[:-alike]


def mark_pending(fold: Fold, call_id: str) -> list[Change]:
    """The changes that mark the newest unanswered call with an id, and remove spent marks."""
    waiting = {_mark_id(fold, gap): gap for gap in Survey.of(fold.section(HISTORY)).unanswered()}
    matching = [mark for mark, gap in waiting.items() if gap.link.id == call_id]
    if not matching and fold.section(HISTORY).gap:
        raise NotLoaded
    if not matching:
        raise InvalidInput(f"the history has no unanswered tool call with the id {call_id!r}")
    changes: list[Change] = [Add({"call_id": call_id}, PENDING, matching[-1])]
    if not fold.section(HISTORY).gap:
        marks = (item.id(fold.stream) for item in fold.section(PENDING))
        changes += [Remove(mark) for mark in marks if mark not in waiting]
    return changes


def marked_calls(fold: Fold) -> Collection[tuple[int, str]]:
    """The calls that await approval, each as its message's index and its id."""
    if not (marks := {item.name for item in fold.section(PENDING)}):
        return ()
    gaps = Survey.of(fold.section(HISTORY)).unanswered()
    return frozenset((gap.call, gap.link.id) for gap in gaps if _mark_id(fold, gap) in marks)


def _mark_id(fold: Fold, gap: Gap) -> str:
    return _mark_of(fold.section(HISTORY)[gap.call], gap.link)


def _mark_of(item: Item, link: Link) -> str:
    """Call ids repeat, so a mark names the message too, in a way that a fork keeps."""
    return f"pending:{sha256(codec.dump([item.name or item.origin, link.id])).hexdigest()[:32]}"
