"""Tool calls that have no result yet, and the marks on those that await approval."""

from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256

from eventstore._assembly.providers import neutral
from eventstore._assembly.repairs import Gap, Survey
from eventstore._model import codec
from eventstore._model.changes import HISTORY, Add, Change, Remove
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.section import NotLoaded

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


def unanswered_calls(fold: Fold) -> list[ToolCall]:
    """The history's calls that have no result, oldest first."""
    history, marked = fold.section(HISTORY), marked_calls(fold)
    if history.gap:
        raise NotLoaded
    gaps = Survey.of(history).unanswered()
    found = []
    for at, gap in enumerate(gaps):
        item, link = history[gap.call], gap.link
        # Of a message's calls with one id, results answer the first.
        arguments = neutral.arguments_of(item.data, link)[-gaps[at:].count(gap)]
        pending = (gap.call, link.id) in marked
        found.append(ToolCall(link.id, link.name, arguments, item.id(fold.stream), pending))
    return found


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
    """Call ids repeat, so a mark names the message too, in a way that a fork keeps."""
    item = fold.section(HISTORY)[gap.call]
    return f"pending:{sha256(codec.dump([item.name or item.origin, gap.link.id])).hexdigest()[:32]}"
