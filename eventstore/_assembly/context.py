"""`Context`: a plan read against a fold. A turn and its replay run the same code here."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any, Literal, TypeAlias

from eventstore._assembly import media, wording
from eventstore._assembly.plan import (
    BACKGROUND,
    Piece,
    Plan,
    background_of,
    load,
    message_of,
    messages_of,
    request_of,
    shown_in,
    unpack,
)
from eventstore._assembly.provenance import Part, Repair, leaves, shares
from eventstore._assembly.providers import anthropic, compactions, neutral, openai, slots
from eventstore._assembly.shapes import type_of
from eventstore._assembly.tokens import Meter
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import Erased, InvalidInput, SchemaMismatch
from eventstore._model.fold import Fold
from eventstore._model.section import Item
from eventstore._model.state import Fragment, fragments_of
from eventstore._runtime.effects import Op

# Gives the base64 of those of the files that are still stored.
FileLoader: TypeAlias = Callable[[Collection[media.FileKey]], Op[dict[media.FileKey, str]]]
COMPACTED = (
    "compacted:"  # Starts the ids of a `CompactedResponse`'s items, which nothing else tells.
)
_DEFAULT_METER = Meter(None, None)
_ACTIONS: dict[str, Literal["closed", "moved", "omitted"]] = {
    "close": "closed",
    "move": "moved",
    "omit": "omitted",
}


class Context:
    """One request to a model: its messages, and where each came from. It returns only copies."""

    __slots__ = (
        "_destroyed",
        "_digest",
        "_files",
        "_fold",
        "_history",
        "_plan",
        "_reply",
        "_texts",
    )

    def __init__(self, plan: Plan, texts: Mapping[bytes, bytes], fold: Fold) -> None:
        self._plan = plan
        self._texts = texts
        self._fold = fold
        self._history = fold.section(HISTORY)
        self._files: Mapping[media.FileKey, str] = {}  # The base64 of the files that it shows.
        self._destroyed: Collection[media.FileKey] = ()
        self._digest: str | None = None
        self._reply: list[bytes] | None = None  # Until the turn is stored, the plan lacks it.

    def messages(self) -> list[Any]:
        """The instructions and then the history, each message in its stored shape."""
        messages = messages_of(
            self._pieces(), self._history, self._texts, lambda: self._message(BACKGROUND)
        )
        messages[:0] = self._opening()
        return messages

    def openai(self, api: Literal["chat", "responses"] | None = None) -> dict[str, Any]:
        """Request arguments: `request`, and `messages` for Chat or `input` for Responses.

        Without `api`, they are for Responses if the context holds one of its items.
        """
        if api not in ("chat", "responses", None):
            raise InvalidInput("api must be 'chat' or 'responses'")
        messages = self._native()
        if api is None and any(neutral.is_item(message) for _, message in messages):
            api = "responses"
        replies = self._compacted(messages)
        if api == "responses":
            messages = compactions.for_responses(messages, replies, dict(self._backgrounds()))
            return neutral.encodable(openai.responses_request(messages, self.request))
        messages = compactions.for_others(messages, replies)
        return neutral.encodable(openai.chat_request(messages, self.request))

    def anthropic(self, *, cache: bool = False) -> dict[str, Any]:
        """Request arguments for the Messages API: `messages`, any `system`, and `request`.

        With `cache`, they have cache breakpoints where the next request will hit them.
        """
        messages, backgrounds = self._native(), dict(self._backgrounds())
        messages = compactions.for_others(messages, self._compacted(messages))
        messages = compactions.for_anthropic(messages, backgrounds)
        moving = next((position for position, moves in backgrounds.items() if moves), None)
        return neutral.encodable(anthropic.request(messages, self.request, bool(cache), moving))

    @property
    def request(self) -> dict[str, Any]:
        """The rest of the request, as it was given: the model, tools and parameters."""
        return request_of(self._plan, self._texts)

    @property
    def reply(self) -> list[Any] | None:
        """The messages of the model's reply to this request; None if none was recorded."""
        if self._reply:
            return [codec.decode(text) for text in self._reply]
        return [load(text, self._texts) for text in self._plan.get("reply", ())] or None

    @property
    def stream(self) -> str:
        """The name of the turn's stream."""
        return self._fold.stream

    @property
    def version(self) -> int:
        """The stream's version, counting the changes that the turn had made by then."""
        return self._fold.version

    @property
    def digest(self) -> str:
        """The hex SHA-256 of the messages as compact JSON."""
        if self._digest is None:
            self._digest = sha256(codec.dump(self.messages())).hexdigest()
        return self._digest

    @property
    def tokens(self) -> int:
        """The tokens of the messages and of the rest of the request."""
        return sum(self._counts()) + int(self._plan.get("request_tokens", 0))

    @property
    def degraded(self) -> list[str]:
        """The names of the sources that fell back."""
        return [name for name, _, *reason in self._plan.get("sources", ()) if reason]

    @property
    def dropped(self) -> list[Fragment]:
        """The history that the budget left no room for, oldest first."""
        spans = self._plan.get("dropped", ())
        items = (item for span in spans for item in self._history.items(*span))
        return fragments_of(self.stream, items)

    @property
    def shortened(self) -> list[Fragment]:
        """What `max_tool_result` shortened or `max_bytes` took media from, as the log has it."""
        return fragments_of(self.stream, (self._history[index] for index in self._shortened()))

    @property
    def repaired(self) -> list[Repair]:
        """What was done to keep tool calls and their results together."""
        repairs = []
        for verb, index, piece in leaves(self._pieces()):
            if action := _ACTIONS.get(verb):
                item = self._history[index]
                repairs.append(Repair(action, piece["id"], item.id(self.stream), item.written))
        return repairs

    @property
    def parts(self) -> list[Part]:
        """Each message's origins and tokens, in order, then the request, and the empty sources."""
        counts = enumerate(self._counts())
        parts = [Part("instructions", *next(counts)) for _ in self._opening()]
        for piece in self._pieces():
            if isinstance(piece, list):
                items = self._history.items(*piece)
                parts += [self._part("history", *next(counts), HISTORY, item) for item in items]
            elif piece == BACKGROUND:
                parts += self._background_parts(*next(counts))
            elif "kept" in piece:
                parts += self._kept_parts(piece["kept"], *next(counts))
            elif piece.keys() == {"text"}:
                parts.append(Part("recorded", *next(counts)))
            elif "omit" not in piece:
                parts += self._repaired_parts(piece, *next(counts))
        if "request" in self._plan:
            parts.append(Part("request", None, self._plan["request_tokens"]))
        newest = {part.name: at for at, part in enumerate(parts) if part.kind == "source"}
        for name, reason in self._reasons().items():
            if name not in newest:
                parts.append(Part("source", None, 0, name, degraded=reason))
            elif reason:
                parts[newest[name]] = replace(parts[newest[name]], degraded=reason)
        return parts

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Context):
            return NotImplemented
        return self._account() == other._account()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        facts = [f"{len(self._counts()):,} messages", f"{self.tokens:,} tokens"]
        changed = {
            "dropped": sum(stop - start for start, stop in self._plan.get("dropped", ())),
            "shortened": len(self._shortened()),
            "repaired": len(self.repaired),
        }
        facts += [f"{number:,} {what}" for what, number in changed.items() if number]
        if degraded := self.degraded:
            facts.append(f"degraded {degraded}")
        where = f"{self.stream!r} at version {self.version}"
        return f"<Context {self.digest[:12]} of {where}: {', '.join(facts)}>"

    def _account(self) -> tuple[object, ...]:
        return self.digest, self.request, self.parts, self.repaired, self._plan.get("dropped")

    def _native(self) -> neutral.Native:
        messages = neutral.native(self.messages(), self._stale_thinking(), self._name_of)
        for _, message in messages if "files" in self._plan else ():
            slots.fill(message, self._files)
        return messages

    def _load_files(self, load: FileLoader) -> Op[bool]:
        """Load the stored files that the messages refer to. Says whether they refer to any."""
        keys = {file.key for message in self.messages() for file in slots.stored_files(message)}
        if keys:
            self._files = yield from load(keys)
            self._destroyed = keys - self._files.keys()
        return bool(keys)

    def _compacted(self, messages: neutral.Native) -> dict[int, str]:
        """The positions of the items of each `CompactedResponse`, with a name for that reply."""
        if not any(type_of(message) == "compaction" for _, message in messages):
            return {}
        ids = ((part.message or 0, part.fragment_id or "") for part in self.parts)
        return {at: id.rpartition(":")[0] for at, id in ids if id.startswith(COMPACTED)}

    def _name_of(self, position: int) -> str:
        fragment = next((p.fragment_id for p in self.parts if p.message == position), None)
        origin = f" (fragment {fragment!r} of {self.stream!r})" if fragment else ""
        return f"message {position} of the context{origin}"

    def _backgrounds(self) -> Iterator[tuple[int, bool]]:
        """The position of each background message, and whether it moves with each turn."""
        position = int("instructions" in self._plan)
        for piece in self._pieces():
            if piece == BACKGROUND or "kept" in piece:
                yield position, piece == BACKGROUND
            position += piece[1] - piece[0] if isinstance(piece, list) else "omit" not in piece

    def _stale_thinking(self) -> set[int]:
        return {position for span in self._plan.get("stale", ()) for position in range(*span)}

    def _pieces(self) -> list[Piece]:
        return unpack(self._plan["messages"], self._texts)

    def _opening(self) -> list[Any]:
        text = self._plan.get("instructions")
        return [] if text is None else [wording.instructions(load(text, self._texts))]

    def _background(self) -> list[wording.Labelled]:
        return background_of(self._plan, self._texts, self._fold.sections)

    def _message(self, piece: Piece) -> Any:
        if piece == BACKGROUND:
            return wording.background(self._background())
        return message_of(piece, self._history, self._texts)

    def _counts(self) -> list[int]:
        if "tokens" in self._plan:
            return unpack(self._plan["tokens"], self._texts)
        is_older = self._plan.get("estimate") == 1
        older = media.estimate if "recorded" in self._plan else wording.estimate
        estimate = older if is_older else _DEFAULT_METER.count
        counts = [estimate(message) for message in self._opening()]
        for piece in self._pieces():
            if isinstance(piece, list) and is_older:
                counts += [older(item.data, item.size) for item in self._history.items(*piece)]
            elif isinstance(piece, list):
                counts += [_DEFAULT_METER.of_item(i).tokens for i in self._history.items(*piece)]
            elif "omit" not in piece:
                counts.append(estimate(self._message(piece)))
        return counts

    def _shortened(self) -> list[int]:
        cut = (piece for piece in self._pieces() if isinstance(piece, dict) and "shorten" in piece)
        return list(dict.fromkeys(index for verb, index, _ in leaves(cut) if verb != "close"))

    def _reasons(self) -> dict[str, str | None]:
        sources = self._plan.get("sources", ())
        return {name: reason[0] if reason else None for name, _, *reason in sources}

    def _part(
        self,
        kind: Literal["history", "repair", "section"],
        message: int,
        tokens: int,
        section: str,
        item: Item,
    ) -> Part:
        stream = self.stream
        return Part(kind, message, tokens, section, stream, item.written, item.id(stream))

    def _background_parts(self, message: int, tokens: int) -> Iterator[Part]:
        shown = self._background()
        lengths = [len(entry) + 1 for labelled in shown for entry in labelled.entries]
        amounts = iter(shares(tokens, lengths))
        for kind, name, _ in shown:
            if kind == "source":
                yield Part("source", message, next(amounts), name)
            else:
                for item in self._fold.section(name):
                    yield self._part("section", message, next(amounts), name, item)

    def _kept_parts(self, text: str, message: int, tokens: int) -> Iterator[Part]:
        shown = shown_in(text, self._texts)
        amounts = shares(tokens, [1 + sum(map(len, labelled.entries)) for labelled in shown])
        for (kind, name, _), amount in zip(shown, amounts, strict=True):
            yield Part("source" if kind == "source" else "section", message, amount, name)

    def _repaired_parts(self, piece: dict[str, Any], message: int, tokens: int) -> Iterator[Part]:
        found = list(leaves([piece]))
        blocks = self._message(piece)["content"] if len(found) > 1 else [None]
        lengths: dict[tuple[bool, int], int] = {}
        for (verb, index, _), block in zip(found, blocks, strict=True):
            origin = verb == "close", index
            lengths[origin] = lengths.get(origin, 0) + len(codec.dump(block))
        amounts = shares(tokens, list(lengths.values()))
        for (closed, index), amount in zip(lengths, amounts, strict=True):
            item = self._history[index]
            yield self._part("repair" if closed else "history", message, amount, HISTORY, item)


def rebuild(step: Plan, texts: Mapping[bytes, bytes], fold: Fold) -> Context:
    """The context of a recorded step. `fold` is its stream at `step["version"]`."""
    if step.get("format", 1) != wording.FORMAT:
        raise SchemaMismatch("a later version of this library recorded the turn; upgrade to replay")
    return Context({"estimate": 1} | step, texts, fold)


def reload_files(context: Context, load: FileLoader) -> Op[None]:
    """Give a rebuilt context the files that its turn was shown."""
    if shown := context._plan.get("files"):
        yield from context._load_files(load)
        if len(context._files) < shown:
            raise Erased("a file that the turn was shown is no longer stored")
